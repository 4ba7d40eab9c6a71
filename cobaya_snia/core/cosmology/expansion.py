"""The Friedmann equation, solved on a grid in x = ln(1+z).

What is tabulated is the comoving Hubble radius c (1+z) / H in Mpc, whose integral over x is the
comoving distance. Densities are physical ones, Ω h².
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Array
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
_MAX_SPLITS = 14
_MAX_PANELS = 5000


def radiation(z: Any) -> Any:
    """The density of photons and all three neutrinos, with WMAP7's form for the massive one."""
    massive = (1 + (NEUTRINO_MASS / NEUTRINO / (1 + z)) ** 1.83) ** (1 / 1.83)
    return (PHOTONS + NEUTRINO * (2 + massive)) * (1 + z) ** 4


def radiation_slope(z: Any) -> Any:
    """The derivative of `radiation` with respect to ln(1+z)."""
    cold = (NEUTRINO_MASS / NEUTRINO / (1 + z)) ** 1.83
    return 4 * radiation(z) - NEUTRINO * (1 + z) ** 4 * cold * (1 + cold) ** (1 / 1.83 - 1)


RADIATION_TODAY = radiation(0.0)


def densities(omegam: Any, H0: Any, omk: Any) -> tuple[Any, Any, Any]:
    """Today's densities of baryons with cold dark matter, of curvature and of dark energy."""
    total = H0 * H0 * 1e-4
    matter, curvature = omegam * total - NEUTRINO_MASS, omk * total
    return matter, curvature, total - matter - curvature - RADIATION_TODAY


def transverse(distance: Any, curvature: float) -> Any:
    """D_M from the comoving distance."""
    if not curvature:
        return distance
    scale = math.sqrt(abs(curvature)) / HUBBLE_DISTANCE
    return (np.sinh if curvature > 0 else np.sin)(scale * distance) / scale


def is_beyond_antipode(distance: float, curvature: float) -> bool:
    """Whether D_M has fallen to zero by this comoving distance, as it can in a closed universe."""
    return -curvature * distance**2 >= (math.pi * HUBBLE_DISTANCE) ** 2


class Grid(Panels):
    """Panels in x, with what no parameter changes worked out at their nodes."""

    def __init__(self, edges: Any, model: Any) -> None:
        super().__init__(edges)
        self.model = model
        self.z = np.expm1(self.nodes)
        self._unit = 1 / (HUBBLE_DISTANCE * (1 + self.z)) ** 2

    def closed_form(self, fluids: Any, dark: Any, parameters: Any) -> Array:
        """1/radius², from (1, matter, curvature) and (1, w, ...), or from rows of those."""
        return np.dot(fluids, self._fluids) + dark * np.exp(np.dot(parameters, self._terms))

    def integrated(self, fluids: Any, dark: float, w: Array) -> Array:
        """1/radius², from w at the nodes."""
        density = np.exp(self.integrate_to_nodes(3 + 3 * w))
        return np.dot(fluids, self._fluids) + dark * density * self._unit

    def without_dark_energy(self, matter: float) -> Array:
        """The Hubble radius of a flat universe of matter and radiation alone."""
        return np.dot((1.0, matter, 0.0), self._fluids) ** -0.5

    @cached_property
    def recombination(self) -> int:
        """The node at `X_RECOMBINATION`, where a panel starts."""
        return NODES * int(np.searchsorted(self.edges, X_RECOMBINATION))

    @cached_property
    def _fluids(self) -> Array:
        return np.array([radiation(self.z), (1 + self.z) ** 3, (1 + self.z) ** 2]) * self._unit

    @cached_property
    def _terms(self) -> Array:
        first, *others = self.model.log_density_terms(self.z)
        return np.array([first + np.log(self._unit), *others])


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

    def is_smooth(self, matter: Any, curvature: Any, dark: Any) -> Any:
        """Whether the standing grid will do unchecked: a built-in model, and ordinary densities."""
        return (curvature >= 0) & (dark >= 0) & (matter >= _LITTLE_MATTER) & self.is_built_in

    def solve(
        self, matter: float, curvature: float, dark: float, values: Sequence[float]
    ) -> tuple[Grid, Array] | None:
        """A grid and the Hubble radius at its nodes, or None if H² is not positive throughout.

        Panels are split until they resolve any step in w, and any dip in H.
        """
        grid, fluids = self.grid, (1.0, matter, curvature)
        if self.is_smooth(matter, curvature, dark):
            return grid, grid.closed_form(fluids, dark, (1.0, *values)) ** -0.5
        for _ in range(_MAX_SPLITS):
            if self.is_built_in:
                squared = grid.closed_form(fluids, dark, (1.0, *values))
            else:
                grid, w = self._resolve_w(grid, values)
                squared = grid.integrated(fluids, dark, w)
            if squared.min() <= 0 or len(grid.edges) > 8 * _MAX_PANELS:
                break
            radius = squared**-0.5
            rough = grid.rough(radius / radius[0])
            if not rough.any():
                return grid, radius
            grid = Grid(grid.split(rough), self.model)
        return None  # a dip that no splitting resolves touches zero

    def _resolve_w(self, grid: Grid, values: Sequence[float]) -> tuple[Grid, Array]:
        for _ in range(_MAX_SPLITS):
            w = equation_of_state(self.model, grid.z, values)
            rough = grid.rough(w)
            if not rough.any():
                return grid, w
            if len(rough) > _MAX_PANELS:
                break
            grid = Grid(grid.split(rough), self.model)
        raise InputError(
            f"dark_energy: {type(self.model).__name__}.w diverges, or varies too fast to "
            f"integrate, with parameters {list(values)}."
        )
