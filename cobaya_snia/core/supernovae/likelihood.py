"""The exact supernova likelihood, for every statistic and every evolution of α and β.

The residual is r = m_B + α x1 - β c - μ - M, with one offset M for each side of the host-mass
step. With Q = rᵀ C⁻¹ r at the best offsets and F their Fisher matrix,

    -2 ln L = Q + ln det(F / 2π)    for `chi2`, and that plus ln det C for the others.

Offsets that are given, not marginalised, have no F term.
"""

from collections.abc import Callable, Sequence
from math import isfinite, log, log10, pi
from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Array
from ..errors import InputError, check_choice
from .covariance import Gram, NotPositiveDefinite, covariance_of
from .evolution import Evolution
from .population import Population, condition, fit_population
from .sample import Sample

STATISTICS = ("chi2", "bayesian", "hierarchical")
Distances = Callable[[Array], Array]  # redshifts to angular diameter distances in Mpc
Numbers = Sequence[float] | Array


class Value(NamedTuple):
    total: float  # -2 ln L
    chi2: float  # Q
    logdet: float  # ln det C


class Engine(Protocol):
    """What a sampler calls: a `Kernel`, or something that stands for one."""

    redshifts: Array  # every redshift at which it may ask for a distance

    def evaluate(self, distances: Distances, coefficients: Numbers, offsets: Numbers) -> Value: ...


class Kernel:
    """The likelihood of one sample. A value never depends on which points came before.

    `fisher_term=False` leaves out ln det(F / 2π), a constant for standardised samples.
    """

    def __init__(
        self,
        sample: Sample,
        evolution: Evolution = Evolution(),
        statistic: str = "chi2",
        *,
        population: Population | None = None,
        fisher_term: bool = True,
    ) -> None:
        check_choice("statistic", statistic, STATISTICS)
        evolution.check_coverage(sample.z_cmb)
        if statistic == "hierarchical":
            sample = condition(sample, population or fit_population(sample))
        self.sample, self.evolution, self.statistic = sample, evolution, statistic
        self.names = [] if sample.standardised else evolution.names
        self.offset_names, self.offset_columns = offset_columns(sample)
        self.redshifts = sample.z_cmb
        self.covariance = covariance_of(sample)
        self._fisher_term = fisher_term
        self._basis = np.ascontiguousarray(evolution.basis(sample.z_cmb).T)
        self._flux_factor = (1 + sample.z_hel) * (1 + sample.z_cmb)

    def evaluate(self, distances: Distances, coefficients: Numbers, offsets: Numbers = ()) -> Value:
        """The likelihood, marginalised over the absolute magnitudes unless `offsets` gives them."""
        weights = self.weights(coefficients)
        residuals = self.residuals(weights, self.moduli(distances(self.redshifts)))
        if len(offsets):
            columns = (residuals - self.offset_columns @ offsets)[:, None]
        else:
            columns = np.column_stack([residuals - residuals.mean(), self.offset_columns])
        value = self.value(*self.gram(coefficients, columns))
        if not isfinite(value.total):
            raise InputError(f"The distances given to {self.sample.label} are not all positive.")
        return value

    def weights(self, coefficients: Numbers) -> Array:
        """(1, α, -β) for each supernova, as a 3 x N array."""
        weights = np.ones((3, len(self.redshifts)))
        if self.names:
            np.dot(np.reshape(coefficients, (2, -1)), self._basis, out=weights[1:])
            weights[2] *= -1
        return weights

    def moduli(self, angular_distances: Array) -> Array:
        """Distance moduli, from each supernova's angular diameter distance in Mpc."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return 5 * np.log10(self._flux_factor * angular_distances) + 25

    def residuals(self, weights: Array, moduli: Array) -> Array:
        """Standardised magnitudes less distance moduli, which calibrators take from Cepheids."""
        if (known := self.sample.calibrator_mu) is not None:
            moduli = np.where(np.isnan(known), moduli, known)
        return np.einsum("in,ni->n", weights, self.sample.values) - moduli

    def coefficient_columns(self) -> Array:
        """The derivative of the residuals with respect to each coefficient."""
        _, stretch, colour = self.sample.values.T
        return np.vstack([stretch * self._basis, -colour * self._basis]).T[:, : len(self.names)]

    def gram(self, coefficients: Numbers, columns: Array) -> Gram:
        """columnsᵀ C⁻¹ columns and ln det C, for the covariance at these coefficients."""
        try:
            return self.covariance.gram(self.weights(coefficients), columns)
        except NotPositiveDefinite:
            point = "".join(f", {n} = {v:g}" for n, v in zip(self.names, coefficients, strict=True))
            raise InputError(
                f"The covariance of {self.sample.label} is not positive definite"
                f"{point.replace(',', ' at', 1)}. Check its matrices and the table's errors."
            ) from None

    def value(self, gram: Array, logdet: float) -> Value:
        """The likelihood from the Gram matrix of the residual and any offsets to marginalise."""
        volume = 1.0
        match gram.tolist():  # in plain floats, since this is on the fastest path
            case [[chi2, first, second], [_, f11, f12], [_, _, f22]] if f11 * f22 > f12 * f12:
                volume = f11 * f22 - f12 * f12
                chi2 -= (first * (first * f22 - 2 * second * f12) + second * second * f11) / volume
                volume /= 4 * pi * pi
            case [[chi2, first], [_, f11]] if f11 > 0:
                chi2 -= first * first / f11
                volume = f11 / (2 * pi)
            case [[chi2]]:
                pass
            case _:  # an approximate Gram matrix may be indefinite
                raise NotPositiveDefinite
        total = chi2 + log(volume) if self._fisher_term else chi2
        return Value(total if self.statistic == "chi2" else total + logdet, chi2, logdet)

    def hubble_diagram(self, coefficients: Numbers, moduli: Array) -> tuple[Array, Array]:
        """Each supernova's residual at the best offsets, and its total error."""
        weights = self.weights(coefficients)
        residuals = self.residuals(weights, moduli)
        gram, _ = self.gram(coefficients, np.column_stack([residuals, self.offset_columns]))
        best = np.linalg.solve(gram[1:, 1:], gram[1:, 0])
        return residuals - self.offset_columns @ best, np.sqrt(self.covariance.diagonal(weights))


def offset_columns(sample: Sample) -> tuple[list[str], Array]:
    """The offsets that the sample constrains, and the supernovae that each applies to."""
    massive = np.zeros(len(sample)) if sample.massive_host is None else sample.massive_host
    columns = {"M1": 1.0 - massive, "M2": 1.0 * massive}
    names = [name for name, column in columns.items() if column.any()]
    return names, np.column_stack([columns[name] for name in names])


def magnitude_shift(hubble_per_mpc: float) -> float:
    """M_B less the offset M of Dai & Wang (2016), which absorbs H0 / c."""
    return 5 * log10(hubble_per_mpc) - 25
