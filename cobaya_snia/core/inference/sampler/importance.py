"""Importance sampling from a fitted mixture, which Markov walkers check for what it misses.

Draws from a proposal q have weights w = P / q, and the evidence is their mean. A large effective
size does not show that q covers P: where q is far too thin, nothing is drawn at all. Walkers
follow P whatever q is, so the share of them at which w is huge is the share of P that is missed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ..priors import Priors
from ..statistics import effective_size, moments
from .mixture import Mixture, fit_mixture
from .walkers import Walkers

# From points, and whether rough values will do, to a table of the columns that were asked for
Evaluate = Callable[[Array, bool], Array]
LEADING = ["minuslogpost", "minuslogprior__0"]  # the first columns of such a table

MOST_ROUNDS = 12
MOST_DRAWS = 300  # for each effective sample
MISSED = 0.002  # the share of the posterior that may be out of the proposal's reach
_HUGE = 0.005  # of all the weight: a single draw that would carry more is out of reach


@dataclass(frozen=True, eq=False)
class Samples:
    table: Array  # (n, columns)
    weights: Array  # with a mean of about 1
    log_evidence: float
    log_evidence_error: float


class Target:
    """A posterior as a density in y."""

    def __init__(self, priors: Priors, evaluate: Evaluate, has_rough: bool) -> None:
        self.priors, self._evaluate, self.has_rough = priors, evaluate, has_rough
        self.size = len(priors.names)
        self.tell: Callable[[str], None] = lambda stage: None  # hears how far the work has got

    def log_prior(self, y: Array) -> Array:
        return -0.5 * (np.vecdot(y, y) + self.size * np.log(2 * np.pi))

    def __call__(self, y: Array, rough: bool = False) -> tuple[Array, Array]:
        """ln of the density, and the table."""
        table = self._evaluate(self.priors.from_normal(y), rough)
        return self.log_prior(y) + np.nan_to_num(table[:, 1], posinf=0) - table[:, 0], table


def explore(target: Target, count: int, rng: np.random.Generator) -> Walkers:
    """Walkers that follow the rough posterior, from the whole prior."""

    def densities(y: Array) -> Array:
        return np.array([target.log_prior(y), target(y, rough=True)[0]])

    points, logs = np.empty((0, target.size)), np.empty((2, 0))
    for tries in range(1, 201):
        fresh = rng.standard_normal((count, target.size))
        found = densities(fresh)
        allowed = np.isfinite(found[1])
        points, logs = np.vstack([points, fresh[allowed]]), np.hstack([logs, found[:, allowed]])
        if len(points) >= count / (1 + tries / 20):
            return Walkers(points, logs).cool(densities, count, rng, target.tell)
    raise InputError(
        f"Only {len(points)} of {tries * count:,} points from the prior have any likelihood. "
        "Narrow the priors to where the model is defined."
    )


def walkers_for(size: int, ess: int) -> int:
    return int(max(np.clip(ess / 12, 300, 800), 4 * size**2))


def sample(target: Target, ess: int, rng: np.random.Generator) -> Samples:
    """At least `ess` effective samples that cover the posterior, or an error with the cause."""

    def exact(y: Array) -> Array:
        return np.tile(target(y)[0], (2, 1))

    def corrected(y: Array) -> Array:
        return np.array([target(y, rough=True)[0], target(y)[0]])

    count = walkers_for(target.size, ess)
    walkers = explore(target, count, rng)
    if target.has_rough:
        logs = np.array([walkers.logs[1], target(walkers.points)[0]])
        walkers = Walkers(walkers.points, logs).cool(corrected, count, rng, target.tell)
    walkers = Walkers(walkers.points, walkers.logs[[1, 1]], 1.0)

    seen, efficiency = [(walkers.points, np.full(count, 0.6))], 0.0
    for number in range(MOST_ROUNDS):
        target.tell(f"Fitting and checking proposal {number + 1}")
        points, weights = map(np.concatenate, zip(*seen[-6:], strict=True))
        attempt = _Attempt(target, fit_mixture(points, weights, rng, 8 * (number + 1), 7).widened())
        attempt.draw(3 * count * (1 + number // 2), rng)
        last, efficiency = efficiency, attempt.efficiency
        is_final = efficiency > 0.6 or efficiency < 1.25 * last or number >= MOST_ROUNDS - 2
        # The less Gaussian the posterior, the further the walkers may have to go.
        for _ in range(min(int(3 / efficiency**2), 25) * (1 + is_final)):
            walkers = attempt.visit(walkers.move(exact, attempt.proposal, rng))
        if is_final and attempt.missed(ess / efficiency) <= MISSED:
            while (short := ess - attempt.efficiency * len(attempt.logs)) > 0:
                if attempt.efficiency * MOST_DRAWS < 1:
                    break
                target.tell(f"Drawing, with {short:,.0f} effective samples to go")
                attempt.draw(int(min(1.02 * short / attempt.efficiency + 20, ess / 2)), rng)
            if short <= 0 and attempt.missed() <= MISSED:
                return attempt.samples()
        seen += attempt.seen()
    raise InputError(_failure(attempt, walkers, target.priors.names, ess))


class _Attempt:
    """Draws from one proposal, and the weights that it would give where the walkers have been."""

    def __init__(self, target: Target, proposal: Mixture) -> None:
        self.target, self.proposal = target, proposal
        self.logs = np.empty(0)  # ln w
        self._draws: list[tuple[Array, Array]] = []
        self._visits: list[tuple[Array, Array]] = []

    def draw(self, count: int, rng: np.random.Generator) -> None:
        y = self.proposal.draw(count, rng)
        logs, table = self.target(y)
        self._draws.append((y, table))
        self.logs = np.append(self.logs, logs - self.proposal.log_density(y))
        relative = np.exp((self.logs - self.logs.max()).clip(-300))
        self.log_evidence = float(self.logs.max() + np.log(relative.mean()))
        self.weights = relative / relative.mean()
        self.efficiency = effective_size(relative) / len(relative)

    def visit(self, walkers: Walkers) -> Walkers:
        logs = walkers.logs[1] - self.proposal.log_density(walkers.points)
        self._visits.append((walkers.points, logs))
        return walkers

    def visited_weights(self) -> Array:
        logs = np.concatenate([logs for _, logs in self._visits]) - self.log_evidence
        return np.exp(logs.clip(max=50))

    def missed(self, draws: float = 0) -> float:
        """The share of the posterior that is out of reach of this many draws, or of those made."""
        limit = max(_HUGE * max(draws, len(self.logs)), 20 / self.efficiency)
        return float(np.mean(self.visited_weights() > limit))

    def seen(self) -> Sequence[tuple[Array, Array]]:
        """Points for the next proposal, with weights that add up to their effective number."""
        capped = self.weights.clip(max=len(self.weights) ** 0.5)  # Ionides (2008)
        draws = (
            np.vstack([y for y, _ in self._draws]),
            capped * effective_size(capped) / capped.sum(),
        )
        visits = np.vstack([y for y, _ in self._visits])
        return draws, (visits, 0.25 * self.visited_weights().clip(1, 100) ** 0.5)

    def samples(self) -> Samples:
        """Var(ln Z) = (<w²> - 1) / n. Draws can understate <w²>, which is also the walkers' <w>."""
        count, kept = len(self.logs), self.weights > 1e-8
        second = max(1 / self.efficiency, self.visited_weights().clip(max=_HUGE * count).mean())
        table = np.vstack([table for _, table in self._draws])
        error = np.sqrt(max(second - 1, 0) / count)
        return Samples(table[kept], self.weights[kept], self.log_evidence, float(error))


def _failure(attempt: _Attempt, walkers: Walkers, names: Sequence[str], ess: int) -> str:
    advice = "Narrow the priors, sample parameters that are less degenerate, or use `mcmc`."
    if attempt.efficiency * MOST_DRAWS < 1:
        return f"Only {attempt.efficiency:.1e} of the draws count towards ess: {ess}. {advice}"
    worst = np.argmax(walkers.logs[1] - attempt.proposal.log_density(walkers.points))
    mean, covariance = moments(walkers.points, np.ones(len(walkers.points)))
    column = int(np.argmax(np.abs(walkers.points[worst] - mean) / covariance.diagonal() ** 0.5))
    value = attempt.target.priors.from_normal(walkers.points[[worst]])[0, column]
    return (
        f"After {MOST_ROUNDS} rounds the samples still miss {attempt.missed():.1%} of the "
        f"posterior, as near {names[column]} = {value:.4g}, so they are not converged. {advice}"
    )
