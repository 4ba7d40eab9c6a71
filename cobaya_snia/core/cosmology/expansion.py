"""The Friedmann equation, solved on a grid in x = ln(1+z).

What is tabulated is the comoving Hubble radius c (1+z) / H in Mpc, whose integral over x is the
comoving distance. Densities are physical ones, ω = Ω h², so that

    (H / 100 km/s/Mpc)² = radiation(z) + ω_bc (1+z)³ + ω_k (1+z)² + ω_de X(z).
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Array, Batch, Mask, every, nan_unless, some
from ..errors import InputError
from .dark_energy import MODELS, equation_of_state
from .panels import NODES, Panels

LIGHT_SPEED = 299792.458  # km/s
HUBBLE_DISTANCE = LIGHT_SPEED / 100  # Mpc/h
PHOTONS = 2.47297533e-5  # T = 2.7255 K
NEUTRINO = 7 / 8 * (4 / 11) ** (4 / 3) * 3.044 / 3 * PHOTONS  # one of three, while relativistic
NEUTRINO_MASS = 6.449e-4  # today's density of one of 0.06 eV

Z_RECOMBINATION = 1090.0
X_RECOMBINATION = math.log1p(Z_RECOMBINATION)
_EDGES = (0.0, 1.25, X_RECOMBINATION)
_USER_PANEL = 0.3  # nodes at most 0.01 apart, to notice a narrow feature in a user's w(z)
_LITTLE_MATTER = 1e-3  # with less, dark energy can give way to matter very abruptly
_MAX_SPLITS = 28
_MAX_PANELS = 5000


def radiation(z: Any) -> Any:
    """The density of photons and all three neutrinos, with WMAP7's form for the massive one."""
    massive = (1 + (NEUTRINO_MASS / NEUTRINO / (1 + z)) ** 1.83) ** (1 / 1.83)
    return (PHOTONS + NEUTRINO * (2 + massive)) * (1 + z) ** 4


def radiation_slope(z: Any) -> Any:
    """The derivative of `radiation` with respect to ln(1+z)."""
    cold = (NEUTRINO_MASS / NEUTRINO / (1 + z)) ** 1.83
    return 4 * radiation(z) - NEUTRINO * (1 + z) ** 4 * cold * (1 + cold) ** (1 / 1.83 - 1)


RADIATION_TODAY = float(radiation(0.0))


def densities(omegam: Any, H0: Any, omk: Any) -> tuple[Any, Any, Any]:
    """Today's densities of baryons with cold dark matter, of curvature and of dark energy."""
    total = H0 * H0 * 1e-4
    matter, curvature = omegam * total - NEUTRINO_MASS, omk * total
    return matter, curvature, total - matter - curvature - RADIATION_TODAY


def deceleration(matter: Any, curvature: Any, dark: Any, w: Any, slope: Any, total: Any) -> Any:
    """q = dln H/dx - 1, from the densities at one time, their total and the `radiation_slope`."""
    return (3 * matter + 2 * curvature + 3 * (1 + w) * dark + slope) / (2 * total) - 1


def transverse(distance: Any, curvature: Batch) -> Any:
    """D_M from the comoving distance D: sinh(k D) / k if open, and sin(k D) / k if closed."""
    if not some(curvature):
        return distance
    k = abs(curvature) ** 0.5 / HUBBLE_DISTANCE + 1e-30
    return np.where(curvature > 0, np.sinh(k * distance), np.sin(k * distance)) / k


def is_before_antipode(distance: Batch, curvature: Batch) -> Batch:
    """Whether D_M is still positive at this comoving distance, even in a closed universe."""
    return -curvature * distance**2 < (math.pi * HUBBLE_DISTANCE) ** 2


class Grid(Panels):
    """Panels in x, with what no parameter changes worked out at their nodes."""

    def __init__(self, edges: Any, model: Any) -> None:
        super().__init__(edges)
        self.model = model
        self.z = np.expm1(self.nodes)
        self._unit = 1 / (HUBBLE_DISTANCE * (1 + self.z)) ** 2

    def closed_form(self, matter: Batch, curvature: Batch, dark: Batch, values: Any) -> Array:
        """1/radius², for a built-in model with these values of its parameters."""
        one = 0 * matter + 1
        density = np.exp(self._terms.dot((one, *values)))
        return self.fluids.dot((one, matter, one * curvature)) + density * dark

    def integrated(self, matter: Batch, curvature: Batch, dark: Batch, w: Array) -> Array:
        """1/radius², from w at the nodes."""
        one = 0 * matter + 1
        density = np.exp(self.integrate_to_nodes(3 + 3 * w.T)) * self._unit
        return self.fluids.dot((one, matter, one * curvature)) + dark * density.T

    @cached_property
    def recombination(self) -> int:
        """The node at `X_RECOMBINATION`, where a panel starts."""
        return NODES * int(np.searchsorted(self.edges, X_RECOMBINATION))

    @cached_property
    def fluids(self) -> Array:
        """(nodes, 3): the parts of 1/radius² from radiation, and per unit matter and curvature."""
        return (np.array([radiation(self.z), (1 + self.z) ** 3, (1 + self.z) ** 2]) * self._unit).T

    @cached_property
    def _terms(self) -> Array:
        first, *others = self.model.log_density_terms(self.z)
        return np.array([first + np.log(self._unit), *others]).T


