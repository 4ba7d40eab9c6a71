"""Statistics of weighted posterior samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Indices

ONE_SIGMA = (0.158655, 0.841345)
DETF_AREA = 6.17 * np.pi  # the 95% ellipse of a unit Gaussian, as the DETF draws it


def moments(samples: Array, weights: Array) -> tuple[Array, Array]:
    """The mean and covariance of samples with one row each."""
    mean = weights @ samples / weights.sum()
    centred = samples - mean
    return mean, (centred.T * weights) @ centred / weights.sum()


def quantiles(values: Array, weights: Array, levels: Sequence[float] | Array) -> Array:
    """Weighted quantiles along the first axis."""
    return np.quantile(values, levels, axis=0, weights=weights, method="inverted_cdf")


def effective_size(weights: Array) -> float:
    """How many equal-weight samples the weights are worth, if the rows are independent."""
    return float(weights.sum() ** 2 / (weights @ weights))


def thin(weights: Array, size: int) -> tuple[Indices, Array]:
    """At most `size` rows, evenly spaced in cumulative weight, and their new weights."""
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    total = np.cumsum(weights)
    picks = np.searchsorted(total, (np.arange(size) + 0.5) * total[-1] / size)
    rows, counts = np.unique(picks, return_counts=True)
    return rows, counts.astype(float)


def gelman_rubin(chains: Sequence[tuple[Array, Array]]) -> float:
    """R - 1 along the worst direction, for chains of (samples, weights).

    This is the variance of the chains' means over the mean of their variances (Brooks & Gelman
    1998). A single chain is cut in four. A chain stuck in some direction gives infinity.
    """
    if len(chains) == 1:
        chains = list(zip(*(np.array_split(part, 4) for part in chains[0]), strict=True))
    means, covariances = zip(*(moments(*chain) for chain in chains), strict=True)
    offsets = means - np.average(means, axis=0, weights=[weights.sum() for _, weights in chains])
    try:
        within = np.linalg.cholesky(np.mean(covariances, axis=0))
    except np.linalg.LinAlgError:
        return np.inf
    return float(np.linalg.norm(np.linalg.solve(within, offsets.T), 2) ** 2 / (len(chains) - 1))


def figure_of_merit(covariance: Array) -> float:
    """The DETF figure of merit: one over the area of the 95% ellipse of (w, wa)."""
    return float(1 / (DETF_AREA * np.sqrt(np.linalg.det(covariance))))


@dataclass(frozen=True)
class Pivot:
    """The best-measured combination w_p = w + lever * wa, which is uncorrelated with wa."""

    w: float
    std: float
    lever: float
    z: float | None = None  # where w(z) = w_p, if the model is known and there is such a z


def pivot(mean: Array, covariance: Array) -> Pivot:
    """The pivot, from the mean and covariance of (w, wa)."""
    lever = -covariance[0, 1] / covariance[1, 1]
    variance = covariance[0, 0] + lever * covariance[0, 1]
    return Pivot(float(mean[0] + lever * mean[1]), float(np.sqrt(variance)), float(lever))
