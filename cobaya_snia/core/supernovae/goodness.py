"""Whether a sample's errors match its scatter. If not, every limit is too tight or too loose."""

import numpy as np
from scipy.special import chdtr, ndtr

from .likelihood import Kernel
from .sample import MAG

_FLOOR = 1e-3  # mag², for a sample whose errors are all in its matrix


def is_poor_fit(chi2: float, count: int) -> bool:
    """Whether χ² is too high for chance, and by enough to matter to the errors."""
    return count > 0 and chi2 > max(1.3 * count, count + 5 * (2 * count) ** 0.5)


def is_too_good(chi2: float, count: int) -> bool:
    """Whether χ² is 5σ too low for chance, and by enough to matter, as when errors count twice."""
    return bool(chi2 < count / 1.3 and chdtr(count, chi2) < ndtr(-5))


def rough_chi2(kernel: Kernel) -> tuple[float, int]:
    """χ² about a smooth Hubble diagram, without correlations, and its degrees of freedom."""
    sample, z = kernel.sample, kernel.redshifts
    smooth = np.vander(np.log1p(z), 4)[:, :-1]
    design = np.column_stack([sample.values[:, 1:], smooth, kernel.offset_columns])
    magnitudes = sample.values[:, MAG] - 5 * np.log10(z * (1 + sample.z_hel))
    fit, _, rank, _ = np.linalg.lstsq(design, magnitudes)
    for _ in range(4):  # Gauss-Newton, since the errors depend on α and β
        residuals, weights = magnitudes - design @ fit, np.append(1, -fit[:2])
        coupling = sample.errors @ weights
        variances = (coupling @ weights + _FLOOR)[:, None]
        slopes = design.copy()
        slopes[:, :2] -= coupling[:, 1:] * residuals[:, None] / variances
        fit += np.linalg.lstsq(slopes / variances**0.5, residuals / variances[:, 0] ** 0.5)[0]
    total = kernel.covariance.diagonal(np.outer(np.append(1, -fit[:2]), np.ones(len(z))))
    return float(np.sum((magnitudes - design @ fit) ** 2 / total.clip(1e-12))), len(z) - int(rank)
