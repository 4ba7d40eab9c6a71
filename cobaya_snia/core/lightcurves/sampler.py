"""Metropolis-Hastings with independent proposals (Tierney 1994), evaluated in batches.

A proposal takes t0 and c from a tempered map of the whole posterior, which covers every peak,
and then x0 and x0 x1 from their Gaussian at that t0 and c. None depends on the chain's state, so
all their likelihoods are a few matrix products, and about nine in ten are accepted.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from ..arrays import Array, Indices, Mask
from ..inference.statistics import gelman_rubin
from .colour import TERMS, colour_terms, peak_magnitude, polynomial_products
from .likelihood import MAX_X1, Quadratic, Surface
from .minimum import BestFit

CHAINS = 4
MAX_RMINUS1 = 0.01
MAX_EFFORT = 40  # steps for each effective sample that is asked for

_BURN_IN = 20
_DEPTH = 30.0  # of χ² above the minimum; the posterior beyond holds under 1e-6
_TEMPERING = 0.95  # makes the proposal's tails heavier than the posterior's


@dataclass(frozen=True, eq=False)
class Chains:
    """Samples after burn-in. A rejected step repeats its predecessor."""

    samples: Array  # (parameter, chain, step): t0, x0, x1, c and m_B
    chi2: Array  # (chain, step)
    rminus1: float
    ess: float  # the smallest effective sample size of the five


def sample_posterior(fit: BestFit, scan: Surface, ess: int, rng: np.random.Generator) -> Chains:
    """Run until R - 1 < 0.01 and every parameter has `ess` effective samples, or give up."""
    proposal = _Proposal(fit, scan)
    draws = np.empty((7, CHAINS, 0))
    longest = MAX_EFFORT * max(ess, 1000) // CHAINS
    length = int(1.35 * ess / CHAINS) + 2 * _BURN_IN
    while True:
        more = proposal.draw(CHAINS * (length - draws.shape[2]), rng)
        thresholds = np.log(1 - rng.random(more.shape[1]))
        draws = np.dstack([draws, np.vstack([more, thresholds]).reshape(7, CHAINS, -1)])
        states = [
            chain[:5].take(_walk(*chain[5:])[_BURN_IN:], axis=1) for chain in draws.swapaxes(0, 1)
        ]
        t0, x0, x1, c, chi2 = np.stack(states, axis=1)
        mb = peak_magnitude(fit.likelihood.model.salt.peak_flux, x0, x1, c)
        samples = np.array([t0, x0, x1, c, mb])
        rminus1 = gelman_rubin([(state[:4].T, np.ones(state.shape[1])) for state in states])
        chains = Chains(samples, chi2, float(rminus1), autocorrelated_size(samples))
        if (chains.ess >= ess and chains.rminus1 < MAX_RMINUS1) or length >= longest:
            return chains
        shortfall = max(ess / chains.ess, min(chains.rminus1 / MAX_RMINUS1, 3))
        length = min(int(1.1 * shortfall * length), longest)


class _Proposal:
    """Cells in (t0, c) that resolve the best fit and span everything that the scan allows."""

    def __init__(self, fit: BestFit, scan: Surface):
        allowed = scan.chi2 < fit.chi2 + _DEPTH
        t0 = _refine(scan.t0, allowed.max(axis=1), fit.nodes(0, 35))
        c = _refine(scan.c, allowed.max(axis=0), fit.nodes(3, 35))
        self.surface = surface = fit.likelihood.surface(t0, c)
        self.polynomials = _across_cells(surface, fit.likelihood.data)
        # Proposals of x1 stay about as narrow as its prior, where the data say nothing of it.
        self.least_precision = (MAX_X1 * max(fit.parameters[1], fit.errors[1])) ** -2

        root00, _, root11 = self._roots(surface.quadratic)
        volume = 1 / (root00 * root11 * np.maximum(surface.x0, 1 / root00))
        height = np.exp(-0.5 * _TEMPERING * (surface.chi2 - surface.chi2.min()))
        height *= volume
        density = height[1:, 1:] + height[1:, :-1] + height[:-1, 1:] + height[:-1, :-1]
        mass = (density * np.outer(np.diff(t0), np.diff(c))).ravel()
        self.density, self.mass = density.ravel(), mass / mass.sum()

    def _roots(self, quadratic: Quadratic) -> tuple[Array, Array, Array]:
        """The Cholesky factor of the precision of x0 and x0 x1."""
        root00 = np.sqrt(quadratic.norm(0))
        root10 = quadratic.m01 / root00
        return (
            root00,
            root10,
            np.sqrt(np.maximum(quadratic.m11 - root10**2, 0) + self.least_precision),
        )

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """(6, count): t0, x0, x1, c, χ², and ln of the posterior over the proposal."""
        grid = self.surface
        cell = np.repeat(np.arange(len(self.mass)), rng.multinomial(count, self.mass))
        row, column = np.divmod(cell, len(grid.c) - 1)
        along, across = rng.random((2, count))
        t0 = grid.t0[row] + along * np.diff(grid.t0)[row]
        c = grid.c[column] + across * np.diff(grid.c)[column]

        quadratic = self._quadratic(row, along, c)
        root00, root10, root11 = self._roots(quadratic)
        x1 = quadratic.best_x1()
        x0 = quadratic.best_x0(x1)
        noise = rng.standard_normal((2, count))
        product = x0 * x1 + noise[1] / root11
        x0 += (noise[0] - root10 * noise[1] / root11) / root00
        allowed = np.abs(product) < MAX_X1 * x0
        x0 = np.where(allowed, x0, 1.0)  # never accepted, but kept finite
        x1 = np.where(allowed, product / x0, 0)

        chi2 = quadratic.chi2(x0, x1)
        proposed = np.log(self.density[cell] * root00 * root11 * x0) - 0.5 * (noise**2).sum(axis=0)
        log_weight = np.where(allowed, -0.5 * chi2 - proposed, -np.inf)
        return np.array([t0, x0, x1, c, chi2, log_weight]).take(rng.permutation(count), axis=1)

    def _quadratic(self, row: Indices, along: Array, c: Array) -> Quadratic:
        """χ² for draws sorted by cell of t0, across which the model is taken as linear."""
        terms, values = colour_terms(c, 2 * TERMS - 1), np.empty((15, len(c)))
        cuts = np.flatnonzero(np.diff(row)) + 1
        for start, stop in pairwise([0, *cuts.tolist(), len(c)]):
            values[:, start:stop] = self.polynomials[row[start]] @ terms[:, start:stop]
        constant, linear, square = values.reshape(3, 5, -1)
        return Quadratic(self.surface.quadratic.dd, *constant + along * (linear + along * square))


def _across_cells(surface: Surface, data: Array) -> Array:
    """(cell, 3 x 5, 2 TERMS - 1): a `Quadratic`'s fields as polynomials in c and the place u.

    Between two nodes of t0 a template is (1 - u) A + u B, so each field is quadratic in u.
    """
    basis, upper = surface.basis, (slice(None), [0, 0, 1], [0, 1, 1])
    mixed = polynomial_products(basis[:-1], basis[1:])
    squares, mixed = surface.squares[upper], (mixed + mixed.swapaxes(1, 2))[upper]
    overlaps = (data @ basis).reshape(-1, 2, TERMS)
    fields = np.zeros((len(mixed), 3, 5, 2 * TERMS - 1))
    fields[:, 0, :2, :TERMS], fields[:, 1, :2, :TERMS] = overlaps[:-1], np.diff(overlaps, axis=0)
    fields[:, 0, 2:], fields[:, 1, 2:] = squares[:-1], mixed - 2 * squares[:-1]
    fields[:, 2, 2:] = squares[:-1] + squares[1:] - mixed
    return fields.reshape(len(mixed), 15, -1)


def _refine(coarse: Array, allowed: Mask, local: Array) -> Array:
    """Nodes that join the `local` ones to a finer grid over the allowed coarse ones."""
    inside = np.flatnonzero(allowed | (coarse == coarse[np.abs(coarse - local.mean()).argmin()]))
    low, high = coarse[max(inside[0] - 1, 0)], coarse[min(inside[-1] + 1, len(coarse) - 1)]
    step = min((high - low) / 24, np.diff(coarse).max() / 3)
    wide = np.linspace(low, high, round((high - low) / step) + 1)
    if np.diff(local).max() < step:
        wide = wide[(wide < local[0]) | (wide > local[-1])]
        return np.union1d(wide, local)
    return np.union1d(wide, local[(local < low) | (local > high)])


def _walk(log_weights: Array, log_thresholds: Array) -> Indices:
    """Which proposal the chain holds at each step, starting from the first that is allowed."""
    step, bars = int(np.argmax(log_weights > -np.inf)), log_weights - log_thresholds
    states = np.arange(len(bars)).clip(step)  # as if every proposal were accepted
    for state in np.flatnonzero(bars[1:] <= log_weights[:-1]).tolist():  # would reject the next
        if state >= step:
            step = state + 1
            while step < len(bars) and bars[step] <= log_weights[state]:
                states[step], step = state, step + 1
    return states


def autocorrelated_size(samples: Array) -> float:
    """How many independent samples (parameter, chain, step) is worth, in its worst parameter.

    It is their number over 1 + 2 Σ ρ(lag), summed up to the first negative autocorrelation.
    """
    _, chains, steps = samples.shape
    centred = samples - samples.mean(axis=(1, 2), keepdims=True)
    size = next_fast_len(2 * steps, real=True)
    spectrum = rfft(centred, size)
    covariance = irfft((spectrum.real**2 + spectrum.imag**2).sum(axis=1), size)[:, :steps]
    correlation = covariance / np.maximum(covariance[:, :1], 1e-300)
    positive = np.logical_and.accumulate(correlation > 0, axis=1)
    time = 2 * (correlation * positive).sum(axis=1) - 1
    return float(chains * steps / time.max()) if time.min() > 0 else 1.0
