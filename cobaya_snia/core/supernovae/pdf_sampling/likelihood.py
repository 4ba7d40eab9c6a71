"""The supernova likelihood of many sets at once.

A set's residual is that of the unshifted sample plus a few of its shifts, so

    -2 ln L = base + Σ cross[shift] + Σ pairs[shift, shift],

and one Gram matrix gives these terms for all sets. Points come in groups that share α and β,
and so share the covariance. With up to two free coefficients the Gram matrix is interpolated,
wherever a bound on the error allows.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from math import comb
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from ...arrays import Array, Indices
from ...errors import InputError
from ..likelihood import Kernel
from ..tuning.linear_model import Series
from ..tuning.patch import SAFETY, TOLERANCE
from ..tuning.polynomial import Polynomial, leading_monomials
from ..tuning.region import Region
from .points import Sets

DEGREES = (8, 11, 14, 17)
RADII = (8.0, 3.5, 3.5, 3.0, 3.0)  # in σ, of each table in turn; later ones follow wider proposals
SMOOTH = 2e-7  # mag; distance moduli that their series misses by more take the exact path


def join_groups(parts: Sequence[Array]) -> Array:
    """Join along the last axis, which ends up contiguous whatever the layout of the parts."""
    shape = (*parts[0].shape[:-1], sum(part.shape[-1] for part in parts))
    return np.concatenate(parts, axis=-1, out=np.empty(shape, parts[0].dtype))


@dataclass(frozen=True, eq=False)
class Terms:
    """What makes up any set's likelihood. The last axis runs over groups of rows.

    Offsets that were integrated out are best at `spread @ (pull + Σ pulls[shift])`, and their
    covariance is `spread @ spread.T`.
    """

    base: Array  # (rows, groups), without the Fisher term
    cross: Array  # (shifts, rows, groups)
    pairs: Array  # (pairs, groups)
    fisher: Array  # (groups,): ln det(F / 2π)
    pull: Array  # (offsets, rows, groups)
    pulls: Array  # (shifts, offsets, groups)
    spread: Array  # (offsets, offsets, groups)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*(join_groups(column) for column in columns))


class _Products(NamedTuple):
    """The useful entries of the Gram matrix of some leading columns and then the shifts."""

    leading: Array  # (leading, leading + shifts)
    pairs: Array
    pulls: Array  # (offsets, leading + shifts)
    spread: Array
    logs: Array  # the statistic's ln det C, and ln det(F / 2π)

    def flat(self) -> Array:
        return np.concatenate([part.ravel() for part in self])

    def shaped(self, flat: Array) -> "_Products":
        parts, start = [], 0
        for part in self:
            parts.append(flat[start : start + part.size].reshape(part.shape))
            start += part.size
        return _Products(*parts)


class SetLikelihood:
    """`integrate` marginalises the offsets; otherwise each point gives its own."""

    def __init__(self, kernel: Kernel, sets: Sets, integrate: bool) -> None:
        self.kernel, self.sets = kernel, sets
        self._offsets = kernel.offset_columns[:, : None if integrate else 0]
        self._shifts = np.ascontiguousarray(sets.shifts.transpose(1, 0, 2))
        left, right = (sets.members[:, k] for k in np.triu_indices(sets.members.shape[1]))
        codes, places = np.unique(left * len(sets.shifts) + right, return_inverse=True)
        self._left, self._right = np.divmod(codes, len(sets.shifts))
        self.pairs: Indices = places.reshape(left.shape)  # of each set, as rows of `Terms.pairs`
        parts = np.hstack([sets.members, len(sets.shifts) + self.pairs])
        starts = np.arange(0, parts.size + 1, parts.shape[1])
        self._sums = csr_array((np.ones(parts.size, np.float32), parts.ravel(), starts))
        self._member_sums = self._sums[:, : len(sets.shifts)]
        self._tables: list[_Table] = []
        self._radii = list(RADII)

    def tabulate(self, coefficients: Array, moduli: Array) -> bool:
        """Interpolate around typical coefficients (one a row) and moduli; False if none can be.

        A table is added only if those made so far miss many of these points.
        """
        free = np.ptp(coefficients, axis=0) > 0
        missed = np.mean([self._lookup(each, moduli[None]) is None for each in coefficients])
        if free.sum() <= 2 and missed > 0.1 and self._radii:
            root = np.linalg.cholesky(np.atleast_2d(np.cov(coefficients.T))[np.ix_(free, free)])
            centre = np.where(free, coefficients.mean(axis=0), coefficients[0])
            region = Region(centre, self._radii.pop(0) * np.eye(len(free))[:, free] @ root)
            with suppress(InputError):  # the covariance fails somewhere in the region
                self._tables.append(_Table(self, region, moduli))
        return bool(self._tables)

    def _lookup(self, coefficients: Array, moduli: Array) -> tuple[_Products, Array] | None:
        return next(
            filter(None, (each.lookup(coefficients, moduli) for each in self._tables)), None
        )

    def terms(self, coefficients: Array, moduli: Array) -> Terms:
        """One group. Each row of `moduli` includes its offsets, unless those are integrated."""
        found = self._lookup(coefficients, moduli)
        if found is None:
            level = (residuals := self.residuals(coefficients, moduli)).mean(axis=0)
            found = self.products(coefficients, residuals, level), np.eye(len(moduli))
        products, rows = found
        own, cross = np.hsplit(rows @ products.leading, [rows.shape[1]])
        pull, pulls = np.hsplit(products.pulls, [rows.shape[1]])
        parts = (
            (own * rows).sum(axis=1) + products.logs[0],
            2 * cross.T.astype(np.float32),
            products.pairs.astype(np.float32),
            products.logs[1],
            pull @ rows.T,
            pulls.T.astype(np.float32),
            products.spread.copy(),
        )
        return Terms(*(np.asarray(part)[..., None] for part in parts))

    def residuals(self, coefficients: Array, moduli: Array) -> Array:
        """The unshifted sample's, one column for each row of `moduli`."""
        weights = self.kernel.weights(coefficients)
        return (np.einsum("in,ni->n", weights, self.kernel.sample.values) - moduli).T

    def products(self, coefficients: Array, leading: Array, level: Array) -> _Products:
        """Exact. Integrated offsets absorb a `level` of each leading column, which keeps digits."""
        kernel, count, size = self.kernel, self._offsets.shape[1], leading.shape[1]
        shifts = (self._shifts @ kernel.weights(coefficients).T[:, :, None])[:, :, 0]
        columns = np.hstack([self._offsets, leading - level * (count > 0), shifts])
        gram, logdet = kernel.gram(coefficients, columns)
        root = np.linalg.cholesky(gram[:count, :count]).astype(float)
        spread: Array = lapack.dtrtri(root, lower=True)[0].T if count else root
        pulls = spread.T @ gram[:count, count:]
        gram = gram[count:, count:] - pulls.T @ pulls
        pulls[:, :size] += np.outer(root.sum(axis=0), level)
        fisher = np.log(root.diagonal() ** 2 / (2 * np.pi)).sum()
        return _Products(
            gram[:size],
            gram[size + self._left, size + self._right] * (2 - (self._left == self._right)),
            pulls,
            spread,
            np.array([0 if kernel.statistic == "chi2" else logdet, fisher]),
        )

    def chi2(self, terms: Terms, index: int) -> Array:
        """-2 ln L of one set at the best offsets, less `terms.base`."""
        first, *others = self.sets.members[index]
        total = terms.cross[first] + terms.pairs[self.pairs[index]].sum(axis=0)
        for member in others:
            total += terms.cross[member]
        return total

    def every_chi2(self, terms: Terms, rows: Indices) -> tuple[Array, Array]:
        """`chi2` as (sets, rows) for a few rows of the flattened terms, and the sets' pulls."""
        row, group = np.divmod(rows, len(terms.fisher))
        parts = np.vstack([terms.cross[:, row, group], terms.pairs[:, group]])
        pulls = [self._member_sums @ each for each in terms.pulls[..., group].swapaxes(0, 1)]
        return self._sums @ parts, np.array(pulls)


