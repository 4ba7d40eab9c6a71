"""A mixture of Gaussians, fitted to weighted points, to propose from (Cappé et al. 2008)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...arrays import Array
from ...inference.statistics import effective_size, moments, thin

MOST_COMPONENTS = 12


@dataclass(frozen=True, eq=False)
class Mixture:
    shares: Array  # (components,)
    means: Array  # (components, parameters)
    roots: Array  # lower-triangular square roots of the covariances

    def widened(self) -> Self:
        """A little wider, and with heavy tails, so that no importance weight can be huge."""
        return type(self)(
            np.r_[0.85 * self.shares, 0.15 * self.shares],
            np.r_[self.means, self.means],
            np.r_[1.08 * self.roots, (1 + 2 / self.means.shape[1] ** 0.5) * self.roots],
        )

    def _parts(self, points: Array) -> tuple[Array, Array]:
        """Each component's whitened points and its log density, over the points' first axes."""
        size = points.shape[1]
        roots = self.roots[:, :size, :size]
        white = np.linalg.inv(roots) @ (points.T - self.means[:, :size, None])
        scale = np.log(self.shares) - np.log(np.einsum("kii->ki", roots)).sum(axis=1)
        return white, scale[:, None] - 0.5 * np.einsum("kin,kin->kn", white, white)

    def density(self, points: Array) -> Array:
        """Up to a factor that all mixtures of this dimension share."""
        blocks = np.array_split(points, len(points) // 2000 + 1)  # to stay in the cache
        return np.concatenate([np.exp(self._parts(block)[1]).sum(axis=0) for block in blocks])

    def draw(self, rows: int, groups: int, shared: int, rng: np.random.Generator) -> Array:
        """(rows, groups, parameters), where a group's rows share the first `shared` parameters."""
        chosen = rng.choice(len(self.shares), groups, p=self.shares)
        white = rng.standard_normal((groups, self.means.shape[1], 1))
        common = (self.means[chosen] + (self.roots[chosen] @ white)[..., 0])[:, :shared]
        given, logs = self._parts(common)
        chosen = (logs + rng.gumbel(size=(rows, *logs.shape))).argmax(axis=1)
        white = rng.standard_normal((rows, groups, self.means.shape[1], 1))
        white[:, :, :shared, 0] = given[chosen, :, np.arange(groups)]
        points = self.means[chosen] + (self.roots[chosen] @ white)[..., 0]
        points[:, :, :shared] = common
        return points


def fit_mixture(points: Array, weights: Array, rng: np.random.Generator) -> Mixture:
    """Expectation-maximisation, with as many components as the weights can support."""
    rows, weights = thin(weights, 4000)
    points, size = points[rows], points.shape[1]
    weights = weights * effective_size(weights) / weights.sum()
    count = int(np.clip(weights.sum() // (8 * size), 1, MOST_COMPONENTS))
    overall = moments(points, weights)[1] + 1e-6 * np.eye(size)
    starts = rng.choice(len(points), count, replace=False, p=weights / weights.sum())
    roots = np.tile(np.linalg.cholesky(overall / 2), (count, 1, 1))
    mixture = Mixture(np.full(count, 1 / count), points[starts], roots)
    for _ in range(20):
        logs = mixture._parts(points)[1]
        claims = np.exp(logs - logs.max(axis=0)) + 1e-12
        claims *= weights / claims.sum(axis=0)
        means, covariances = map(np.array, zip(*(moments(points, c) for c in claims), strict=True))
        held = claims.sum(axis=1)[:, None, None]
        pooled = (held * covariances).sum(axis=0) / held.sum() + 1e-3 * overall
        covariances = (held * covariances + 2 * size * pooled) / (held + 2 * size)  # none collapses
        mixture = Mixture(held.ravel() / held.sum(), means, np.linalg.cholesky(covariances))
    return mixture
