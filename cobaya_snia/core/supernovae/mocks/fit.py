"""The best fit of many samples that differ only in their m_B, x1 and c.

Newton's method on the exact likelihood. Each step factorises C once and then solves the
cosmology in full, and all samples share the first factorisation, so a mock needs one or two.
"""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ..likelihood import Kernel
from ..tuning.linear_model import Series
from .expansion import Expansion, expand
from .space import Space

LAST_GAIN = 0.05  # in -2 ln P. A step that gains less is predicted well enough to be the last
MOST_STEPS = 60


@dataclass(frozen=True, eq=False)
class Fit:
    point: Array
    covariance: Array  # from the curvature
    minimum: float  # -2 ln (likelihoods x priors)
    chi2: float  # Q of the supernovae
    converged: bool  # never against a wall: an edge of the posterior that is not a bound

    @property
    def errors(self) -> Array:
        return np.sqrt(self.covariance.diagonal())


class Fitter:
    """Fits a kernel's own sample, as `best`, and then any sample like it."""

    def __init__(self, kernel: Kernel, space: Space, marginalised: bool = True) -> None:
        self.kernel, self.space = kernel, space
        self._marginalised = marginalised
        self._series = Series(kernel.redshifts)
        self._columns = -np.hstack([self._series.columns(kernel.sample), kernel.offset_columns])
        self._coefficients = slice(-len(kernel.names), None)
        self._linear = slice(-len(kernel.offset_names) - len(kernel.names), None)

        self._drift = np.zeros(self._columns.shape[1] + len(kernel.names))
        rough = self._descend(kernel, space.start)
        self._drift[self._coefficients] = self._remainder_slope(rough.point)
        self.best = self._descend(kernel, rough.point)
        self._at_best = copy(kernel.covariance)  # keeps its own factorisation

    def fit(self, kernel: Kernel) -> Fit:
        """The fit of another sample. Its first step borrows the covariance of the best fit."""
        borrowed = copy(kernel)
        borrowed.covariance = self._at_best
        start = self._step(self._expand(borrowed, self.best.point)[0], self.best.point)[0]
        return self._descend(kernel, start)

    def expected(self, point: Array) -> tuple[Array, Array]:
        """The weights (1, α, -β) at a point, and each supernova's μ + M there."""
        weights = self.kernel.weights(point[self._coefficients])
        residuals, _ = self._residuals(self.kernel, point)
        return weights, np.einsum("in,ni->n", weights, self.kernel.sample.values) - residuals

    def _residuals(self, kernel: Kernel, point: Array) -> tuple[Array, float]:
        distances, penalty = self.space.predict(point, kernel.redshifts)
        if not np.isfinite(penalty):
            found = zip(self.space.names, point, strict=True)
            at = ", ".join(f"{name} = {value:.4g}" for name, value in found)
            raise InputError(f"The priors or other probes rule out the fit's start: {at}.")
        weights = kernel.weights(point[self._coefficients])
        offsets = kernel.offset_columns @ point[self._linear][: len(kernel.offset_names)]
        return kernel.residuals(weights, kernel.moduli(distances)) - offsets, penalty

    def _expand(self, kernel: Kernel, point: Array) -> tuple[Expansion, float]:
        """The expansion at a point, and -2 ln P there."""
        residuals, penalty = self._residuals(kernel, point)
        coefficients = point[self._coefficients]
        found = expand(kernel, coefficients, residuals, self._columns, self._marginalised)
        return replace(found, slope=found.slope + self._drift), found.value.total + penalty

    def _remainder_slope(self, point: Array, step: float = 1e-5) -> Array:
        """Half the gradient of what an expansion leaves out. It is small, and nearly constant."""
        residuals = np.zeros(len(self._columns))
        moves = step * np.eye(len(self.kernel.names) + 1, len(self.kernel.names), -1)
        values = [
            expand(self.kernel, moved, residuals, self._columns, self._marginalised).remainder
            for moved in point[self._coefficients] + moves
        ]
        return np.subtract(values[1:], values[0]) / (2 * step)

    def _descend(self, kernel: Kernel, point: Array) -> Fit:
        expansion, value = self._expand(kernel, point)
        for _ in range(MOST_STEPS):
            target, gain, hessian, is_free = self._step(expansion, point)
            if gain < LAST_GAIN:
                covariance = self.space.covariance(target, hessian)
                return Fit(target, covariance, value - gain, expansion.value.chi2, is_free)
            for _ in range(8):
                trial, lower = self._expand(kernel, target)
                if lower < value:
                    break
                target = self._halfway(point, target)
            else:
                break
            point, expansion, value = target, trial, lower
        covariance = self.space.covariance(point, hessian)
        return Fit(point, covariance, value, expansion.value.chi2, False)

    def _halfway(self, point: Array, target: Array) -> Array:
        middle = (point + target) / 2
        is_allowed = np.isfinite(self.space.predict(middle, self._series.nodes)[1])
        return middle if is_allowed else np.where(self.space.steps > 0, point, middle)

    def _step(self, expansion: Expansion, origin: Array) -> tuple[Array, float, Array, bool]:
        """Minimise an expansion, with the true distances and priors.

        Returns the point, the gain, the Hessian, and whether the point is clear of walls.
        """
        space, series = self.space, self._series
        slope, curvature = expansion.slope, expansion.curvature

        def cosmology(point: Array) -> Array:
            """The terms of the series, and then the penalty."""
            distances, penalty = space.predict(point, series.nodes)
            if not np.isfinite(penalty):
                return np.full(len(series.nodes) + 1, np.nan)
            return np.append(series.from_logs @ np.log(distances), penalty)

        def change(point: Array) -> tuple[float, Array]:
            moved = cosmology(point) - at_origin
            u = np.concatenate([moved[:-1], (point - origin)[self._linear]])
            return u @ (2 * slope + curvature @ u) + moved[-1], u

        at_origin, identity = cosmology(origin), np.eye(len(origin))
        point, value, u = origin, 0.0, np.zeros(len(slope))
        for _ in range(MOST_STEPS):
            first, second = space.differentiate(cosmology, point)
            free = space.directions
            if walled := np.isnan(first).any():  # the cosmology stays where it is
                first, second = np.zeros_like(first), np.zeros_like(second)
                free = free[:, space.steps @ free == 0]
            jacobian = np.vstack([first[:-1], identity[self._linear]])
            pull = np.append(2 * (slope + curvature @ u)[: len(first) - 1], 1)
            gradient = 2 * jacobian.T @ (slope + curvature @ u) + first[-1]
            hessian = 2 * jacobian.T @ curvature @ jacobian + np.tensordot(pull, second, 1)
            step = space.newton_step(point, gradient, hessian, free)
            for fraction in 0.5 ** np.arange(20):
                target = (point + fraction * step).clip(space.lower, space.upper)
                lower, moved = change(target)
                if lower <= value:
                    point, value, u = target, lower, moved
                    break
            if -gradient @ step < 2e-3 or point is not target:
                break
        return point, -value, hessian, not walled
