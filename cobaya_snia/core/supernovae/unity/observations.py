"""What the population likelihood needs to know of each supernova."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from ...arrays import Array, Labels
from ...errors import InputError

MIN_SIZE = 10
STEP_MASS = 10.0  # log10 of solar masses


@dataclass(frozen=True, eq=False)
class Observations:
    """N raw light-curve fits. An optional column is None, or NaN in the rows that lack it."""

    z_cmb: Array
    z_hel: Array
    values: Array  # (N, 3): m_B, x1, c
    errors: Array  # (N, 3, 3): the fits' covariances, with no scatter added
    distance_variance: Array  # mag², from velocities and lensing, or of a calibrator's distance
    surveys: Labels
    massive: Array | None = None  # the chance that the host is above the step
    prob_ia: Array | None = None  # a classifier's chance that this is a Type Ia
    calibrator_mu: Array | None = None  # distance moduli known from Cepheids
    modes: Mapping[int, Array] = field(default_factory=dict)  # (N, K) each, as in Modes.shifts
    terms: Array | None = None  # (N, t): m_B gains terms @ amplitudes
    term_names: tuple[str, ...] = ()
    colour_range: tuple[float, float] = (-np.inf, np.inf)  # the cut that was made on c
    selection: bool = True  # False for a complete sample
    mag_limit: Array | None = None  # half are found where m_B + k0 + k1 c equals this
    mag_limit_width: Array | None = None
    k0: Array | None = None
    k1: Array | None = None
    names: Labels | None = None  # for messages
    label: str = "supernovae"  # names the data in messages

    def __len__(self) -> int:
        return len(self.z_cmb)

    def check(self) -> None:
        """Refuse what the model cannot describe, naming the first such supernova."""
        c, (lower, upper) = self.values[:, 2], self.colour_range
        numbers = np.column_stack([self.values, self.errors.reshape(-1, 9), self.distance_variance])
        flow = np.isnan(self.column("calibrator_mu"))
        chances = np.array([self.column("massive", 0.5), self.column("prob_ia", 1.0)])
        for valid, problem in (
            (np.isfinite(numbers).all(1), "a value or an error that is not finite"),
            ((self.z_cmb > 0) | ~flow, "a redshift that is not positive"),
            ((lower <= c) & (c <= upper), f"c outside the cut, from {lower:g} to {upper:g}"),
            (((chances >= 0) & (chances <= 1)).all(0), "a probability outside 0 to 1"),
            (self.column("mag_limit_width", 1.0) > 0, "a mag_limit_width that is not positive"),
        ):
            if not valid.all():
                raise InputError(f"{self.label}: {self.name(int(valid.argmin()))} has {problem}.")
        if len(np.unique(self.z_cmb[flow & (chances[1] >= 0.5)])) < MIN_SIZE:
            raise InputError(
                f"{self.label}: a population cannot be fitted to under {MIN_SIZE} likely Type Ia "
                "supernovae at different redshifts. Give `statistic: chi2` instead."
            )

    def name(self, row: int) -> str:
        return f"supernova {row + 1 if self.names is None else self.names[row]}"

    def column(self, name: str, default: Array | float = np.nan) -> Array:
        """An optional column, with `default` wherever it is unknown."""
        given = getattr(self, name)
        known = np.full(len(self), np.nan) if given is None else given
        return np.where(np.isnan(known), default, known)


def massive_chance(log_mass: Array, error: Array | float = 0.0) -> Array:
    """P(the true mass is above the step), for Gaussian errors in dex; a half if the mass is NaN."""
    excess = log_mass - STEP_MASS
    chance = np.where(error > 0, ndtr(excess / np.maximum(error, 1e-12)), excess > 0)
    return np.where(np.isnan(log_mass), 0.5, chance)
