"""A Cobaya run, loaded for analysis: its samples after burn-in, and what its yaml says."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from cobaya.tools import get_scipy_1d_pdf
from getdist import MCSamples
from getdist import chains as getdist_chains
from getdist.cobaya_interface import expand_info_param

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.inference.mean_likelihood import Bounds, Curve, mean_likelihood
from ...core.inference.statistics import effective_size, gelman_rubin, thin
from ...files.chains import Columns, Info, find_root, read_chains, read_info, read_minima
from .derived import completed
from .options import Setup

BURN_IN = 0.3
FEWEST_ROWS = 50
FEWEST_EFFECTIVE = 100  # rows; reweighting can leave far fewer than there are
CONVERGED = 0.05  # the largest R - 1 that passes unmarked


@contextmanager
def quiet_getdist() -> Iterator[None]:
    """Silence GetDist's remarks on its own bins and bandwidths."""
    verbose, disabled = getdist_chains.print_load_details, logging.root.manager.disable
    getdist_chains.print_load_details = False
    logging.disable(max(disabled, logging.WARNING))
    try:
        yield
    finally:
        getdist_chains.print_load_details = verbose
        logging.disable(disabled)


@dataclass(frozen=True)
class Parameter:
    name: str
    latex: str | None
    sampled: bool
    bounds: Bounds
    periodic: bool = False
    prior_std: float | None = None  # of a prior that is not flat


@dataclass(frozen=True, eq=False)
class Run:
    """The pooled samples of a run. `run["w"]` is a column, and so is `run["chi2"]`, -2 ln L."""

    root: str
    label: str
    setup: Setup
    parameters: Mapping[str, Parameter]
    varying: list[str]  # the parameters that have a pdf: finite, and not constant or discrete
    columns: Columns
    best_fit: Mapping[str, float]  # the point of lowest chi2, from the chains or a minimiser
    minimised: bool
    rminus1: float | None  # None for samples that are not Markov chains
    burn_in: float
    _curves: dict[str, Curve] = field(default_factory=dict, init=False, repr=False)

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    @property
    def weights(self) -> Array:
        return self["weight"]

    @cached_property
    def is_sparse(self) -> bool:
        """Whether too few rows carry the weight to show the shape of any pdf."""
        return effective_size(self.weights) < FEWEST_EFFECTIVE

    @cached_property
    def doubt(self) -> str | None:
        """Why the samples cannot be trusted to describe the posterior, if they cannot."""
        if self.is_sparse:
            return f"Not converged: the weights leave under {FEWEST_EFFECTIVE} effective rows."
        if self.rminus1 is not None and not self.rminus1 <= CONVERGED:
            return f"Not converged: R-1 is above {CONVERGED}."
        return None

    @property
    def converged(self) -> bool:
        return self.doubt is None

    @property
    def legend_label(self) -> str:
        return self.label if self.converged else f"{self.label} (not converged)"

    def independent(self, x: str, y: str) -> bool:
        """Whether both parameters vary, and not along one line."""
        both = x in self.varying and y in self.varying
        return both and abs(np.corrcoef(self.sketch[x], self.sketch[y])[0, 1]) < 1 - 1e-7

    @cached_property
    @quiet_getdist()
    def getdist(self) -> MCSamples:
        """The varying parameters as GetDist samples."""
        varying = [self.parameters[name] for name in self.varying]
        return MCSamples(
            samples=np.array([self[name] for name in self.varying]).T,
            weights=self.weights,
            names=[p.name + ("" if p.sampled else "*") for p in varying],
            labels=[p.latex or p.name for p in varying],
            ranges={
                p.name: (*(b if np.isfinite(b) else None for b in p.bounds), p.periodic)
                for p in varying
            },
            sampler="uncorrelated" if self.rminus1 is None else "mcmc",
            label=self.label,
            settings={"contours": [0.68, 0.95]},
        )

    def mean_likelihood(self, name: str) -> Curve:
        """The mean likelihood of a parameter: the average of exp(-chi2 / 2), with no prior."""
        if name not in self._curves:
            bounds = self.parameters[name].bounds
            self._curves[name] = mean_likelihood(self[name], self.weights, self["chi2"], bounds)
        return self._curves[name]

    def thinned(self, size: int) -> Self:
        """The same posterior in at most `size` rows."""
        if len(self.weights) <= size:
            return self
        rows, weights = thin(self.weights, size)
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, columns=columns | {"weight": weights})

    @cached_property
    def sketch(self) -> Self:
        """As many rows as a contour plot can make use of."""
        return self.thinned(60_000)


