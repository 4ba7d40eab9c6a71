"""Recombination and the sound horizon, as CAMB computes them.

For matter and radiation alone they come from a fit to CAMB. Dark energy and curvature enter it
as the matter that would give the same H at recombination, and their different past as an integral.
"""

import math

import numpy as np

from .distances import History
from .early_fit import BARYONS, COEFFICIENTS, MATTER, PIVOT
from .expansion import (
    HUBBLE_DISTANCE,
    PHOTONS,
    X_RECOMBINATION,
    Z_RECOMBINATION,
    is_beyond_antipode,
    radiation,
    transverse,
)

Z_EARLIEST = 6e7  # sound travels 3e-5 of its horizon before this
MAX_DARK_ENERGY = 0.5  # at recombination, as a fraction of the matter density

_FIT = np.array(COEFFICIENTS)
_POWERS = np.arange(_FIT.shape[-1], dtype=float)
_FIT_ROWS = _FIT.reshape(-1, len(_POWERS))
# Densities at recombination are given as the ω of the matter that would match them.
_TO_MATTER = HUBBLE_DISTANCE**2 / (1 + Z_RECOMBINATION)
_RADIATION = radiation(Z_RECOMBINATION) / (1 + Z_RECOMBINATION) ** 3


def is_fitted(baryons: float, matter: float) -> bool:
    """Whether the fit to CAMB covers these densities of baryons and of all cold matter."""
    return BARYONS[0] <= baryons <= BARYONS[1] and max(MATTER[0], baryons) <= matter <= MATTER[1]


def sound_horizon(
    history: History, baryons: float, matter: float, always_integrate: bool
) -> tuple[float, float, float] | None:
    """z*, r* and r_drag in Mpc, or None if there is too much dark energy at recombination.

    `always_integrate` is for a w(z) whose dark energy may matter earlier and have faded since.
    """
    grid, radius, _ = history
    start = grid.recombination
    equivalent = _TO_MATTER / radius.item(start) ** 2 - _RADIATION
    excess = abs(equivalent / matter - 1)
    if excess > MAX_DARK_ENERGY:
        return None
    by_baryons = _FIT_ROWS.dot(math.log(equivalent / PIVOT[1]) ** _POWERS).reshape(3, -1)
    zstar, rstar, rdrag = np.exp(by_baryons.dot(math.log(baryons / PIVOT[0]) ** _POWERS)).tolist()
    if excess > 1e-7 or always_integrate:
        sound_speed = (3 + 2.25 * baryons / PHOTONS / (1 + grid.z)) ** -0.5
        gained = (radius - grid.without_dark_energy(equivalent)) * sound_speed
        shift = float(grid.weights[start:].dot(gained[start:]))
        return zstar, rstar + shift, rdrag + shift
    return zstar, rstar, rdrag


def distance_to_last_scattering(history: History, zstar: float) -> float | None:
    """D_M(z*) in Mpc, or None if that lies beyond the antipode of a closed universe."""
    grid, radius, curvature = history
    end = grid.recombination
    there = radius.item(end)
    slope = -(1 + _RADIATION * there * there / _TO_MATTER) / 2  # of ln radius
    step = math.log1p(zstar) - X_RECOMBINATION
    distance = float(grid.weights[:end].dot(radius[:end])) + there * step * (1 + slope * step / 2)
    if is_beyond_antipode(distance, curvature):
        return None
    return transverse(distance, curvature)
