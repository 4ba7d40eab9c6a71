"""The peak of a posterior, by MIGRAD (James & Roos 1975), with derivatives from one batch each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array

LogProb = Callable[[Array], Array]  # from (n, d) to (n,)
_STEP = 0.05  # of the width of the posterior along one axis, with the others held
_WALL = 1e4  # how much lower than the start a point that is ruled out seems


@dataclass(frozen=True, eq=False)
class Peak:
    point: Array
    log_prob: float
    covariance: Array  # from the curvature, and no wider than the bounds allow
    converged: bool  # never against a wall: an edge of the posterior that is not a bound

    @property
    def errors(self) -> Array:
        return np.sqrt(self.covariance.diagonal())


def maximise(log_prob: LogProb, start: Array, covariance: Array, bounds: Array) -> Peak:
    """Climb from an allowed `start`. `covariance` is a guess, and `bounds` is (d, 2)."""
    from iminuit import Minuit

    slopes = _Slopes(log_prob, covariance, bounds)
    top = float(log_prob(start[None])[0])
    best: list[Any] = [top, start]

    def cost(point: Array) -> float:
        value = float(log_prob(point[None])[0])
        if value > best[0]:
            best[:] = value, point.copy()
        return min(top - value, _WALL)

    minuit = Minuit(cost, start, grad=slopes.gradient, hessian=slopes.hessian)
    minuit.errordef, minuit.strategy = Minuit.LIKELIHOOD, 2
    minuit.errors, minuit.limits = slopes.steps / _STEP, bounds.tolist()
    minuit.migrad(iterate=3, use_simplex=False)
    value, point = best
    curvature = slopes.hessian(point)
    return Peak(point, value, _covariance(curvature, bounds), minuit.valid and not slopes.at_wall)


class _Slopes:
    """Central differences of -ln P. At a wall they are one-sided, or zero."""

    def __init__(self, log_prob: LogProb, covariance: Array, bounds: Array) -> None:
        self._log_prob, self.at_wall = log_prob, False
        widths = np.linalg.inv(covariance).diagonal() ** -0.5
        self.steps = np.minimum(_STEP * widths, np.ptp(bounds, axis=1) / 100)
        self._inside = bounds[:, 0] + 1.01 * self.steps, bounds[:, 1] - 1.01 * self.steps
        self._pairs = np.triu_indices(len(widths), 1)

    def gradient(self, point: Array) -> Array:
        up, down = self._along(point, np.diag(self.steps))
        from_centre = (point - point.clip(*self._inside)) / self.steps
        return ((up - down) / 2 + (up + down) * from_centre) / self.steps

    def hessian(self, point: Array) -> Array:
        (i, j), axes = self._pairs, np.diag(self.steps)
        up, down = self._along(point, np.vstack([axes, axes[i] + axes[j]]))
        bend, both = np.split(up + down, [len(axes)])
        hessian = np.diag(bend)
        hessian[i, j] = hessian[j, i] = (both - bend[i] - bend[j]) / 2
        return hessian / np.outer(self.steps, self.steps)

    def _along(self, point: Array, moves: Array) -> Array:
        """The rise with each move, and against it, from the nearest point that has room."""
        centre = point.clip(*self._inside)
        values = self._log_prob(centre + np.vstack([moves, -moves, 0 * centre]))
        self.at_wall = not np.isfinite(values).all()
        values[np.isinf(values)] = np.nan
        rises = (values[-1] - values[:-1]).reshape(2, -1)
        return np.nan_to_num(np.where(np.isnan(rises), -rises[::-1], rises))


def _covariance(curvature: Array, bounds: Array) -> Array:
    scale = (np.abs(curvature.diagonal()) + 12 / np.ptp(bounds, axis=1) ** 2 + 1e-300) ** -0.5
    sizes, axes = np.linalg.eigh(curvature * np.outer(scale, scale))
    flat = 12 * (scale / np.ptp(bounds, axis=1)) ** 2 + 1e-12
    return np.linalg.inv((axes * np.abs(sizes)) @ axes.T + np.diag(flat)) * np.outer(scale, scale)
