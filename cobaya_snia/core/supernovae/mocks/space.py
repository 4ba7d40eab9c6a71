"""What a fit varies, and Newton's method within its bounds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from ...arrays import Array, Indices
from ...cosmology.dark_energy import MODELS
from ...cosmology.distances import Distances
from ...cosmology.expansion import densities
from ...errors import InputError
from ..evolution import Evolution
from ..likelihood import Kernel

# From a point and redshifts: D_A in Mpc, and -2 ln of the priors and other probes (inf if barred)
Predict = Callable[[Array, Array], tuple[Array, float]]


@dataclass(frozen=True, eq=False)
class Space:
    """A point holds the cosmological parameters, then the offsets, then the coefficients."""

    names: list[str]
    start: Array
    lower: Array  # equal bounds fix a parameter
    upper: Array
    steps: Array  # for differentiating `predict`; 0 where it does not depend on the parameter
    predict: Predict
    ties: Indices | None = None  # parameters with the same number move as one

    @classmethod
    def flat_lcdm(cls, kernel: Kernel) -> Self:
        """Supernovae alone, with 0 < Ωm < 1 and the package's default priors on α and β."""
        predict = partial(_flat_lcdm, Distances(MODELS["lcdm"], kernel.redshifts.max(), 0.0))
        names = ["omegam", *kernel.offset_names, *kernel.names]
        upper = np.array([1, *[np.inf] * len(kernel.offset_names), *[15] * len(kernel.names)])
        upper[np.isin(names, ["alpha_1", "beta_1"])] = 50
        start = np.r_[0.3, np.zeros(len(kernel.offset_names)), kernel.evolution.uniform(0.1, 3)]
        lower, steps = np.r_[0, -upper[1:]], 3e-4 * np.eye(len(names))[0]
        return cls(names, start, lower, upper, steps, predict)

    def constant(self, evolution: Evolution) -> Self:
        """The part of the space in which α and β do not depend on redshift."""
        ties, lower, upper = np.arange(len(self.names)), self.lower.copy(), self.upper.copy()
        start = self.start.copy()
        for rows in ties[-len(evolution.names) :].reshape(2, -1).copy():
            if evolution.kind == "linear":
                lower[rows[1]], upper[rows[1]] = max(lower[rows[1]], 0), min(upper[rows[1]], 0)
            else:
                ties[rows], start[rows] = rows[0], start[rows].mean()
                lower[rows], upper[rows] = lower[rows].max(), upper[rows].min()
        if barred := [name for name, bad in zip(self.names, lower > upper, strict=True) if bad]:
            raise InputError(
                f"The priors on {', '.join(barred)} rule out constant α and β, so there is "
                "nothing to compare with."
            )
        return replace(self, start=start.clip(lower, upper), lower=lower, upper=upper, ties=ties)

    @cached_property
    def directions(self) -> Array:
        """One column of ones and zeros for each way in which a point can move."""
        ties = np.arange(len(self.names)) if self.ties is None else self.ties
        return 1.0 * (ties[:, None] == np.unique(ties[self.lower < self.upper]))

    def differentiate(
        self, function: Callable[[Array], Array], point: Array
    ) -> tuple[Array, Array]:
        """The first and second derivatives of a vector that depends on a point as `predict` does.

        The axes are the function's, then the point's.
        """
        moving = np.flatnonzero(self.steps * (self.lower < self.upper))
        steps = np.minimum(self.steps, (self.upper - self.lower) / 4)
        centre = point.copy()
        centre[moving] = point.clip(self.lower + 1.01 * steps, self.upper - 1.01 * steps)[moving]
        middle, moves = function(centre), np.diag(steps)
        first = np.zeros((len(middle), len(point)))
        second = np.zeros((*first.shape, len(point)))
        for count, i in enumerate(moving):
            above, below = function(centre + moves[i]), function(centre - moves[i])
            first[:, i] = (above - below) / (2 * steps[i])
            second[:, i, i] = (above + below - 2 * middle) / steps[i] ** 2
            for j in moving[:count]:
                both = moves[i] + moves[j]
                along = function(centre + both) + function(centre - both) - 2 * middle
                along -= second[:, i, i] * steps[i] ** 2 + second[:, j, j] * steps[j] ** 2
                second[:, i, j] = second[:, j, i] = along / (2 * steps[i] * steps[j])
        return first + second @ (point - centre), second

    def newton_step(self, point: Array, gradient: Array, hessian: Array, free: Array) -> Array:
        """The step along the columns of `free` to the least of a quadratic, within the bounds."""
        scale, axes, curvatures = _principal_axes(free.T @ hessian @ free)
        whitened = axes.T @ (free.T @ gradient * scale) / np.sqrt(curvatures)
        step = -scale * (axes @ (whitened / np.sqrt(curvatures)))
        rows = free.argmax(0)
        low, high = (self.lower - point)[rows], (self.upper - point)[rows]
        if (step < low).any() or (step > high).any():
            from scipy.optimize import lsq_linear

            root = (axes * np.sqrt(curvatures)).T
            step = scale * lsq_linear(root, -whitened, (low / scale, high / scale), "bvls").x
        return free @ step

    def covariance(self, point: Array, hessian: Array) -> Array:
        """From the Hessian of -2 ln P. A cosmological parameter on its bound is held there."""
        pinned = (self.steps > 0) & (np.minimum(point - self.lower, self.upper - point) < 1e-9)
        free = self.directions[:, pinned @ self.directions == 0]
        scale, axes, curvatures = _principal_axes(free.T @ hessian @ free)
        root = free * scale @ axes / np.sqrt(curvatures / 2)
        return root @ root.T


def _flat_lcdm(distances: Distances, point: Array, z: Array) -> tuple[Array, float]:
    history = distances.solve(*densities(point[0], 70.0, 0.0), [])
    return (history.angular(z), 0.0) if history.allowed else (z, np.inf)


def _principal_axes(hessian: Array) -> tuple[Array, Array, Array]:
    """The scale, axes and curvatures of a Hessian, made positive so that steps go downhill."""
    scale = 1 / np.sqrt(np.abs(hessian.diagonal()) + 1e-9)
    curvatures, axes = np.linalg.eigh(hessian * scale * scale[:, None])
    return scale, axes, np.maximum(np.abs(curvatures), 1e-10)
