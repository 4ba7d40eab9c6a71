"""The numbers that a report quotes for a run, with the caveats that go beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.cosmology.dark_energy import MODELS
from ...core.inference.statistics import Pivot, effective_size, figure_of_merit, moments, pivot
from .best_fit import has_other_data, poor_fits
from .bias import Bias
from .marks import DEPENDS, PRIOR_LED, prior_marks
from .population import PopulationSummary, summarise_population
from .run import Parameter, Run, quiet_getdist

DARK_ENERGY_PAIRS = [("w", "wa"), ("w0", "wa"), ("w0_fld", "wa_fld")]
NO_PEAK = "The mean likelihood has no peak among the samples."


@dataclass(frozen=True)
class ParameterSummary:
    """A limit is None where the pdf reaches a prior edge, or the samples' end, first."""

    mean: float | None = None
    std: float | None = None
    lower68: float | None = None
    upper68: float | None = None
    best_fit: float | None = None
    like_peak: float | None = None
    like_peak_error: float | None = None  # Monte Carlo
    like_lower: float | None = None
    like_upper: float | None = None
    truth: float | None = None
    latex: str | None = None
    sampled: bool = False
    prior_bounded: bool = False  # the prior, not the data, sets a 95% limit
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Comparison:
    """A run's excess over `reference`, the simplest model fitted to the same data."""

    reference: str
    delta_chi2: float
    delta_aic: float
    delta_bic: float | None


@dataclass(frozen=True)
class RunSummary:
    root: str
    label: str
    dataset: str
    statistic: str | None
    rows: int
    burn_in: float
    rminus1: float | None
    notes: list[str]  # apply to every number of the run
    params: dict[str, ParameterSummary]
    chi2: float  # the lowest -2 ln L
    minimised: bool
    free_parameters: int
    data_points: int | None
    effective_size: float | None = None  # of samples that are not Markov chains
    log_evidence: float | None = None  # ln Z, where the sampler gives it
    log_evidence_error: float | None = None
    fom: float | None = None
    pivot: Pivot | None = None
    fom_notes: list[str] = field(default_factory=list)
    comparison: Comparison | None = None
    bias: Bias | None = None  # of a bayesian run with evolution
    population: PopulationSummary | None = None


def dark_energy_pair(run: Run) -> tuple[str, str] | None:
    """The run's names for w and wa, if both are free."""
    return next((pair for pair in DARK_ENERGY_PAIRS if run.independent(*pair)), None)


@quiet_getdist()
def summarise(run: Run, truth: Mapping[str, float] | None = None) -> RunSummary:
    """Every parameter's constraints, and the figure of merit if w and wa are free."""
    marginals, marks = run.getdist.getMargeStats(), prior_marks(run)
    params = {
        name: replace(
            _summarise_parameter(run, parameter, marginals.parWithName(name), marks.get(name, [])),
            latex=parameter.latex,
            sampled=parameter.sampled,
            truth=float(truth[name]) if truth and name in truth else None,
        )
        for name, parameter in run.parameters.items()
    }
    log_evidence, error = run.evidence or (None, None)
    population = summarise_population(run)
    summary = RunSummary(
        root=run.root,
        label=run.label,
        dataset=run.setup.dataset,
        statistic=run.setup.supernova_options.get("statistic"),
        rows=len(run.weights),
        burn_in=run.burn_in,
        rminus1=run.rminus1,
        notes=[
            *filter(None, [run.doubt]),
            *poor_fits(run),
            *(population.notes if population else []),
        ],
        params=params,
        chi2=run.best_fit["chi2"],
        minimised=run.minimised,
        free_parameters=sum(parameter.sampled for parameter in run.parameters.values()),
        data_points=run.setup.data_points,
        effective_size=effective_size(run.weights) if run.rminus1 is None else None,
        log_evidence=log_evidence,
        log_evidence_error=error,
        population=population,
    )
    if not (pair := dark_energy_pair(run)):
        return summary
    mean, covariance = moments(np.column_stack([run[name] for name in pair]), run.weights)
    notes = []
    if bounded := " and ".join(name for name in pair if params[name].prior_bounded):
        notes = [f"Not meaningful: the prior bounds {bounded}."]
    elif cut := " and ".join(name for name in pair if {*params[name].notes} - {NO_PEAK}):
        notes = [f"Depends on the prior, which cuts the pdf of {cut}."]
    return replace(
        summary,
        fom=figure_of_merit(covariance),
        pivot=_pivot(run.setup.dark_energy or "cpl", mean, covariance),
        fom_notes=notes,
    )


