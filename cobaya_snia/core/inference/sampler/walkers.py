"""Walkers that cool from the prior to the posterior (Del Moral, Doucet & Jasra 2006).

They follow start^(1-t) x end^t as t rises from 0 to 1. Each rise reweights and resamples them, and
Metropolis moves then spread the copies apart.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...arrays import Array
from ..statistics import effective_size
from .mixture import Mixture, fit_mixture, log_sum

# From (n, d) points to (2, n): ln of the density at the start of the cooling, and at its end
Densities = Callable[[Array], Array]
KEPT = 0.5  # the share of the walkers' effective number that survives a rise
MOVED = 0.7  # the share that must then move
_MOST_MOVES = 12  # at one temperature


@dataclass(frozen=True, eq=False)
class Walkers:
    points: Array  # (n, d)
    logs: Array  # (2, n), from their `Densities`
    t: float = 0.0

    def move(self, densities: Densities, guide: Mixture, rng: np.random.Generator) -> Self:
        """One Metropolis-Hastings step of each: a fresh draw from `guide`, or a local step.

        A local step has the shape of a component that is chosen by its claim on the walker, so it
        follows a curved ridge, and can leave the region that the guide covers.
        """
        (count, size), parts = self.points.shape, guide.parts(self.points)
        is_local, here = np.less(rng.random(count), 0.5), log_sum(parts)
        odds = np.where(is_local, np.exp(np.maximum(parts - here, -50)), guide.shares[:, None])
        chosen = (odds.cumsum(axis=0)[:-1] < rng.random(count)).sum(axis=0)
        lengths = np.where(is_local, 2.4 / size**0.5 * rng.uniform(0.25, 1, count), 1)
        origins = np.where(is_local[:, None], self.points, guide.means[chosen])
        trials = origins + lengths[:, None] * guide.steps(chosen, rng)

        logs, moved = densities(trials), guide.parts(trials)
        back = here - log_sum(moved) + is_local * (moved - parts)[chosen, np.arange(count)]
        gain = [1 - self.t, self.t] @ (logs - self.logs).clip(-1e300)
        taken = gain + back > -rng.standard_exponential(count)
        points = np.where(taken[:, None], trials, self.points)
        return replace(self, points=points, logs=np.where(taken, logs, self.logs))

    def cool(
        self,
        densities: Densities,
        count: int,
        rng: np.random.Generator,
        tell: Callable[[str], None],
    ) -> Self:
        """`count` walkers at t = 1."""
        while self.t < 1:
            tell(f"Cooling towards the posterior, at t = {self.t:.1e} of 1")
            rise, weights = _rise(self.logs[1] - self.logs[0], 1 - self.t)
            guide = fit_mixture(self.points, weights, rng).widened()
            marks = (np.arange(count) + rng.random()) / count * weights.sum()
            rows = np.searchsorted(weights.cumsum(), marks)
            t = 1.0 if rise == 1 - self.t else self.t + rise
            self = resampled = replace(self, points=self.points[rows], logs=self.logs[:, rows], t=t)
            for _ in range(_MOST_MOVES):
                if (self.points[:, 0] != resampled.points[:, 0]).mean() > MOVED * (t < 1):
                    break
                self = self.move(densities, guide, rng)
        return self


def _rise(gaps: Array, most: float) -> tuple[float, Array]:
    """The largest rise in t, up to `most`, that keeps enough walkers; and their weights."""
    gaps, wanted = gaps - gaps.max(), KEPT * np.isfinite(gaps).sum()
    low, high, rise = np.log(most) - 60, np.log(most), most
    for _ in range(14):
        weights = np.exp(np.maximum(rise * gaps, -700)) * np.isfinite(gaps)
        if effective_size(weights + 1e-100) < wanted:
            high = np.log(rise)
        elif rise == most:
            break
        else:
            low = np.log(rise)
        used, rise = rise, np.exp((low + high) / 2)
    return (most if rise == most else used), weights
