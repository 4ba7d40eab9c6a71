"""A Cobaya run, loaded for analysis: its samples after burn-in, and what its yaml says."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from getdist import MCSamples
from getdist import chains as getdist_chains

from ...core.arrays import Array
from ...core.inference.mean_likelihood import Bounds, Curve, mean_likelihood
from ...core.inference.statistics import effective_size, thin
from ...files.chains import (
    Columns,
)
from .options import Setup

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
    evidence: tuple[float, float] | None = None  # ln Z and its error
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