Solution = tuple[Grid, Array]  # and the Hubble radius at its nodes; NaN if H² is ever not positive


class Friedmann:
    """Solves for the expansion under one dark-energy model, back to `z_max`."""

    def __init__(self, model: type, z_max: float) -> None:
        self.model = model()
        # Not a subclass, which may have changed w(z) and kept the integral of the old one.
        self.is_built_in = model in MODELS.values()
        x_max = max(math.log1p(z_max), 1e-3)
        edges: Any = [*(edge for edge in _EDGES if edge < x_max), x_max]
        if not self.is_built_in:
            parts = [np.linspace(a, b, 2 + int((b - a) / _USER_PANEL)) for a, b in pairwise(edges)]
            edges = np.unique(np.concatenate(parts))
        self.grid = Grid(edges, self.model)

    def solve(
        self, matter: Batch, curvature: Batch, dark: Batch, values: Sequence[Batch]
    ) -> tuple[Grid, Array, dict[int, Solution]]:
        """The solution, and a finer one for each point of a batch that the standing grid fails.

        A built-in model with ordinary densities needs no check.
        """
        grid = self.grid
        smooth = (curvature >= 0) & (dark >= 0) & (matter >= _LITTLE_MATTER) & self.is_built_in
        if every(smooth):
            return grid, _inverse_root(grid.closed_form(matter, curvature, dark, values)), {}
        if not np.ndim(matter):
            return *self._refine(matter, curvature, dark, *values), {}
        radius, steep, dips = self._attempt(grid, matter, curvature, dark, *values)
        points = np.transpose(np.broadcast_arrays(matter, curvature, dark, *values))
        # If no parameter moves a step in w, the grid that resolves one point serves others too.
        while len(left := np.flatnonzero(steep.any(axis=-1))) > 1:
            finer, _ = self._refine(*points[left[0]])
            shared = self._attempt(finer, matter, curvature, dark, *values)
            if shared[1].any(axis=-1).sum() >= len(left) - 1:
                break
            grid, (radius, steep, dips) = finer, shared
        rough = np.flatnonzero((steep | dips).any(axis=-1) & ~smooth)
        return grid, radius, {row: self._refine(*points[row]) for row in rough.tolist()}

    def _attempt(
        self, grid: Grid, matter: Batch, curvature: Batch, dark: Batch, *values: Batch
    ) -> tuple[Array, Mask, Mask]:
        """The Hubble radius, and which panels are too wide for a step in w, and for a dip in H."""
        if self.is_built_in:
            squared, steep = grid.closed_form(matter, curvature, dark, values), np.zeros(1, bool)
        else:
            w = equation_of_state(self.model, grid.z, values, np.shape(matter))
            steep = grid.rough(w.T)
            squared = grid.integrated(matter, curvature, dark, w * nan_unless(~steep.any(axis=-1)))
        radius = _inverse_root(squared * nan_unless(squared.min(axis=0) > 0))
        return radius, steep, grid.rough((radius / radius[0]).T)

    def _refine(self, *point: float) -> Solution:
        """Split the panels until they resolve one point's history."""
        grid = self.grid
        for _ in range(_MAX_SPLITS):
            radius, steep, dips = self._attempt(grid, *point)
            if not (rough := steep | dips).any():
                return grid, radius
            grid = Grid(grid.split(rough), self.model)
            if len(rough) > _MAX_PANELS or np.diff(grid.edges).min() < 1e-14:
                break
        if steep.any():
            raise InputError(
                f"dark_energy: {type(self.model).__name__}.w diverges, or varies too fast to "
                f"integrate, with parameters {list(map(float, point[3:]))}."
            )
        return self.grid, self.grid.z * np.nan  # a dip that no splitting resolves touches zero


def _inverse_root(squared: Array) -> Array:
    return np.reciprocal(np.sqrt(squared, squared), squared)
