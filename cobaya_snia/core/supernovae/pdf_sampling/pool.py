"""One pool of points, from which every set's posterior follows by importance weights.

The sets lie many σ apart, so the pool grows in rounds, each aimed at the sets whose effective
sample size is still short. Every point is weighted against all the rounds' proposals together
(Cornuet et al. 2012).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from ...arrays import Array, Indices
from ...errors import InputError
from ...inference.statistics import effective_size, moments
from .likelihood import SetLikelihood, Terms, join_groups
from .proposal import Mixture, fit_mixture

FEWEST_ROUNDS, MOST_ROUNDS = 3, 80
MOST_BYTES = 1.5e9  # of the pool, which is held twice while it grows
WATCHED = 120  # the sets that steer a round
BLOCK = 50  # groups, or sets, in one task

Batch = Callable[[Callable[[Any], Any], Sequence[Any], str], list[Any]]  # a map, and its title


@dataclass(frozen=True, eq=False)
class Points:
    """What a model makes of some points, one a row, apart from the supernova likelihood."""

    log_rest: Array  # the prior and the other probes; -inf where they rule a point out
    coefficients: Array
    moduli: Array  # with the offsets added, unless they are integrated out
    columns: Array  # whatever the caller wants kept


class Model(Protocol):
    shared: int  # the first so many parameters fix α and β

    def __call__(self, points: Array) -> Points: ...


@dataclass(frozen=True, eq=False)
class Pool:
    """Points as (rows, groups). Groups are independent, and their rows share α and β."""

    likelihood: SetLikelihood
    terms: Terms
    columns: Array  # (columns, rows, groups)
    log_weight: Array  # of the unshifted sample
    floor: float  # a set's weights below this may be rounded at random, to 0 or to the floor

    @cached_property
    def _logs(self) -> Array:
        return (self.log_weight - self.log_weight.max()).clip(-1e30).astype(np.float32)

    def weights(self, index: int, level: int = 0) -> tuple[Array, float]:
        """A set's weights, which add up to 1, and its log evidence up to a common constant.

        The `level` largest weights are made equal.
        """
        logs = self._logs - 0.5 * self.likelihood.chi2(self.terms, index)
        if level:
            logs = logs.clip(max=np.partition(logs.ravel(), -level)[-level])
        logs -= (top := logs.max())
        weights = np.exp(logs.clip(-30, out=logs), out=logs)  # denormal numbers are slow
        weights /= (total := weights.sum())
        return weights, float(top + np.log(total))

    def sizes(self, indices: Indices) -> Array:
        return np.array([self.size(self.weights(each)[0]) for each in indices])

    def size(self, weights: Array) -> float:
        """A lower bound on the effective sample size: a whole group counts as one draw."""
        return 1 / (1 / effective_size(weights.sum(axis=0)) + self.floor)


def in_turn(function: Callable[[Any], Any], tasks: Sequence[Any], _: str) -> list[Any]:
    return [function(task) for task in tasks]


def blocks(count: int, most: int = 1000) -> list[Indices]:
    """The same tasks whatever the number of workers, so that results are the same too."""
    return np.array_split(np.arange(count), min(-(-count // BLOCK), most))


def grow_pool(
    likelihood: SetLikelihood,
    model: Model,
    start: Array,
    ess: int,
    rng: np.random.Generator,
    *,
    exact: bool = False,
    batch: Batch = in_turn,
) -> Pool:
    """Sample until each set has `ess` effective samples. `start` is roughly one set's posterior."""
    centre, covariance = moments(start, np.ones(len(start)))
    root = np.linalg.cholesky(covariance)
    quick = not exact and _tabulate(likelihood, model(start[:: len(start) // 100 + 1]))
    rows = 6 if quick else 24  # an exact Gram matrix is dear, so more points share it
    evaluate = partial(_evaluate, likelihood, model, model(start[-1:]))

    count = len(likelihood.sets)
    odds = likelihood.sets.weights**-2.0  # the sets of least weight lie furthest out
    watched = rng.choice(count, min(count, WATCHED), replace=False, p=odds / odds.sum())
    candidates, aim = np.linalg.solve(root, (start - centre).T).T, np.ones(len(start))
    proposals: list[tuple[int, Mixture]] = []
    white, density = np.empty((rows, 0, len(centre))), np.empty((rows, 0))
    kept: list[tuple[Terms, Array, Array]] = []
    groups = least = max(ess // 4, 100)
    for number in range(1, MOST_ROUNDS + 1):
        proposal = fit_mixture(candidates, aim, rng).widened()
        fresh = proposal.draw(rows, groups, model.shared, rng)
        if quick:  # the table follows the sets
            _tabulate(likelihood, model(centre + fresh[0, :100] @ root.T))
        proposals.append((groups, proposal))
        density = np.hstack([density + _density(proposals[-1:], white), _density(proposals, fresh)])
        white = np.concatenate([white, fresh], axis=1)
        tasks = [centre + fresh[:, block] @ root.T for block in blocks(groups)]
        kept += batch(evaluate, tasks, f"Sampling, round {number}")
        kept = [_join(kept)]
        terms, columns, log_rest = kept[0]
        log_weight = log_rest - (terms.base + terms.fisher) / 2 - np.log(density)
        pool = Pool(likelihood, terms, columns, log_weight, 0.1 / ess)

        sizes = pool.sizes(watched)
        if sizes.min() >= ess and number >= FEWEST_ROUNDS:
            every = np.concatenate(batch(pool.sizes, blocks(count), "Checking every set"))
            if every.min() >= ess:
                return pool
            watched = np.argsort(every)[:WATCHED]
            sizes = every[watched]
        if sum(part.nbytes for part in [*vars(terms).values(), columns, white]) > MOST_BYTES:
            break
        candidates, aim = white.reshape(-1, len(centre)), _aim(pool, watched, sizes, ess)
        found = sizes.min() > 8  # until then, small rounds walk out towards the furthest sets
        needed = found * white.shape[1] * (ess / sizes.min() - 1)
        groups = int(max(least, min(needed / 4, white.shape[1] / 2)))
    raise InputError(
        f"After {log_weight.size:,} points, one set has only {sizes.min():.0f} of the {ess} "
        "effective samples asked for. Lower ess or n, or fix parameters that no probe constrains."
    )


def _tabulate(likelihood: SetLikelihood, typical: Points) -> bool:
    rows = np.flatnonzero(np.isfinite(typical.log_rest))
    return len(rows) > 10 and likelihood.tabulate(
        typical.coefficients[rows], typical.moduli[rows].mean(axis=0)
    )


def _density(proposals: list[tuple[int, Mixture]], white: Array) -> Array:
    flat = white.reshape(-1, white.shape[2])
    total = sum(groups * proposal.density(flat) for groups, proposal in proposals)
    return np.reshape(total, white.shape[:2])


def _aim(pool: Pool, watched: Indices, sizes: Array, ess: int) -> Array:
    """The posteriors of the sets that are short, and most of all those that are furthest short."""
    goal = 1.15 * max(ess, sizes.min())
    aim = np.zeros(pool.log_weight.size)
    for index, size in zip(watched[sizes < goal], sizes[sizes < goal], strict=True):
        # The few best points of a distant set would say nothing of its shape.
        weights = pool.weights(index, level=50 if size < 50 else 0)[0]
        aim += (goal - size) / (size + 0.2 * goal) * weights.ravel()
    return aim


def _evaluate(
    likelihood: SetLikelihood, model: Model, spare: Points, block: Array
) -> tuple[Terms, Array, Array]:
    """Rows that are ruled out borrow another's values, to keep the arrays whole."""
    parts = []
    for group in block.transpose(1, 0, 2):
        points = model(group)
        allowed = np.isfinite(points.log_rest)
        donor, row = (points, allowed.argmax()) if allowed.any() else (spare, 0)
        moduli = np.where(allowed[:, None], points.moduli, donor.moduli[row])
        parts.append((likelihood.terms(donor.coefficients[row], moduli), points))
    return _join([(t, p.columns.T[..., None], p.log_rest[:, None]) for t, p in parts])


def _join(parts: list[tuple[Terms, Array, Array]]) -> tuple[Terms, Array, Array]:
    terms, columns, log_rest = zip(*parts, strict=True)
    return Terms.join(terms), join_groups(columns), join_groups(log_rest)
