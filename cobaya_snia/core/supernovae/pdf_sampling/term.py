"""The supernova term for many sets at once.

A set's residual is that of the unshifted sample plus a few of its shifts, so

    -2 ln L = base + Σ cross[shift] + Σ pairs[shift, shift],

and one Gram matrix gives these parts for all sets. Points come in groups that share α and β, and
so share the covariance.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Array, Indices
from ...inference.posterior import Columns, Sky
from ..term import SupernovaTerm
from ..tuning.patch import build_patch
from .points import Sets

RADII = (12, 8, 5)  # in σ of α and β, which the sets move


class Parts(NamedTuple):
    """What makes up any set's likelihood. The last axis runs over groups of rows.

    Offsets that were integrated out are best at `spread @ (pull + Σ pulls[shift])` from those
    given, and their covariance is `spread @ spread.T`.
    """

    base: Array  # (rows, groups), without the Fisher term
    cross: Array  # (shifts, rows, groups)
    pairs: Array  # (pairs, groups)
    fisher: Array  # (groups,): ln det(F / 2π)
    pull: Array  # (offsets, rows, groups)
    pulls: Array  # (shifts, offsets, groups)
    spread: Array  # (offsets, offsets, groups)


class SetTerm:
    """`integrate` marginalises the offsets, whether or not `term` is given them."""

    def __init__(self, term: SupernovaTerm, sets: Sets, integrate: bool) -> None:
        self.term, self.sets, self.patch = term, sets, None
        self._free = len(term.kernel.offset_names) * integrate
        self._shifts = np.ascontiguousarray(sets.shifts.transpose(1, 0, 2))
        left, right = (sets.members[:, k] for k in np.triu_indices(sets.members.shape[1]))
        codes, places = np.unique(left * len(sets.shifts) + right, return_inverse=True)
        self._pairs = np.divmod(codes, len(sets.shifts))
        parts = np.hstack([sets.members, len(sets.shifts) + places.reshape(left.shape)])
        starts = np.arange(0, parts.size + 1, parts.shape[1])
        self.sums = csr_array((np.ones(parts.size, np.float32), parts.ravel(), starts))
        self._own_pairs = places.reshape(left.shape)

        if not term.exact and (centre := term.centre) and centre.axes.shape[1] <= 2:
            model = centre.model.shifted(self._columns, sets.members.shape[1])
            given = len(term.names) - len(term.coefficient_names)
            self.patch = build_patch(replace(centre, model=model), given, RADII)
            self._units = np.eye(len(model.gram))[
                model.linear.stop - self._free : model.linear.stop
            ]

    def __call__(self, columns: Columns, sky: Sky, groups: Indices) -> Parts:
        """The parts at the points of a batch that `groups` lists, as (groups, rows)."""
        gram, logdet = self._grams(np.array(self.term.inputs(columns, sky)), sky, groups)
        own, shifts = np.arange(size := groups.shape[1]), size + self._free
        root = np.linalg.cholesky(gram[:, size:shifts, size:shifts])
        spread = np.linalg.inv(root).mT
        pulls = spread.mT @ gram[:, size:shifts]
        gram -= pulls.mT @ pulls
        left, right = self._pairs
        parts = (
            self.term.kernel.value(gram[:, own, own, None, None], logdet).total,
            2 * gram[:, :size, shifts:].T.astype(np.float32),
            ((2 - (left == right)) * gram[:, shifts + left, shifts + right]).T.astype(np.float32),
            np.log(np.linalg.diagonal(root) ** 2 / (2 * np.pi)).sum(axis=1),
            pulls[..., :size].transpose(1, 2, 0),
            pulls[..., shifts:].T.astype(np.float32),
            spread.transpose(1, 2, 0),
        )
        return Parts._make(map(np.ascontiguousarray, parts))

    def _grams(self, inputs: Array, sky: Sky, groups: Indices) -> tuple[Array, Array]:
        """For each group, that of its residuals, the integrated offsets and the shifts."""
        kernel, size = self.term.kernel, groups.shape[1] + self._free + len(self.sets.shifts)
        if self.patch:
            at_nodes = sky.angular(self.term.series.nodes)
            is_safe, grams, logdets = self.patch.grams(at_nodes, inputs, groups, self._units)
        else:
            is_safe, logdets = np.zeros(len(groups), bool), np.empty(len(groups))
            grams = np.empty((len(groups), size, size))
        coefficients, amplitudes = np.vsplit(inputs, [len(kernel.names)])
        for group in np.flatnonzero(~is_safe):
            rows, at = groups[group], coefficients[:, groups[group, 0]]
            moduli = kernel.moduli(sky.take(rows).angular(kernel.redshifts).T)
            given = kernel.linear_columns[:, : len(amplitudes)] @ amplitudes[:, rows]
            residuals = kernel.residuals(kernel.weights(at), moduli).T - given
            columns = [residuals, kernel.offset_columns[:, : self._free], self._columns(at)]
            grams[group], logdets[group] = kernel.gram(at, np.hstack(columns))
        return grams, logdets

    def _columns(self, coefficients: Array) -> Array:
        """(N, shifts): what each shift adds to the standardised magnitudes."""
        return (self._shifts @ self.term.kernel.weights(coefficients).T[:, :, None])[:, :, 0]

    def chi2(self, parts: Parts, index: int) -> Array:
        """-2 ln L of one set at the best offsets, less `parts.base`."""
        pairs = parts.pairs[self._own_pairs[index]].sum(axis=0)
        return sum((parts.cross[member] for member in self.sets.members[index]), pairs)
