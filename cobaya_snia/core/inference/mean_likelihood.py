"""The mean likelihood: the average of L over the samples that share a parameter's value.

It is defined by Lewis & Bridle (2002). Plain kernel smoothing drags the curve towards where the
samples are dense, so a prior would shift its peak. Here the simplest polynomial that describes
ln L is fitted first, and only the ratio of L to that fit is smoothed. A Gaussian likelihood then
comes out unbiased, whatever its prior and wherever an edge cuts it.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.polynomial import Polynomial
from numpy.polynomial.legendre import legvander
from scipy.ndimage import gaussian_filter

from ..arrays import Array
from .statistics import effective_size, quantiles

Bounds = tuple[float, float]
UNBOUNDED = (-np.inf, np.inf)
BLOCKS = 16  # stretches of the chain that are taken as independent
SUPPORT = 3  # effective samples within a kernel, below which a 2-D surface is left blank


@dataclass(frozen=True)
class Peak:
    """A curve's maximum, and where it falls to exp(-1/2) of that; None if it ends first."""

    position: float
    lower: float | None
    upper: float | None


def peak_and_limits(x: Array, height: Array) -> Peak:
    """The peak of a curve on an even grid, and the outermost points at exp(-1/2) of it."""
    top = int(np.argmax(height))
    position, summit = x[top], height[top]
    if 0 < top < len(x) - 1:
        slope = (height[top + 1] - height[top - 1]) / 2
        step = slope / (2 * height[top] - height[top - 1] - height[top + 1])
        position, summit = position + step * (x[1] - x[0]), summit + step * slope / 2
    level = summit * np.exp(-0.5)
    first, last = np.flatnonzero(height >= level)[[0, -1]]

    def crossing(outside: int, inside: int) -> float | None:
        pair = [outside, inside]
        return float(np.interp(level, height[pair], x[pair])) if 0 <= outside < len(x) else None

    return Peak(float(position), crossing(first - 1, first), crossing(last + 1, last))


@dataclass(frozen=True, eq=False)
class Curve:
    """A 1-D mean likelihood, scaled to a maximum of 1, over the range that the samples cover."""

    x: Array
    height: Array
    peak: Peak | None  # None if the curve still rises where the samples run out
    peak_error: float


@dataclass(frozen=True, eq=False)
class _Axis:
    nodes: Array
    bandwidth: float  # in nodes


def _axis(values: Array, weights: Array, bounds: Bounds, size: int, margin: float = 0) -> _Axis:
    """A grid over the well-sampled range and `margin` σ more, or to a bound if it is that near."""
    count = effective_size(weights)
    tail = np.clip(5 / count, 2e-4, 0.01)
    marks = quantiles(values, weights, [tail, *np.linspace(0.1, 0.9, 9), 1 - tail])
    # The narrowest 40% gives σ for a Gaussian, and the width of one mode if there are several.
    scale = max(np.min(marks[4:] - marks[:-4]) / 1.049, (marks[-1] - marks[0]) / 50)
    ends = marks[[0, -1]] + np.array([-margin, margin]) * scale
    low, high = np.where((ends - bounds) * [1, -1] < 0.3 * scale, bounds, ends)
    nodes = np.linspace(low, high, size)
    return _Axis(nodes, 1.15 * scale * count ** (-1 / 9) / (nodes[1] - nodes[0]))


