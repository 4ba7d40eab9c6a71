"""One supernova's observed fluxes, and the filters that they were taken through."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..arrays import Array, Indices, Mask

ZERO_POINT = 25.0  # a flux of 1 is this magnitude in its band's system


@dataclass(frozen=True, eq=False)
class Band:
    """A filter in a magnitude system: a spectrum f_λ on `wave` has the flux `response @ f_λ`."""

    name: str
    wave: Array  # Å, observer frame
    response: Array
    extinction: Array  # magnitudes of Milky Way dust per unit E(B-V)
    transmission: Array  # (2, n): wavelengths, edges included, and the curve on that fine grid
    mean_wave: float
    zero_point_error: float = 0.0  # relative, and shared by all of a supernova's points
    snfit: bool = False  # one of snfit's own filters, whose bands and points are chosen its way
    standard_slope: float = 0.0  # d ln(flux of the system's star) / dÅ, as the filter moves
    label: str = ""  # SURVEY:BAND, as its file has them


@dataclass(frozen=True, eq=False)
class Photometry:
    """N fluxes of one supernova, in any order. What is not known about it is NaN."""

    name: str
    time: Array  # days
    flux: Array
    noise: Array  # (N,) variances, or the (N, N) covariance
    band: Indices  # into `bands`
    bands: tuple[Band, ...]
    z_hel: float
    mwebv: float
    z_cmb: float = np.nan  # corrected for `vpec`
    host_mass: float = np.nan  # log10 of the stellar mass in suns
    peak_guess: float = np.nan
    survey: str = ""
    z_err: float = np.nan
    vpec: float = np.nan  # km/s, away from us
    vpec_err: float = np.nan
    host_mass_err: float = np.nan
    mwebv_err: float = 0.0

    def __len__(self) -> int:
        return len(self.time)

    @property
    def variance(self) -> Array:
        """(N,): each flux's measurement variance."""
        return self.noise if self.noise.ndim == 1 else self.noise.diagonal()

    @property
    def covariance(self) -> Array:
        """(N, N): the measurement covariance."""
        return np.diag(self.noise) if self.noise.ndim == 1 else self.noise

    def phase(self, t0: float) -> Array:
        """Rest-frame days since `t0`."""
        return (self.time - t0) / (1 + self.z_hel)

    def take(self, rows: Mask) -> Self:
        """The curve with only these points."""
        noise = self.noise[rows] if self.noise.ndim == 1 else self.noise[rows][:, rows]
        return replace(
            self, time=self.time[rows], flux=self.flux[rows], noise=noise, band=self.band[rows]
        )