class _Table:
    """The products as polynomials in α and β, with a series for changes of the moduli."""

    def __init__(self, likelihood: SetLikelihood, region: Region, anchor: Array) -> None:
        kernel = likelihood.kernel
        self._region, self._anchor = region, anchor
        self._to_region = np.linalg.pinv(region.axes)
        steps = kernel.offset_columns[:, 1:]  # given offsets are part of the moduli
        self._basis = np.hstack([Series(kernel.redshifts).basis, steps])
        self._to_series = np.linalg.pinv(self._basis, rcond=1e-8).T
        level = np.zeros(1 + self._basis.shape[1])
        level[0] = likelihood.residuals(region.centre, anchor).mean()

        points, rng = np.empty((0, region.dimension + 1)), np.random.default_rng(0)
        exact: list[_Products] = []
        for degree in DEGREES:
            terms = comb(degree + region.dimension, degree)
            fresh = region.draw(2 * terms + 20 * region.dimension - len(points), 0.7, rng)
            for at in region.coefficients(fresh):
                leading = np.c_[likelihood.residuals(at, anchor), -self._basis]
                exact.append(likelihood.products(at, leading, level))
            points, values = np.vstack([points, fresh]), np.array([each.flat() for each in exact])
            monomials = leading_monomials([0.5] * region.dimension, terms)
            self._polynomial = Polynomial(monomials, points[: 2 * terms], values[: 2 * terms])
            misses = np.abs([self._polynomial(point) for point in points] - values).max(axis=0)
            self._form = exact[0]
            self._bound = _bound(self._form.shaped(SAFETY * misses), likelihood)
            if self._bound[0, 0] < TOLERANCE / 4:
                break

    def lookup(self, coefficients: Array, moduli: Array) -> tuple[_Products, Array] | None:
        """The products and each row's mix of the leading columns; None if they might be wrong."""
        point = self._to_region @ (coefficients - self._region.centre)
        if point @ point > 1:
            return None
        rows = np.ones((len(moduli), len(self._bound)))
        rows[:, 1:] = (change := moduli - self._anchor) @ self._to_series
        missed, sizes = np.abs(change - rows[:, 1:] @ self._basis.T).max(), np.abs(rows)
        error = (sizes @ self._bound * sizes).sum(axis=1).max()
        if not (missed < SMOOTH and error < TOLERANCE):
            return None
        return self._form.shaped(self._polynomial(np.r_[1, point])), rows


def _bound(errors: _Products, likelihood: SetLikelihood) -> Array:
    """B such that no set's -2 ln L is out by over |u| B |u|, for a mix u that starts with 1."""
    bound, cross = np.hsplit(errors.leading, [len(errors.leading)])
    bound[0] += 2 * cross[:, likelihood.sets.members].sum(axis=2).max(axis=1)
    bound[0, 0] += errors.pairs[likelihood.pairs].sum(axis=1).max() + errors.logs.sum()
    return bound
