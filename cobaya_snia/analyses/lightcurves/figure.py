"""One supernova's light curves, with its best fit and its posterior."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...core.lightcurves.minimum import BestFit
from ...core.lightcurves.photometry import ZERO_POINT, Photometry
from ...core.lightcurves.results import LABELS, PARAMETERS, Fit
from ...core.lightcurves.sampler import Chains
from ...files.output import atomic
from ..report.style import colour, literal, paper_style


def draw_fit(path: Path, curve: Photometry, fit: Fit, best: BestFit, chains: Chains | None) -> None:
    """Save the light curves, and beside them the posterior if there is one."""
    with paper_style():
        figure = Figure(figsize=(11 if chains else 8, 5.2), layout="constrained")
        flags = ", ".join(fit.flags) or "none"
        figure.suptitle(
            literal(
                f"{fit.name} ({fit.survey or 'unnamed survey'}), z = {fit.z_hel:.4g}: "
                f"χ² = {fit.chi2:.1f} for {fit.points} points. Flags: {flags}"
            )
        )
        left, *right = figure.subfigures(1, 2 if chains else 1, squeeze=False)[0]
        _light_curves(left.subplots(), curve, best, chains)
        if chains:
            _triangle(right[0], fit, chains)
        with atomic(path) as scratch:
            figure.savefig(scratch, dpi=130)


def _light_curves(axes: Any, curve: Photometry, best: BestFit, chains: Chains | None) -> None:
    """Fitted points are filled; each band's model has the 68% band of the posterior."""
    model, points = best.likelihood.model, best.likelihood.points
    t0 = best.parameters[0]
    time = t0 + np.linspace(-19.5, 46, 132) * (1 + curve.z_hel)
    draws = best.parameters[None]
    if chains:
        draws = chains.samples[:4].reshape(4, -1).T[:: chains.chi2.size // 100]
    bands = sorted(np.unique(points.band), key=lambda index: curve.bands[index].mean_wave)
    for order, index in enumerate(bands):
        grid = replace(points, time=time, band=np.full(len(time), index))
        low, high = np.percentile([model.flux(grid, draw) for draw in draws], [16, 84], axis=0)
        axes.fill_between(time - t0, low, high, color=colour(order), alpha=0.2, linewidth=0)
        axes.plot(time - t0, model.flux(grid, best.parameters), color=colour(order))
        shown = (curve.band == index) & (curve.time > time[0]) & (curve.time < time[-1])
        fitted = np.isin(curve.time, points.time)
        name = literal(curve.bands[index].name)
        for rows, style in [(fitted, {"label": name}), (~fitted, {"mfc": "white"})]:
            some = curve.take(shown & rows)
            errors = np.sqrt(some.variance)
            axes.errorbar(
                some.time - t0, some.flux, errors, fmt="o", ms=3, c=colour(order), **style
            )
    axes.set(xlabel=f"days from {t0:.2f}", ylabel=f"flux (zero point {ZERO_POINT:g})")
    axes.legend()


def _triangle(figure: Any, fit: Fit, chains: Chains) -> None:
    shown = ["t0", "x1", "c", "mb"]
    rows = [PARAMETERS.index(name) for name in shown]
    origin = np.array([fit.best_fit[0], 0, 0, 0])
    samples = chains.samples[rows].reshape(4, -1) - origin[:, None]
    best, means = fit.best_fit[rows] - origin, fit.marginal_mean[rows] - origin
    axes = figure.subplots(4, 4, sharex="col")
    for row, column in np.ndindex(4, 4):
        panel = axes[row, column]
        if column > row:
            panel.remove()
            continue
        if column == row:
            grid, pdf = fit.pdf(shown[row])
            panel.plot(grid - origin[row], pdf, color=colour(0), label="marginal pdf")
            panel.axvline(best[row], color=colour(1), label="best fit")
            panel.axvline(means[row], color="0.3", linestyle=":", label="marginal mean")
            panel.set(ylim=0, yticks=[])
        else:
            panel.plot(samples[column], samples[row], ".", ms=1, alpha=0.25, color=colour(0))
            panel.plot(best[column], best[row], "+", color=colour(1))
            panel.yaxis.set_major_locator(MaxNLocator(3))
            panel.set_ylabel(f"${LABELS[shown[row]]}$")
        panel.xaxis.set_major_locator(MaxNLocator(3))
        panel.set_xlabel(f"${LABELS[shown[column]]}$" + " less its best fit" * (column == 0))
        panel.label_outer()
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="upper right")
