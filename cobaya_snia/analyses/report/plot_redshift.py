"""Quantities against redshift, drawn on a given Axes: bands, tomography, the Hubble diagram."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from ...core.arrays import Array
from ...core.cosmology.dark_energy import MODELS, model_parameters
from ...core.cosmology.universe import Cosmology
from ...core.errors import InputError, check_choice
from ...core.inference.statistics import ONE_SIGMA, moments, quantiles
from ...files.chains import FORMAT_KEY
from .run import Run
from .style import COLOURS, colour, plain

LABELS = {"alpha": r"$\alpha(z)$", "beta": r"$\beta(z)$", "w": "$w(z)$", "q": "$q(z)$"}
COEFFICIENTS = ("alpha", "beta")
Z_MAX = 1.3  # for a run whose redshifts are not known
SAME_CHI2 = 0.5  # allows for CAMB's distances, and for the chain's rounding
CROWD = 3000  # supernovae, above which a Hubble diagram shows plain dots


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


def _cosmology(run: Run, varied: Mapping[str, Any]) -> Cosmology:
    model, params = run.setup.built_in_model(), {**run.setup.fixed, **varied}
    matter = (
        ["omch2", "ombh2", "H0"] if "omch2" in params and "omegam" not in params else ["omegam"]
    )
    if missing := {*matter, *model_parameters(MODELS[model])}.difference(params):
        raise InputError(f"its chains do not hold {', '.join(sorted(missing))}")
    return Cosmology.from_params(model, params)


def band(run: Run, quantity: str, z: Array) -> Array:
    """The lower 1σ edge, median and upper 1σ edge of alpha, beta, w or q at each redshift."""
    check_choice("quantity", quantity, LABELS)
    run = run.thinned(5000)
    if quantity not in COEFFICIENTS:
        cosmology = _cosmology(run, run.columns)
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


def _best_coefficients(run: Run) -> Array:
    likelihood = run.setup.supernovae()
    best = {**run.setup.fixed, **run.best_fit}
    names = [name + likelihood.suffix for name in likelihood.kernel.names]
    if missing := set(names).difference(best):
        raise InputError(f"its chains do not hold {', '.join(sorted(missing))}")
    return np.array([best[name] for name in names])


def has_other_data(run: Run) -> bool:
    """Whether the files now at the run's paths fail to give the χ² that its chains record."""
    if FORMAT_KEY in run.setup.info:  # such as a mixture, whose rows had data of their own
        return False
    try:
        likelihood, cosmology = run.setup.supernovae(), _cosmology(run, run.best_fit)
        now = likelihood.kernel.evaluate(
            lambda z: cosmology.transverse_distance(z) / (1 + z), _best_coefficients(run)
        )
    except InputError:
        return False
    excess, logdet = (
        run.best_fit.get(name + likelihood.suffix, value) - value
        for name, value in [("sn_chi2", now.chi2), ("sn_logdet", now.logdet)]
    )
    if likelihood.offsets == "sample":  # sampled offsets fit a little worse than the best ones
        excess = min(excess, 0)
    return max(abs(excess), abs(logdet)) > SAME_CHI2


def hubble_residuals(run: Run) -> tuple[Array, Array, Array]:
    """Each supernova's model distance modulus, residual and error, at the run's best fit."""
    likelihood = run.setup.supernovae()
    sample, coefficients = likelihood.sample, _best_coefficients(run)
    if has_other_data(run):
        raise InputError("the data now at its paths are not those that it was run on")
    mu = _cosmology(run, run.best_fit).distance_modulus(sample.z_cmb, sample.z_hel)
    residual, error = likelihood.kernel.hubble_diagram(coefficients, mu)
    return mu, residual, error


def plot_hubble_diagram(ax: Axes, residual_ax: Axes, run: Run) -> None:
    """Distance moduli over the best-fit model, and their residuals with means in bins."""
    sample = run.setup.supernovae().sample
    mu, residual, error = hubble_residuals(run)
    z = sample.z_cmb
    flow = np.ones(len(z), bool) if sample.calibrator_mu is None else np.isnan(sample.calibrator_mu)
    surveys = sorted(set(sample.surveys[flow]), key=lambda s: np.median(z[sample.surveys == s]))
    groups = {plain(s): flow & (sample.surveys == s) for s in surveys}
    if not 1 < len(groups) <= 6:
        groups = {"Data": flow}
    crowded, few = len(z) > CROWD, len(z) < 100
    dots = {"fmt": "o", "ms": 3 if few else 1.8, "mew": 0, "elinewidth": 0.9 if few else 0.35}
    for index, (label, rows) in enumerate(groups.items()):
        style: Any = dots | {
            "color": colour(index),
            "alpha": 1 if few else 0.6,
            "rasterized": crowded,
        }
        bars = None if crowded else error[rows]
        ax.errorbar(z[rows], (mu + residual)[rows], bars, label=label, **style)
        residual_ax.errorbar(z[rows], residual[rows], bars, **style)

    grid = np.geomspace(0.9 * z[flow].min(), z.max(), 100)
    model = _cosmology(run, run.best_fit).distance_modulus(grid)
    ax.plot(grid, model, color="black", linewidth=0.8, label="Best fit", zorder=3)
    residual_ax.axhline(0, color="black", linewidth=0.8, zorder=3)
    if not few:
        means = _binned_means(z[flow], residual[flow], error[flow])
        circles: Any = {"marker": "o", "ms": 3.5, "color": "black", "mfc": "white", "ls": ""}
        residual_ax.errorbar(*means, elinewidth=0.9, zorder=4, label="Binned means", **circles)
    reach = 1.5 * np.quantile(abs(residual[flow]) + error[flow], 0.97)
    ax.set(xscale="log", xlim=(grid[0], 1.1 * grid[-1]), ylabel=r"$\mu$ [mag]")
    residual_ax.set(xscale="log", xlim=ax.get_xlim(), ylim=(-reach, reach))
    residual_ax.set(xlabel=r"$z_\mathrm{CMB}$", ylabel=r"$\mu - \mu_\mathrm{model}$")
    residual_ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5], symmetric=True))
    ax.yaxis.set_major_locator(MaxNLocator(7, integer=True))
    for axis in (ax.xaxis, residual_ax.xaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())


def _binned_means(z: Array, residual: Array, error: Array) -> tuple[Any, Any, Any]:
    """Inverse-variance means in logarithmic bins; their errors ignore correlations."""
    index = np.digitize(z, np.geomspace(z.min(), z.max(), 15)[1:-1])
    weight, centre, mean = (np.bincount(index, v / error**2) for v in (1, np.log(z), residual))
    full = np.bincount(index) >= 3
    return np.exp(centre[full] / weight[full]), mean[full] / weight[full], weight[full] ** -0.5
