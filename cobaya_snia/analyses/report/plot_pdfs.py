"""Marginalised and mean-likelihood pdfs, drawn on a given Axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from ...core.inference.mean_likelihood import mean_likelihood_surface
from .run import Run, quiet_getdist
from .style import COLOURS, math_label

LEVELS = (0.95, 0.68)


def parameter_label(run: Run, name: str) -> str:
    return math_label(run.parameters[name].latex, name)


def view_range(run: Run, name: str) -> tuple[float, float]:
    """The range that shows a parameter's whole pdf, and stops at its prior's edges."""
    density = run.getdist.get1DDensity(name)
    seen = density.x[density.P > 0.01][[0, -1]]
    low, high = np.clip(seen + np.array([-0.07, 0.07]) * np.ptp(seen), *run.parameters[name].bounds)
    return float(low), float(high)


def plot_pdf(ax: Axes, run: Run, name: str, *, likelihood: bool = False, **line: Any) -> None:
    """The marginalised pdf of a parameter, or its mean likelihood, with a peak of 1."""
    if likelihood:
        curve = run.mean_likelihood(name)
        ax.plot(curve.x, curve.height, **line)
    else:
        density = run.getdist.get1DDensity(name)
        ax.plot(density.x, density.P, **line)


@quiet_getdist()
def plot_contours(
    ax: Axes,
    run: Run,
    x: str,
    y: str,
    *,
    likelihood: bool = False,
    filled: bool = False,
    color: Any = COLOURS[0],
    linestyle: str = "-",
    linewidth: float = 0.9,
) -> None:
    """68% and 95% contours.

    Marginalised contours enclose that much probability. Mean-likelihood contours lie at 0.32 and
    0.05 of the peak, which is the same for a Gaussian, and stop where the samples do.
    """
    run = run.sketch
    if likelihood:
        bounds = run.parameters[x].bounds
        surface = mean_likelihood_surface(run[x], run[y], run.weights, run["chi2"], bounds)
        levels = [1 - level for level in LEVELS]
    else:
        # GetDist's automatic bandwidth can exceed the period of a periodic parameter, and fail.
        scale = 0.3 if run.parameters[x].periodic or run.parameters[y].periodic else -1
        density = run.getdist.get2DDensityGridData(
            x, y, get_density=True, fine_bins_2D=128, smooth_scale_2D=scale
        )
        surface = (density.x, density.y, density.P)
        levels = list(density.getContourLevels(LEVELS))
    if filled:
        ax.contourf(*surface, [*levels, np.inf], colors=[to_rgba(color, a) for a in (0.22, 0.55)])
    ax.contour(*surface, levels, colors=[color], linestyles=linestyle, linewidths=linewidth)
