"""Recombination and the sound horizon, as CAMB computes them.

For matter and radiation alone they come from a fit to CAMB. Dark energy and curvature enter it
as the matter that would give the same H at recombination, and their different past as an integral.
"""

import numpy as np

from ..arrays import Array, Batch, nan_unless, rows_of, some
from .early_fit import BARYONS, COEFFICIENTS, MATTER, PIVOT
from .expansion import (
    HUBBLE_DISTANCE,
    PHOTONS,
    X_RECOMBINATION,
    Z_RECOMBINATION,
    Grid,
    radiation,
)

Z_EARLIEST = 6e7  # sound travels 3e-5 of its horizon before this
MAX_DARK_ENERGY = 0.5  # at recombination, as a fraction of the matter density

_FIT = np.reshape(COEFFICIENTS, (len(COEFFICIENTS), -1))
# Densities at recombination are given as the ω of the matter that would match them.
_TO_MATTER = HUBBLE_DISTANCE**2 / (1 + Z_RECOMBINATION)
_RADIATION = radiation(Z_RECOMBINATION) / (1 + Z_RECOMBINATION) ** 3


def is_fitted(baryons: Batch, matter: Batch) -> Batch:
    """Whether the fit to CAMB covers these densities of baryons and of all cold matter."""
    has_baryons = (baryons >= BARYONS[0]) & (baryons <= BARYONS[1]) & (baryons <= matter)
    return has_baryons & (matter >= MATTER[0]) & (matter <= MATTER[1])


def scales(
    grid: Grid, radius: Array, baryons: Batch, matter: Batch, *, may_have_faded: bool
) -> tuple[Batch, ...]:
    """z*, z_drag, and in Mpc r*, r_drag and the comoving distance to z*.

    They are NaN if there is too much dark energy at recombination. `may_have_faded` is for a w(z)
    whose dark energy may have mattered earlier, although it does not then.
    """
    start = grid.recombination
    there = rows_of(radius[start : start + 1])[0]
    equivalent = _TO_MATTER / (there * there) - _RADIATION
    excess = abs(equivalent / matter - 1)
    equivalent = equivalent * nan_unless(excess <= MAX_DARK_ENERGY)
    monomials = _powers(np.log(baryons / PIVOT[0]))[:, None] * _powers(
        np.log(equivalent / PIVOT[1])
    )
    zstar, rstar, rdrag, zdrag = rows_of(np.exp(_FIT.dot(monomials.reshape(-1, *radius.shape[1:]))))

    if some(differs := excess > (-1 if may_have_faded else 1e-7)):
        # r = ∫ c_s radius dx, with c_s⁻² = 3 + (9/4) ωb / (ωγ (1+z))
        plain = grid.fluids[start:, :2].dot((0 * equivalent + 1, equivalent))
        loading = np.multiply.outer(2.25 / PHOTONS / (1 + grid.z[start:]), baryons)
        gained = (radius[start:] - 1 / np.sqrt(plain)) / np.sqrt(3 + loading)
        shift = grid.weights[start:].dot(gained) * differs
        rstar, rdrag = rstar + shift, rdrag + shift

    slope = -(1 + _RADIATION * there * there / _TO_MATTER) / 2  # of ln radius, in x
    step = np.log(1 + zstar) - X_RECOMBINATION
    distance = grid.weights[:start].dot(radius[:start]) + there * step * (1 + slope * step / 2)
    return zstar, zdrag, rstar, rdrag, distance


def _powers(x: Batch) -> Array:
    square = x * x
    return np.array((0 * x + 1, x, square, square * x, square * square, square * square * x))
