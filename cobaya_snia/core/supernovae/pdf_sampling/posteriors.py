"""Each set's posterior, and the two ways to combine them: Eq. 14, and the mixture."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from ...arrays import Array, Indices
from ...inference.mean_likelihood import gaussian_kernel, histograms, quick_curves
from ...inference.peaks import peak_and_limits
from .pool import Batch, Pool, blocks, in_turn

STATISTICS = ("mean", "std", "like_peak", "like_lower", "like_upper")
NODES, REACH = 61, 3.2  # of a mean-likelihood curve; the reach is in σ
_KERNEL = gaussian_kernel(NODES, 5.1)


@dataclass(frozen=True, eq=False)
class Results:
    """What was found for each set."""

    names: Sequence[str]
    weights: Array  # P_i P_j P_k, adding up to 1
    ess: Array
    values: Array  # (sets, parameters, STATISTICS); a lost limit is where the samples end
    lost: Array  # (sets, parameters, 2): 1 where the lower or upper limit is lost

    def of(self, name: str, statistic: str) -> Array:
        return self.values[:, self.names.index(name), STATISTICS.index(statistic)]

    def combined(self) -> dict[str, dict[str, float | None]]:
        """Eq. 14 of each statistic. A limit is None if the sets that lose it hold most weight."""
        averages = np.tensordot(self.weights, self.values, 1).astype(object)
        averages[:, -2:][np.tensordot(self.weights, self.lost, 1) > 0.5] = None
        rows = (dict(zip(STATISTICS, row, strict=True)) for row in averages.tolist())
        return dict(zip(self.names, rows, strict=True))


@dataclass(frozen=True, eq=False)
class Posteriors:
    """A pool whose columns are named. The column `chi2` is -2 ln L of the other probes.

    `drawn` names the offsets that were integrated out but are wanted as parameters. They are
    drawn from their Gaussian for each set, and added to what their columns hold.
    """

    pool: Pool
    names: Sequence[str]
    drawn: Sequence[str] = ()
    seed: int = 0

    @cached_property
    def _noise(self) -> Array:
        shape = (len(self.drawn), self.pool.log_weight.size)
        return np.random.default_rng([self.seed, 1]).standard_normal(shape)

    @cached_property
    def _thresholds(self) -> Array:
        draws = np.random.default_rng([self.seed, 3]).random(self.pool.log_weight.size)
        return (self.pool.floor * draws).astype(np.float32)

    @cached_property
    def _common(self) -> Array:
        """The part of the supernovae's -2 ln L that no shift changes."""
        terms = self.pool.terms
        return (terms.base if self.drawn else terms.base + terms.fisher).ravel()

    def varies(self, name: str) -> bool:
        """Whether a column has a pdf: finite, and not constant."""
        (values,) = self._columns([name], np.flatnonzero(np.isfinite(self.pool.log_weight)))
        return bool(np.isfinite(values).all() and np.ptp(values) > 1e-10 * abs(values[0]))

    def _columns(self, names: Sequence[str], rows: Indices) -> Array:
        flat = self.pool.columns.reshape(len(self.names), -1)
        return np.array([flat[self.names.index(name)].take(rows) for name in names])

    def _pulls(self, index: int) -> Array:
        """(offsets, groups): how far a set's shifts move the best offsets, in their σ."""
        return self.pool.terms.pulls[self.pool.likelihood.sets.members[index]].sum(axis=0)

    def _offsets(self, rows: Indices, pulls: Array) -> Array:
        """The offsets that lie `pulls` from the unshifted sample's best, for these rows."""
        terms = self.pool.terms
        pulls = pulls + terms.pull.reshape(len(pulls), -1).take(rows, axis=1)
        return (terms.spread.take(rows % len(terms.fisher), axis=2) * pulls).sum(axis=1)

    def _samples(self, index: int, names: Sequence[str], weights: Array) -> tuple[Array, ...]:
        """One set's weighted samples: a row for each parameter, the weights, and -2 ln L."""
        groups, weights = weights.shape[1], weights.ravel()
        rows = np.flatnonzero(weights > self._thresholds)  # far fewer rows, and no bias
        values = self._columns([*names, "chi2"], rows)
        shifted = self.pool.likelihood.chi2(self.pool.terms, index).take(rows)
        chi2 = values[-1] + self._common.take(rows) + shifted
        if self.drawn:
            noise = self._noise.take(rows, axis=1)
            chi2 += np.square(noise).sum(axis=0)
            offsets = self._offsets(rows, noise + self._pulls(index).take(rows % groups, axis=1))
            values[[names.index(name) for name in self.drawn]] += offsets
        kept = weights.take(rows).astype(float).clip(self.pool.floor)
        return values[:-1], kept / kept.sum(), chi2

    def summarise(
        self, names: Sequence[str], batch: Batch = in_turn
    ) -> tuple[Results, dict[str, Array]]:
        """Each set's statistics of these parameters, and the mixture as the columns of a chain."""
        sets = self.pool.likelihood.sets
        tasks = [(names, block) for block in blocks(len(sets), most=100)]
        parts = batch(self._summarise, tasks, "Peaks and limits")
        *by_set, shares = zip(*parts, strict=True)
        values, lost, ess, evidence = map(np.concatenate, by_set)
        results = Results(list(names), sets.weights, ess, values, lost)
        return results, self._mixture(reduce(np.add, shares), evidence, batch)

    def _summarise(self, task: tuple[Sequence[str], Indices]) -> tuple[Any, ...]:
        names, block = task
        share, found = np.zeros(self.pool.log_weight.shape, np.float32), []
        for index in block:
            weights, evidence = self.pool.weights(index)
            share += float(self.pool.likelihood.sets.weights[index]) * weights
            size = self.pool.size(weights)
            found.append((*_binned(*self._samples(index, names, weights)), size, evidence))
        moments, ends, sums, ess, evidences = map(np.array, zip(*found, strict=True))
        unit = peak_and_limits(np.linspace(0, 1, NODES), quick_curves(sums.swapaxes(0, 1), _KERNEL))
        marks = ends[..., :1] + np.where(np.isnan(unit), [0, 0, 1], unit) * np.diff(ends)
        lost = np.isnan(unit[..., 1:]).astype(float)
        return np.concatenate([moments, marks], axis=2), lost, ess, evidences, share

    def _mixture(self, shares: Array, evidence: Array, batch: Batch) -> dict[str, Array]:
        """The posterior Σ P_s p_s, whose likelihood is Σ P_s L_s / Z_s for evidences Z_s.

        `chi2_sn` is -2 ln of the supernovae's part, with Z = 1 for the set of most weight.
        """
        sets = self.pool.likelihood.sets
        rng, weights = np.random.default_rng([self.seed, 2]), shares.sum(axis=0, dtype=float)
        groups = np.flatnonzero(weights > 1e-4 * weights.mean())
        # One row stands for each group, so that the rows are independent.
        rows = _choose(shares[:, groups], rng) * len(weights) + groups
        weights = weights[groups]
        scales = np.log(sets.weights) + evidence[sets.weights.argmax()] - evidence
        columns = dict(zip(self.names, self._columns(self.names, rows), strict=True))

        parts = np.array_split(rows, len(rows) * len(sets) // 400_000 + 1)
        found = batch(partial(self._mix, scales.astype(np.float32)), parts, "Mixture")
        log_sum, pulls = map(np.hstack, zip(*found, strict=True))
        if self.drawn:
            for name, offset in zip(self.drawn, self._offsets(rows, pulls), strict=True):
                columns[name] = columns[name] + offset
        chi2_sn = self._common.take(rows) - 2 * log_sum
        chi2 = columns["chi2"] + chi2_sn
        return columns | {"weight": weights / weights.mean(), "chi2": chi2, "chi2_sn": chi2_sn}

    def _mix(self, scales: Array, rows: Indices) -> tuple[Array, Array]:
        """ln Σ exp(scale) L over the sets, at offsets drawn from one set by its share."""
        chi2, moved = self.pool.likelihood.every_chi2(self.pool.terms, rows)
        logs, rng = scales[:, None] - 0.5 * chi2, np.random.default_rng([self.seed, 4, rows[0]])
        pulls = rng.standard_normal((len(self.drawn), len(rows)))
        if self.drawn:
            chosen = _choose(np.exp((logs - logs.max(axis=0)).clip(-40)), rng)
            pulls += moved[:, chosen, np.arange(len(rows))]
            logs -= 0.5 * np.square(moved - pulls[:, None].astype(np.float32)).sum(axis=0)
        top = logs.max(axis=0)
        return top + np.log(np.exp((logs - top).clip(-40)).sum(axis=0), dtype=float), pulls


def _choose(odds: Array, rng: np.random.Generator) -> Indices:
    """A row of each column, at random."""
    totals = odds.cumsum(axis=0)
    return (totals < rng.random(odds.shape[1]) * totals[-1]).sum(axis=0)


def _binned(values: Array, weights: Array, chi2: Array) -> tuple[Array, Array, Array]:
    """Each parameter's mean and σ, its grid's ends, and its `histograms` there."""
    mean = values @ weights
    values -= mean[:, None]
    std = np.sqrt(np.square(values) @ weights)
    low = np.maximum(-REACH * std, values.min(axis=1))
    high = np.minimum(REACH * std, values.max(axis=1))
    cells = (values - low[:, None]) * ((NODES - 1) / (high - low))[:, None] + 1.5
    cells = cells.clip(0, NODES + 1, out=cells).astype(np.intp)
    sums = histograms(cells, NODES + 2, weights, chi2)[..., 1:-1]
    return np.c_[mean, std], np.c_[mean + low, mean + high], sums
