"""Distances and H(z), for one point or a batch.

Each is linear in the tabulated Hubble radius. A sampler asks for the same redshifts at point
after point, so for it each costs one product with a stored matrix.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..arrays import Array, Batch, Indices, some
from ..errors import InputError
from .expansion import LIGHT_SPEED, Friedmann, Grid, Solution, is_before_antipode, transverse
from .panels import NODES

_MOST_READERS = 256
_LARGEST_MATRIX = 10_000_000  # entries


class _Reader:
    """Takes the Hubble radius to results at fixed redshifts, by matrices on the `standing` grid."""

    def __init__(self, z: Array, standing: Grid | None) -> None:
        self.stretch, self._x = 1 + z.ravel(), np.log1p(z.ravel())
        if standing:
            self._used = NODES * (1 + np.searchsorted(standing.edges[1:-1], self._x.max(initial=0)))
        self._standing = standing if standing and self._used * z.size < _LARGEST_MATRIX else None

    def flat_angular(self, grid: Grid, radius: Array) -> Array:
        """The comoving distance over 1 + z."""
        if grid is self._standing:
            return self._matrices[0].dot(radius[: self._used])
        return (grid.integrate(radius.T, self._x) / self.stretch).T

    def inverse_hubble(self, grid: Grid, radius: Array) -> Array:
        if grid is self._standing:
            return self._matrices[1].dot(radius[: self._used])
        return (grid.interpolate(radius.T, self._x) / (LIGHT_SPEED * self.stretch)).T

    @cached_property
    def _matrices(self) -> tuple[Array, Array]:
        grid: Any = copy(self._standing)  # which, not being the standing one, is read directly
        units = np.eye(len(grid.nodes), self._used)
        return self.flat_angular(grid, units), self.inverse_hubble(grid, units)


class Distances:
    """Solves for histories that can be read off at redshifts up to `z_max`.

    `z_grid` carries the solution further back than any distance is wanted. Unless it is `reused`
    for many histories, no matrices are stored.
    """

    def __init__(self, model: type, z_max: float, z_grid: float = 0.0, reused: bool = True) -> None:
        self.friedmann = Friedmann(model, max(z_max, z_grid))
        self._z_max, self._standing = z_max, self.friedmann.grid if reused else None
        self._readers: dict[bytes, _Reader] = {}

    def solve(
        self, matter: Batch, curvature: Batch, dark: Batch, values: Sequence[Batch]
    ) -> "History":
        """The history for today's densities, and values of the dark-energy model's parameters."""
        grid, radius, refined = self.friedmann.solve(matter, curvature, dark, values)
        history = History(self, grid, radius, refined, curvature, True, {})
        history.allowed = (history.apply(_today) if refined else radius[0]) > 0
        if some(curvature < 0):
            history.allowed &= is_before_antipode(history.comoving(self._z_max)[0], curvature)
        return history

    def reader(self, z: Any) -> _Reader:
        z = np.asarray(z, dtype=float)
        key = z.tobytes()  # not its identity, since a caller may refill its array
        if (reader := self._readers.get(key)) is None:
            if not ((z >= 0) & (z <= self._z_max * (1 + 1e-6))).all():
                raise InputError(
                    f"Redshifts must lie between 0 and {self._z_max:g}, the highest requested."
                )
            if len(self._readers) == _MOST_READERS:
                self._readers.clear()
            reader = self._readers[key] = _Reader(z, self._standing)
        return reader


@dataclass(eq=False, slots=True)
class History:
    """The expansion of one universe, or of n. Results have shape (redshifts,) or (redshifts, n)."""

    distances: Distances
    grid: Grid
    radius: Array
    refined: dict[int, Solution]  # the points of a batch that need a grid of their own
    curvature: Batch
    allowed: Batch  # whether H² and D_M are positive all the way; if not, results mean nothing
    derived: dict[str, Batch]

    def comoving(self, z: Any) -> Array:
        """The comoving distance along the line of sight, in Mpc."""
        reader = self.distances.reader(z)
        return (self.apply(reader.flat_angular).T * reader.stretch).T

    def angular(self, z: Any) -> Array:
        """D_A = D_M / (1 + z), in Mpc."""
        reader = self.distances.reader(z)
        flat = self.apply(reader.flat_angular)
        if some(self.curvature):
            return (transverse((flat.T * reader.stretch).T, self.curvature).T / reader.stretch).T
        return flat

    def hubble(self, z: Any) -> Array:
        """H in km/s/Mpc."""
        return np.reciprocal(self.apply(self.distances.reader(z).inverse_hubble))

    def apply(self, function: Callable[..., Any], *values: Batch) -> Any:
        """`function(grid, radius, *values)`, with each point on the grid that resolves it."""
        result = function(self.grid, self.radius, *values)
        if self.refined:
            result = np.array(result)
            for row, solution in self.refined.items():
                result[..., row] = function(*solution, *(each[row] for each in values))
        return result

    def take(self, rows: Indices) -> Self:
        """Some points of a batch, without their derived parameters."""
        refined = {new: self.refined[old] for new, old in enumerate(rows) if old in self.refined}
        curvature, allowed = np.broadcast_to(self.curvature, len(self.allowed)), self.allowed[rows]
        parts = self.distances, self.grid, self.radius[:, rows], refined, curvature[rows]
        return type(self)(*parts, allowed, {})


def _today(_: Grid, radius: Array) -> Batch:
    return radius[0]
