"""The independent, normalised priors of the sampled parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtr

from ..arrays import Array


class Priors:
    """Each is a frozen SciPy distribution, or the (lower, upper) of a flat one."""

    def __init__(self, priors: Mapping[str, Any]) -> None:
        self.given, self.names = dict(priors), list(priors)
        limits = [each if isinstance(each, tuple) else each.support() for each in priors.values()]
        self.bounds = np.array(limits, float).reshape(-1, 2)
        self._shaped = {
            column: each
            for column, each in enumerate(priors.values())
            if not isinstance(each, tuple) and each.dist.name != "uniform"
        }
        is_flat = ~np.isin(np.arange(len(priors)), list(self._shaped))
        self._low, self._span = np.where(is_flat, [self.bounds[:, 0], np.ptp(self.bounds, 1)], 1)

    def log_pdf(self, points: Array) -> Array:
        """ln of the density at each row of an (n, d) array."""
        inside = ((points >= self.bounds[:, 0]) & (points <= self.bounds[:, 1])).all(axis=1)
        shaped = sum(prior.logpdf(points[:, column]) for column, prior in self._shaped.items())
        return np.where(inside, shaped - np.log(self._span).sum(), -np.inf)

    def from_normal(self, normal: Array) -> Array:
        """The points with the same quantiles as these (n, d) unit Gaussian deviates."""
        points = self._low + self._span * ndtr(normal)
        for column, prior in self._shaped.items():
            tail = ndtr(-np.abs(normal[:, column]))  # which keeps its digits on both sides
            points[:, column] = np.where(normal[:, column] < 0, prior.ppf(tail), prior.isf(tail))
        return points.clip(*self.bounds.T)

    def summaries(self) -> Array:
        """(d, 4): each one's median, half its central 68% interval, and its bounds."""
        lower, median, upper = self.from_normal(np.outer([-1, 0, 1], np.ones(len(self.names))))
        return np.column_stack([median, (upper - lower) / 2, self.bounds])
