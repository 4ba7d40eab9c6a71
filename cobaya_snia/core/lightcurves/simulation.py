"""Simulated light curves, with the noise that a fit assumes."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from .colour import peak_magnitude
from .model import FluxModel, Salt
from .photometry import ZERO_POINT, Band, Photometry

_FLOOR = 0.01  # of the flux, on top of the sky's noise


@dataclass(frozen=True)
class Programme:
    """How a survey observes: every band on each clear night."""

    filters: tuple[str, ...]  # sncosmo's names
    depth: float  # the 5σ limit of one visit, in AB magnitudes
    cadence: float  # days
    clear: float = 0.75  # the share of nights


# Roughly the depths and cadences of JLA's four surveys.
PROGRAMMES = {
    "low-z": Programme(("standard::b", "standard::v", "standard::r"), 20.5, 3.0, 0.6),
    "SDSS": Programme(("sdssg", "sdssr", "sdssi"), 22.3, 3.0),
    "SNLS": Programme(("desg", "desr", "desi", "desz"), 24.6, 5.0),
    "HST": Programme(("f775w", "f850lp", "nicf110w"), 25.7, 14.0, 1.0),
}


def observe(
    salt: Salt,
    name: str,
    z_hel: float,
    standard: Array,
    programme: Programme,
    bands: tuple[Band, ...],
    rng: np.random.Generator,
) -> tuple[Photometry, Array]:
    """A curve of the supernova whose (m_B, x1, c) is `standard`, and its (t0, x0, x1, c).

    Its scatter holds the model's errors and colour dispersion; its error bars, as usual, do not.
    """
    mb, x1, c = standard
    x0 = 10 ** (0.4 * (peak_magnitude(salt.peak_flux, 1.0, x1, c) - mb))
    truth = np.array([rng.uniform(55000, 56000), x0, x1, c])
    first, last = np.array([-14.0, 44.0]) * (1 + z_hel)
    nights = np.arange(first + rng.uniform(0, programme.cadence), last, programme.cadence)
    nights = truth[0] + nights[rng.random(len(nights)) < programme.clear]
    seen = [index for index, band in enumerate(bands) if salt.covers(band, z_hel)]
    time, band = np.tile(nights, len(seen)), np.repeat(seen, len(nights))
    blank = np.zeros(len(time))
    curve = Photometry(name, time, blank, blank, band, bands, z_hel, rng.uniform(0.01, 0.08))

    model = FluxModel(salt, curve)
    # Where the model is near zero its errors are placeholders, and would make absurd fluxes.
    curve = curve.take(model.relative_covariance(curve, truth).diagonal() < 1)
    flux = model.flux(curve, truth)
    sky = 10 ** (0.4 * (ZERO_POINT - programme.depth)) / 5 * rng.lognormal(0, 0.25, len(curve))
    curve = replace(curve, noise=sky**2 + (_FLOOR * flux) ** 2)
    noise = np.linalg.cholesky(model.covariance(curve, truth)) @ rng.standard_normal(len(curve))
    return replace(curve, flux=flux + noise), truth
