"""A change of variables that straightens a thin, curved ridge, such as the CMB leaves.

With the parameters in order from the widest to the narrowest,

    r_k = y_k - p_k(y_1, ..., y_(k-1)),

for least-squares polynomials p_k. The Jacobian is 1, so a density is the same in r as in y. The
polynomials are in the priors' quantiles Φ(y), in which a ridge stays smooth up to a prior's edge.
"""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtr

from ...arrays import Array
from ...supernovae.tuning.polynomial import leading_monomials
from ..statistics import effective_size, moments, thin

_MOST_TERMS = 70  # besides the linear ones
_REACH = 5.0  # σ; a polynomial is held at its value there


class Bend:
    """Fitted to weighted (n, d) points. Each polynomial has as many terms as the points justify."""

    def __init__(self, points: Array, weights: Array) -> None:
        rows, weights = thin(weights, 4000)
        count, size = min(effective_size(weights), len(rows)), points.shape[1]
        self._order = np.argsort(-moments(ndtr(points[rows]), weights)[1].diagonal())
        y = points[rows].T[self._order]
        self._mean, covariance = moments(ndtr(y).T, weights)
        root = np.linalg.cholesky(covariance + np.diag(1e-10 * covariance.diagonal() + 1e-30))
        self._whitening = np.linalg.inv(root)

        # A term of a Taylor series is about as large as the product of its variables' widths.
        sizes = 0.5 * np.sqrt(root.diagonal() / root[0, 0]).clip(max=1)
        curved = leading_monomials(sizes, size + int(min(_MOST_TERMS, count / 8)))
        curved = curved[:, np.count_nonzero(curved, axis=0) > 1]
        linear = np.eye(len(curved), 1, dtype=np.intp) * np.arange(size + 1)
        self._monomials = np.hstack([linear, curved])
        self._last = self._monomials.max(axis=0)  # the last variable of each, counting from 1

        design = np.vstack([self._terms(y), y - y.mean(axis=1, keepdims=True)])
        gram = (design * weights / weights.sum()) @ design.T
        self._coefficients = np.zeros((size, len(self._last)))
        for k in range(1, size):
            used = np.append(np.flatnonzero(self._last <= k), len(self._last) + k)
            block = gram[np.ix_(used, used)]
            factor = np.linalg.cholesky(block + np.diag(1e-9 * block.diagonal() + 1e-30))
            # What each leading few leave unexplained, against a price for each term
            left = np.cumsum(factor[-1, ::-1] ** 2)[::-1][k + 1 :]
            kept = np.argmin(np.log(left) + 5 * np.arange(len(left)) / count)
            if left[kept] < 0.9 * left[0]:
                head = slice(k + 1 + kept)
                fit = solve_triangular(factor[head, head].T, factor[-1, head], check_finite=False)
                self._coefficients[k, used[head]] = fit
        needed = self._coefficients.any(axis=0)
        self._coefficients, self._last = self._coefficients[:, needed], self._last[needed]
        self._monomials = self._monomials[:, needed]

    def _terms(self, y: Array) -> Array:
        """(terms, n), from (d, n) values in order."""
        white = (self._whitening @ (ndtr(y).T - self._mean).T).clip(-_REACH, _REACH)
        return np.vstack([np.ones(y.shape[1]), white])[self._monomials].prod(axis=0)

    def straighten(self, points: Array) -> Array:
        y = points.T[self._order]
        return (y - self._coefficients @ self._terms(y) if self._last.size else y).T

    def restore(self, straight: Array) -> Array:
        y, points = straight.T.copy(), np.empty_like(straight)
        centred, white = np.zeros_like(y), np.ones((len(y) + 1, len(straight)))
        terms = np.ones((len(self._last), len(straight)))
        for k in range(len(y) if self._last.size else 0):
            y[k] += self._coefficients[k] @ terms
            centred[k] = ndtr(y[k]) - self._mean[k]
            white[k + 1] = (self._whitening[k] @ centred).clip(-_REACH, _REACH)
            ready = self._last == k + 1
            terms[ready] = white[self._monomials[:, ready]].prod(axis=0)
        points[:, self._order] = y.T
        return points