def _histograms(
    points: list[Array], weights: Array, chi2: Array, axes: list[_Axis], halves: int
) -> list[Array]:
    """The sums of w, w ln L and w L in each cell: first of all samples, then of random halves."""
    shape = [len(axis.nodes) for axis in axes]
    unit = np.array([(p - a.nodes[0]) / np.ptp(a.nodes) for p, a in zip(points, axes, strict=True)])
    inside = np.all((unit >= 0) & (unit <= 1), axis=0)
    block = (BLOCKS * np.cumsum(weights) / weights.sum()).astype(int).clip(max=BLOCKS - 1)
    nodes = np.rint(unit[:, inside].T * np.subtract(shape, 1)).astype(int).T
    cells = np.ravel_multi_index((block[inside], *nodes), (BLOCKS, *shape))
    weights, loglike = weights[inside], (chi2[inside].min() - chi2[inside]) / 2
    kept = np.random.default_rng(0).permuted(np.tile([0, 1], (halves, BLOCKS // 2)), axis=1)
    choices = np.vstack([np.ones(BLOCKS), kept])
    return [
        choices @ np.bincount(cells, amount, BLOCKS * np.prod(shape)).reshape(BLOCKS, -1)
        for amount in (weights, weights * loglike, weights * np.exp(loglike))
    ]


def _polynomial(counts: Array, log_sums: Array, shape: list[int], degree: int) -> Array:
    """The least-squares polynomial through ln L in each row of cells."""
    bases = [legvander(np.linspace(-1, 1, size), degree).T for size in shape]
    orders = np.indices([degree + 1] * len(shape)).sum(axis=0).ravel()
    terms = reduce(np.kron, bases)[orders <= degree]
    inverse = np.linalg.pinv((terms * counts[:, None]) @ terms.T, hermitian=True)
    return np.einsum("rij,rj->ri", inverse, log_sums @ terms.T) @ terms


def _estimate(
    points: list[Array], weights: Array, chi2: Array, axes: list[_Axis], halves: int, top: int
) -> tuple[Array, Array]:
    """The mean likelihood on the grid, of all samples and of each half; and the samples near."""
    shape = [len(axis.nodes) for axis in axes]
    counts, log_sums, sums = _histograms(points, weights, chi2, axes, halves)
    flexible = _polynomial(counts, log_sums, shape, top)
    noise = flexible[1:].var(axis=0, ddof=1) @ counts[0]
    for degree in range(2, top + 1):
        log_fit = _polynomial(counts[:1], log_sums[:1], shape, degree)
        if (log_fit[0] - flexible[0]) ** 2 @ counts[0] <= 1.6 * noise:
            break
    fit = np.exp(_polynomial(counts, log_sums, shape, degree).clip(-100, 0)).reshape(-1, *shape)
    widths = [axis.bandwidth * (2 / degree) ** 0.15 for axis in axes]  # high degree, fine detail

    def smooth(cells: Array) -> Array:
        return gaussian_filter(cells.reshape(-1, *shape), [0, *widths], mode="constant") + 1e-100

    sums, density = sums.reshape(fit.shape), smooth(counts)
    for _ in range(2):  # the second pass corrects the smoothing of the first (Jones et al. 1995)
        fit = fit * smooth(sums / fit) / density
    nearby = density * np.prod(2 * np.sqrt(np.pi) * np.array(widths)) * effective_size(weights)
    return fit, nearby


def mean_likelihood(
    values: Array, weights: Array, chi2: Array, bounds: Bounds = UNBOUNDED
) -> Curve:
    """The mean likelihood of one parameter, from samples in chain order and their -2 ln L.

    The peak's Monte Carlo error is its scatter between random halves of the chain.
    """
    axis = _axis(values, weights, bounds, 301)
    heights, nearby = _estimate([values], weights / weights.sum(), chi2, [axis], halves=32, top=10)
    heights[nearby < 0.1] = 0  # a gap between modes
    peak, *others = (peak_and_limits(axis.nodes, height) for height in heights)
    error = float(np.std([other.position for other in others], ddof=1))
    ran_out = peak.position in axis.nodes[[0, -1]] and peak.position not in bounds
    return Curve(axis.nodes, heights[0] / heights[0].max(), None if ran_out else peak, error)


def mean_likelihood_surface(
    x: Array, y: Array, weights: Array, chi2: Array, x_bounds: Bounds = UNBOUNDED
) -> tuple[Array, Array, Array]:
    """The mean likelihood of two parameters, as X, Y and height; NaN where samples are few.

    The grid follows the ridge and width of y against x, to resolve a thin, curved degeneracy.
    """
    ridge = Polynomial.fit(x, y, 3, w=np.sqrt(weights))
    offsets = y - ridge(x)
    spread = np.log(abs(offsets) + 0.1 * offsets.std())
    log_width = Polynomial.fit(x, spread, 2, w=np.sqrt(weights))
    across = offsets / np.exp(log_width(x))
    axes = [_axis(x, weights, x_bounds, 60, 0.5), _axis(across, weights, UNBOUNDED, 60, 0.5)]
    heights, nearby = _estimate([x, across], weights / weights.sum(), chi2, axes, halves=4, top=5)
    height = np.where(nearby[0] > SUPPORT, heights[0], np.nan)
    summit = heights[0][nearby[0] > 0.05 * nearby[0].max()].max()  # not that of a stray sample
    grid_x, grid_across = np.meshgrid(axes[0].nodes, axes[1].nodes, indexing="ij")
    return grid_x, ridge(grid_x) + grid_across * np.exp(log_width(grid_x)), height / summit