def load_run(root: str | Path, *, label: str | None = None, burn_in: float | None = None) -> Run:
    """Read a run, and drop the fraction `burn_in` of each chain's rows.

    By default that is 0.3 for Markov chains, and nothing for nested or independent samples or
    where a `post` block has skipped rows already.
    """
    if burn_in is not None and not 0 <= burn_in < 1:
        raise InputError(f"burn_in: {burn_in} is not a fraction from 0 up to, but not, 1.")
    root = find_root(root)
    info = read_info(root)
    setup = Setup(info)
    described = {name: _parameter(root, name, entry) for name, entry in info["params"].items()}
    sampled = [name for name, parameter in described.items() if parameter.sampled]
    markov, skipped, temperature = _sampling(root, info)
    if burn_in is None:
        burn_in = BURN_IN if markov and not skipped else 0.0
    chains = [
        {name: column[int(burn_in * len(column)) :] for name, column in chain.items()}
        for chain in read_chains(root, sampled)
    ]
    columns = {name: np.concatenate([chain[name] for chain in chains]) for name in chains[0]}
    if (size := len(columns["weight"])) < FEWEST_ROWS:
        raise InputError(f"{root} has {size} rows after burn-in; a report needs {FEWEST_ROWS}.")
    if temperature != 1:  # minuslogpost is that of the tempered posterior
        tempered = columns["minuslogpost"]
        columns["weight"] *= np.exp((1 - temperature) * (tempered - tempered.min()))
    minima, minimiser_info = read_minima(root)
    same_fit = minimiser_info is None or Setup(minimiser_info).same_posterior(setup)
    minima = [point for point in minima if same_fit and point.keys() == columns.keys()]
    best_row = np.argmin(columns["chi2"])
    best_sample = {name: column[best_row] for name, column in columns.items()}
    best = min([*minima, best_sample], key=lambda point: point["chi2"])
    columns, best_fit = (
        completed(setup, rows, is_post=not info.get("sampler"))
        for rows in (columns, {name: np.array([value]) for name, value in best.items()})
    )
    described.setdefault("hrd", _parameter(root, "hrd", {"latex": r"h r_\mathrm{d}"}))
    parameters = {n: described[n] for n in columns if n in described and not n.startswith("chi2__")}
    varying = _with_pdf({name: columns[name] for name in parameters}, columns["weight"])
    if stuck := [name for name in sampled if name not in varying]:
        raise InputError(
            f"{root} is stuck: a third of its weight is at one value of {stuck[0]}. If it was "
            "reweighted, the change was too large for that: run a new chain."
        )
    parts = [(np.column_stack([c[name] for name in sampled]), c["weight"]) for c in chains]
    return Run(
        root=str(root),
        label=" ".join(str(label or info.get("label") or root.name or root).split()),
        setup=setup,
        parameters=parameters,
        varying=varying,
        columns=columns,
        best_fit={name: column.item() for name, column in best_fit.items()},
        minimised=bool(minima),
        rminus1=gelman_rubin(parts) if markov else None,
        burn_in=burn_in,
    )


def _with_pdf(columns: Columns, weights: Array) -> list[str]:
    """The columns that are finite, and have no third of their weight at a single value."""
    rows, weights = thin(weights, 5000)

    def spread(values: Array) -> bool:
        return np.bincount(np.unique_inverse(values)[1], weights).max() < weights.sum() / 3

    return [name for name, c in columns.items() if np.isfinite(c).all() and spread(c[rows])]


def _parameter(root: Path, name: str, entry: Any) -> Parameter:
    entry = expand_info_param(entry)
    latex = entry.get("latex")
    latex = None if latex is None else str(latex).strip("$")
    if "prior" not in entry:
        low, high = (entry.get(key) for key in ("min", "max"))
        bounds = (
            low if isinstance(low, Real) else -np.inf,
            high if isinstance(high, Real) else np.inf,
        )
        return Parameter(name, latex, False, (float(bounds[0]), float(bounds[1])))
    try:
        prior = get_scipy_1d_pdf(entry["prior"])
    except (ValueError, TypeError) as error:
        raise InputError(f"{root}: the prior of {name} cannot be read: {error}") from error
    low, high = map(float, prior.support())
    std = None if prior.dist.name == "uniform" else float(prior.std())
    return Parameter(name, latex, True, (low, high), bool(entry.get("periodic")), std)


def _sampling(root: Path, info: Info) -> tuple[bool, bool, float]:
    """Whether the rows are Markov chains, whether burn-in is gone, and their temperature."""
    post = None
    if not info.get("sampler") and Path(f"{root}.input.yaml").is_file():
        info = read_info(root, "input.yaml")  # only here does a post-processed run keep these
        post = info.get("post")
    name, options = next(iter((info.get("sampler") or {"mcmc": None}).items()))
    options = options or {}
    markov = options.get("sampler_type", "nested" if name == "polychord" else "mcmc") == "mcmc"
    if post:
        return markov, bool(post.get("skip")), 1
    return markov, False, options.get("temperature") or 1
