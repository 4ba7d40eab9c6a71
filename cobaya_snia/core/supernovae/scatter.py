"""The magnitude scatter that raw light-curve fits lack (Betoule et al. 2014, section 5.5)."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array

MASS_STEP = -0.07  # mag; Betoule et al. (2014), table 10


@dataclass(frozen=True)
class Scatter:
    """Intrinsic and lensing scatter in magnitudes, and peculiar velocities as a redshift."""

    intrinsic: float = 0.1
    lensing: float = 0.055  # per unit redshift
    pecz: float = 0.001  # 300 km/s

    def variance(self, z: Array, z_error: Array | float = 0.0, pecz: Array | None = None) -> Array:
        """What to add to the variance of m_B at CMB-frame `z`. `pecz` gives each its own."""
        slope = 5 / np.log(10) * (1 + z) / (z * (1 + z / 2))  # dμ/dz in an empty universe
        redshift = z_error**2 + (self.pecz if pecz is None else pecz) ** 2
        return self.intrinsic**2 + (self.lensing * z) ** 2 + slope**2 * redshift


def host_variance(massive: Array) -> Array:
    """p (1 - p) Δ² in mag², for hosts that have a chance p of being above a step of Δ."""
    return massive * (1 - massive) * MASS_STEP**2
