"""The survey that `simulate` makes when it is given limits, dust, outliers or an n(z)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Mask
from ..cosmology.universe import Cosmology
from ..errors import InputError
from .flux_limited import SEARCHES, Nature, Search, simulate_searches
from .scatter import Scatter
from .simulation import Coefficient, Survey, check_request, simulated_sample

NAMES = ("low-z", "SDSS", "SNLS", "HST")  # the parts of JLA that `SEARCHES` resemble
NEAREST, FURTHEST = 0.01, 8.0  # the redshifts that a run keeps and can read


def nature_of(alpha: Coefficient, beta: Coefficient, dust: float, outliers: float) -> Nature:
    """With no dust, colours are Gaussian and have one β. The scatter is the default of raw fits."""
    if not 0 <= dust <= 0.5:
        raise InputError(f"dust: {dust} is not a mean reddening in c, from 0 to 0.5.")
    if not 0 <= outliers < 0.5:
        raise InputError(f"outliers: {outliers} is not a share from 0 to under 0.5.")
    nature = Nature(alpha, beta, dust=dust, outliers=outliers, scatter=Scatter())
    return nature if dust else replace(nature, beta_intrinsic=beta, colour=0, colour_width=0.07)


def searches_of(limits: bool | float | Sequence[float], n_of_z: ArrayLike | None) -> list[Search]:
    """The four usual surveys, or one with this (z, n). Limits that are True are the usual ones."""
    searches = [replace(each, name=name) for each, name in zip(SEARCHES, NAMES, strict=True)]
    if n_of_z is not None:
        searches = [_own_search(n_of_z)]
    if limits is True and n_of_z is None:
        return searches
    values = np.full(len(searches), np.inf) if limits is False else np.array(limits, float, ndmin=1)
    if values.shape != (len(searches),) or not (values > 10).all():
        wanted = f"one for each of {', '.join(NAMES)}" if n_of_z is None else "one, for your n(z)"
        raise InputError(f"mag_limits: give magnitudes in m_B, such as 24: {wanted}.")
    return [replace(s, limit=limit) for s, limit in zip(searches, values.tolist(), strict=True)]


def _own_search(n_of_z: ArrayLike) -> Search:
    try:
        z, n = np.array(n_of_z, float, ndmin=2)
    except ValueError:
        raise InputError("redshifts: give a file, or the two arrays z and n(z).") from None
    if not (z[0] >= 0 and (np.diff(z) > 0).all() and NEAREST < z[-1] <= FURTHEST):
        raise InputError(f"redshifts: z must increase, and end between {NEAREST} and {FURTHEST:g}.")
    if not (np.isfinite(n).all() and n.min() >= 0):
        raise InputError("redshifts: n(z) must be finite, and not negative.")
    kept = np.unique(z.clip(NEAREST))
    return Search("survey", 1, kept.tolist(), np.interp(kept, z, n).tolist())


def selected_survey(
    size: int,
    seed: int,
    cosmology: Cosmology,
    nature: Nature,
    searches: Sequence[Search],
    modes: int,
) -> tuple[Survey, Mask]:
    """Raw fits, with no scatter in their errors and no cut, and which of them are outliers."""
    check_request(size, seed, modes)
    found = simulate_searches(size, seed, cosmology, nature, searches, (-np.inf, np.inf))
    seen, rng = found.observations, np.random.default_rng([seed, 1])
    columns = seen.z_cmb, seen.z_hel, seen.values, seen.errors, seen.surveys, seen.massive
    sample = simulated_sample(*columns, modes, rng)
    return Survey(sample, found.true_values, found.log_mass), found.outlier