def _summarise_parameter(
    run: Run, parameter: Parameter, marginal: Any, notes: list[str]
) -> ParameterSummary:
    name = parameter.name
    if marginal is None and not np.isfinite(run[name]).all():
        return ParameterSummary(notes=["Not finite in every row of the chain."])
    if marginal is None:  # constant or discrete
        offset, variance = moments(run[name][:, None] - run[name][0], run.weights)
        mean, std = float(run[name][0] + offset[0]), float(np.sqrt(variance[0, 0]))
        notes = ["Takes too few values to have limits."] if std else []
        return ParameterSummary(mean, std, best_fit=run.best_fit[name], notes=notes)
    inner, outer = marginal.limits
    is_led = PRIOR_LED in notes or (parameter.sampled and any(n.startswith(DEPENDS) for n in notes))
    summary = ParameterSummary(
        mean=float(marginal.mean),
        std=float(marginal.err),
        lower68=float(inner.lower) if inner.twotail or inner.onetail_lower else None,
        upper68=float(inner.upper) if inner.twotail or inner.onetail_upper else None,
        best_fit=run.best_fit[name],
        prior_bounded=not run.is_sparse and (is_led or not outer.twotail),
        notes=notes,
    )
    curve = run.mean_likelihood(name)
    if curve.peak is None:
        is_missed = parameter.sampled and not run.is_sparse
        return replace(summary, notes=[*notes, NO_PEAK]) if is_missed else summary
    return replace(
        summary,
        like_peak=curve.peak.position,
        like_peak_error=curve.peak_error,
        like_lower=curve.peak.lower,
        like_upper=curve.peak.upper,
    )


def _pivot(model: str, mean: Array, covariance: Array) -> Pivot:
    """The pivot and its redshift. Wang's model is CPL in other variables, and has CPL's pivot."""
    if model == "wang":
        to_cpl = np.array([[1, 0], [-3, 3]])
        return _pivot("cpl", to_cpl @ mean, to_cpl @ covariance @ to_cpl.T)
    found = pivot(mean, covariance)
    if model not in MODELS:
        return found
    z = np.linspace(0, 10, 10_001)
    lever = MODELS[model]().w(z, 0, 1)
    rising = slice(np.argmax(lever) + 1)
    if not 0 <= found.lever <= lever.max():
        return found
    return replace(found, z=float(np.interp(found.lever, lever[rising], z[rising])))


def compare(runs: Sequence[Run], summaries: Sequence[RunSummary]) -> list[RunSummary]:
    """The summaries, with Δχ², ΔAIC and ΔBIC wherever runs share their data and statistic."""
    is_changed = cache(has_other_data)  # the same path may have held other data for each run

    def alike(run: Run, other: Run) -> bool:
        same_options = run.setup.same_data(other.setup)
        return run is other or (same_options and not is_changed(run) and not is_changed(other))

    compared = []
    for run, summary in zip(runs, summaries, strict=True):
        peers = [s for other, s in zip(runs, summaries, strict=True) if alike(run, other)]
        simplest = min(peers, key=lambda peer: peer.free_parameters)
        gain = summary.chi2 - simplest.chi2
        extra = summary.free_parameters - simplest.free_parameters
        bic = gain + extra * float(np.log(summary.data_points)) if summary.data_points else None
        comparison = Comparison(simplest.label, gain, gain + 2 * extra, bic)
        compared.append(replace(summary, comparison=comparison if len(peers) > 1 else None))
    return compared
