"""Quantities against redshift, drawn on a given Axes: bands and tomography."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...core.arrays import Array
from ...core.errors import InputError, check_choice
from ...core.inference.statistics import ONE_SIGMA, moments, quantiles
from .run import Run
from .style import COLOURS

LABELS = {"alpha": r"$\alpha(z)$", "beta": r"$\beta(z)$", "w": "$w(z)$", "q": "$q(z)$"}
COEFFICIENTS = ("alpha", "beta")
Z_MAX = 1.3  # for a run whose redshifts are not known


def highest_redshift(run: Run) -> float:
    try:
        return float(run.setup.supernovae().sample.z_cmb.max())
    except InputError:
        return float(run.setup.supernova_options.get("z_max") or Z_MAX)


def _column(run: Run, name: str) -> Array:
    if name in run.setup.fixed:
        return np.full(len(run.weights), run.setup.fixed[name])
    if name not in run.columns:
        raise InputError(f"its chains do not hold {name}")
    return run[name]


def band(run: Run, quantity: str, z: Array) -> Array:
    """The lower 1σ edge, median and upper 1σ edge of alpha, beta, w or q at each redshift."""
    check_choice("quantity", quantity, LABELS)
    run = run.thinned(5000)
    if quantity not in COEFFICIENTS:
        cosmology = run.setup.cosmology(run.columns)
        values = cosmology.equation_of_state(z) if quantity == "w" else cosmology.deceleration(z)
    elif evolution := run.setup.evolution:
        columns = [_column(run, name) for name in run.setup.coefficients[quantity]]
        values = (evolution.basis(z) @ columns).T
    else:
        raise InputError("it does not fit α and β")
    if not np.isfinite(values).all():
        raise InputError(f"H² is not positive up to z = {z.max():.3g} in all of its samples")
    values = np.broadcast_to(values, (len(run.weights), len(z)))
    return quantiles(values, run.weights, [ONE_SIGMA[0], 0.5, ONE_SIGMA[1]])


def plot_band(
    ax: Axes,
    run: Run,
    quantity: str,
    *,
    z_max: float | None = None,
    color: Any = COLOURS[0],
    **line: Any,
) -> None:
    """The median and 1σ band of alpha, beta, w or q, by default as far as the supernovae go."""
    z = np.linspace(0, z_max or highest_redshift(run), 50)
    if quantity in COEFFICIENTS and run.setup.supernova_options.get("evolution") == "binned":
        steps = np.array([low for low, _, _ in redshift_bins(run, quantity)[1:] if low < z[-1]])
        z = np.sort(np.concatenate([z[[0, -1]], steps - 1e-9, steps]))
    lower, median, upper = band(run, quantity, z)
    ax.fill_between(z, lower, upper, color=color, alpha=0.17, linewidth=0)
    ax.plot(z, lower, z, upper, color=color, linewidth=0.4, alpha=0.7)
    ax.plot(z, median, color=color, **line)
    ax.set(xlabel="$z$", ylabel=LABELS[quantity], xmargin=0)


def redshift_bins(run: Run, coefficient: str) -> list[tuple[float, float, str]]:
    """Each bin's edges and parameter. A run with constant coefficients is one bin, its cuts."""
    options, evolution = run.setup.supernova_options, run.setup.evolution
    if evolution is None or evolution.kind == "linear":
        raise InputError(f"{run.label} has neither binned nor constant α and β.")
    names = run.setup.coefficients[coefficient]
    inner = evolution.edges[1:-1]
    top = max(highest_redshift(run), 1.05 * max(inner, default=0))
    edges = [options.get("z_min") or 0, *inner, top]
    return list(zip(edges, edges[1:], names, strict=False))


def plot_tomography(
    ax: Axes, runs: Sequence[Run], coefficient: str, *, color: Any = COLOURS[0], **marker: Any
) -> None:
    """Alpha or beta in redshift bins: those of one binned run, or of one run for each bin."""
    bins = [(run, *found) for run in runs for found in redshift_bins(run, coefficient)]
    levels = [ONE_SIGMA[0], 0.5, ONE_SIGMA[1]]
    found = [(low, high, *quantiles(_column(r, n), r.weights, levels)) for r, low, high, n in bins]
    low, high, lower, median, upper = np.transpose(found)
    marker = {"fmt": "o", "markersize": 4, "elinewidth": 1, "capsize": 0, "color": color} | marker
    ax.errorbar(
        (low + high) / 2, median, [median - lower, upper - median], (high - low) / 2, **marker
    )
    ax.set(xlabel="$z$", ylabel=LABELS[coefficient], xmargin=0)


def pooled_bins(run: Run) -> dict[str, tuple[float, float]]:
    """The mean and error of constant α and β, had a binned run's bins been made equal.

    For a Gaussian posterior this is the fit to the full sample.
    """
    names = list(run.setup.coefficients.values())
    if fixed := [name for group in names for name in group if name not in run.varying]:
        raise InputError(f"{', '.join(fixed)} is fixed")
    mean, covariance = moments(np.column_stack([run[n] for g in names for n in g]), run.weights)
    design = np.repeat(np.eye(2), len(names[0]), axis=0)
    weighted = np.linalg.solve(covariance, design).T
    pooled = np.linalg.inv(weighted @ design)
    values = zip(pooled @ weighted @ mean, np.sqrt(np.diag(pooled)), strict=True)
    return dict(zip(COEFFICIENTS, values, strict=True))
