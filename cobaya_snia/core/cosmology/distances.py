"""Distances and H(z) for a sampler, which asks for the same redshifts at point after point.

Each is linear in the tabulated Hubble radius, so it costs one product with a stored matrix.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .dark_energy import equation_of_state
from .expansion import LIGHT_SPEED, Friedmann, Grid, is_beyond_antipode, transverse
from .panels import NODES

# A grid, the Hubble radius at its nodes, and the curvature density.
History = tuple[Grid, Array, float]

_MAX_PLANS = 256


class _Plan:
    """The matrices that take the Hubble radius on a grid to results at fixed redshifts."""

    def __init__(self, grid: Grid, z: Array) -> None:
        self.z = z.ravel()
        self.x = np.log1p(self.z)
        self._grid = grid
        self.used = NODES * (1 + int(np.searchsorted(grid.edges[1:-1], self.x.max(initial=0))))

    @cached_property
    def to_angular(self) -> Array:
        return self._grid.integrate(self._identity(), self.x).T / (1 + self.z[:, None])

    @cached_property
    def to_inverse_hubble(self) -> Array:
        weights = self._grid.interpolate(self._identity(), self.x).T
        return weights / (LIGHT_SPEED * (1 + self.z[:, None]))

    def _identity(self) -> Array:
        return np.eye(self.used, len(self._grid.nodes))


class Distances:
    """Solves for one history after another, and reads each off at redshifts up to `z_max`."""

    def __init__(self, model: type, z_max: float, z_grid: float = 0.0) -> None:
        """`z_grid` carries the solution further back than any distance is wanted."""
        self._friedmann = Friedmann(model, max(z_max, z_grid))
        self.is_built_in = self._friedmann.is_built_in
        self._grid = self._friedmann.grid
        self._z_max = z_max
        self._farthest = np.array([z_max])
        self._plans: dict[Any, _Plan] = {}

    def solve(
        self, matter: float, curvature: float, dark: float, values: Sequence[float]
    ) -> History | None:
        """The history, or None if H² or D_M is not positive all the way."""
        solved = self._friedmann.solve(matter, curvature, dark, values)
        if solved is None:
            return None
        grid, radius = solved
        if curvature < 0:
            reach = self.comoving((grid, radius, curvature), self._farthest)[0]
            if is_beyond_antipode(reach, curvature):
                return None
        return grid, radius, curvature

    def w_today(self, values: Sequence[float]) -> float:
        """w(0), which sets the deceleration today."""
        if self.is_built_in:
            return self._friedmann.model.w(0.0, *values)
        return equation_of_state(self._friedmann.model, np.zeros(1), values).item()

    def comoving(self, history: History, z: Any) -> Array:
        """The comoving distance along the line of sight, in Mpc."""
        return self.angular((history[0], history[1], 0.0), z) * (1 + self._plan(z).z)

    def angular(self, history: History, z: Any) -> Array:
        """D_A in Mpc."""
        grid, radius, curvature = history
        plan = self._plan(z)
        if grid is self._grid and self.is_built_in:
            flat = plan.to_angular.dot(radius[: plan.used])
        else:
            flat = grid.integrate(radius, plan.x) / (1 + plan.z)
        return transverse(flat * (1 + plan.z), curvature) / (1 + plan.z) if curvature else flat

    def hubble(self, history: History, z: Any) -> Array:
        """H in km/s/Mpc."""
        grid, radius, _ = history
        plan = self._plan(z)
        if grid is self._grid and self.is_built_in:
            return np.reciprocal(plan.to_inverse_hubble.dot(radius[: plan.used]))
        return LIGHT_SPEED * (1 + plan.z) / grid.interpolate(radius, plan.x)

    def _plan(self, z: Any) -> _Plan:
        # Keyed by content, since a caller may refill its array.
        z = np.asarray(z, dtype=float)
        key = z.tobytes()
        plan = self._plans.get(key)
        if plan is None:
            if not ((z >= 0) & (z <= self._z_max * (1 + 1e-6))).all():
                raise InputError(
                    f"Redshifts must lie between 0 and {self._z_max:g}, the highest requested."
                )
            if len(self._plans) == _MAX_PLANS:
                self._plans.clear()
            plan = self._plans[key] = _Plan(self._grid, z.copy())
        return plan
