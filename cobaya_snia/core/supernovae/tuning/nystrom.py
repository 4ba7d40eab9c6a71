"""Dense systematics at low rank, for α and β that evolve.

A polynomial in many coefficients is too coarse for χ², so the per-supernova errors stay exact,
and the systematics S become S V (VᵀS V)⁻¹ VᵀS. V spans the largest modes of S and the solutions
C⁻¹r met in the region, which leaves an error of second order in χ². The smooth part of ln det C
that this misses is fitted.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import comb
from typing import cast

import numpy as np
from scipy.linalg import block_diag

from ...arrays import Array
from ..covariance import DenseCovariance, Gram, low_rank_gram
from .linear_model import LinearModel
from .polynomial import Polynomial, leading_monomials
from .region import Region, Surrogate

LARGEST_MODES = 16
RANKS = (24, 32, 40, 48, 56, 64, 80, 96, 128)


@dataclass(frozen=True, eq=False)
class LowRank:
    """C at one rank. Its methods take `inputs`, a 1 and then the coefficients."""

    columns: Array  # of the linear model, one a row
    variances: Polynomial  # of the inputs
    mixing: Array  # takes the inputs to the few combinations that S depends on
    projections: Polynomial  # VᵀS and then VᵀS V, of those combinations
    rank: int

    def gram(self, inputs: Array, variances: Array, rows: Array) -> Gram:
        projections = self.projections(self.mixing.dot(inputs))
        split = self.rank * len(variances)
        stacked = np.concatenate([projections[:split], rows.dot(self.columns).ravel()])
        core = projections[split:].reshape(self.rank, self.rank)
        return low_rank_gram(variances, stacked.reshape(-1, len(variances)), core)


@dataclass(frozen=True, eq=False)
class Nystrom:
    low_rank: LowRank
    to_inputs: Array  # from a point of the region
    features: Array  # takes the inputs and ln(variances) to the variables of `missing`
    missing: Polynomial

    def __call__(self, point: Array, rows: Array) -> Gram:
        if point.ndim > 1:
            return tuple(map(np.array, zip(*map(self, point, rows), strict=True)))  # type: ignore
        inputs = self.to_inputs.dot(point)
        variances = self.low_rank.variances(inputs)
        gram, logdet = self.low_rank.gram(inputs, variances, rows)
        features = self.features.dot(np.concatenate([inputs, np.log(variances)]))
        return gram, float(logdet + self.missing(features))


def nystroms(model: LinearModel, region: Region, rng: np.random.Generator) -> Iterator[Surrogate]:
    """Approximations of rising rank, all from one set of exact solutions."""
    kernel, covariance = model.kernel, cast(DenseCovariance, model.kernel.covariance)
    points = region.coefficients(region.draw(60 * region.dimension, 0.7, rng))
    inputs = np.insert(points, 0, 1, axis=1)
    solutions, logdets = [], []
    for point in points:
        residuals = model.typical_residuals(point)
        logdets.append(kernel.gram(point, residuals[:, :1])[1])
        solutions.append(covariance.solve(kernel.weights(point), residuals))
    directions = _directions(covariance, kernel.weights(region.centre), np.hstack(solutions))

    # The variances and S are both exactly quadratic in the coefficients.
    identity = np.eye(inputs.shape[1])
    variances = _quadratic(lambda at: covariance.variances(kernel.weights(at)), identity)
    dependence = covariance.dependence(kernel.evolution.basis(kernel.redshifts))
    mixing = np.vstack([identity[0], dependence @ identity[1:]])

    def projections(at: Array, basis: Array) -> Array:
        shifts = basis.T @ covariance.systematics(kernel.weights(at))
        return np.append(shifts, shifts @ basis)

    at_points = np.array([variances(each) for each in inputs])
    features, sizes = _features(inputs, mixing, np.log(at_points))
    monomials = leading_monomials(0.3 * sizes, len(points) // 2)
    variables = np.hstack([inputs, np.log(at_points)]) @ features.T
    columns = np.ascontiguousarray(model.columns.T)
    to_inputs = np.vstack([np.eye(1, region.dimension + 1), np.c_[region.centre, region.axes]])
    for rank in RANKS:
        basis = directions[:, :rank]
        projected = _quadratic(partial(projections, basis=basis), mixing)
        low_rank = LowRank(columns, variances, mixing, projected, basis.shape[1])
        no_rows = np.eye(1, len(columns))
        found = [low_rank.gram(*pair, no_rows)[1] for pair in zip(inputs, at_points, strict=True)]
        missing = Polynomial(monomials, variables, np.subtract(logdets, found))
        yield Nystrom(low_rank, to_inputs, features, missing)


def _directions(covariance: DenseCovariance, weights: Array, solutions: Array) -> Array:
    """Columns for V, orthonormal under S, with the most useful first."""
    sigma = np.sqrt(covariance.variances(weights))[:, None]
    strength, modes = np.linalg.eigh(covariance.systematics(weights) / sigma / sigma.T)
    keep = np.flatnonzero(strength > 1e-10 * strength[-1])[::-1]
    largest, others = np.hsplit(modes[:, keep] / np.sqrt(strength[keep]), [LARGEST_MODES])
    amplitudes = (others * strength[keep][LARGEST_MODES:]).T @ (solutions * sigma)
    needed = np.linalg.eigh(amplitudes @ amplitudes.T)[1][:, ::-1]
    return np.hstack([largest, others @ needed[:, : RANKS[-1]]]) / sigma


def _features(inputs: Array, mixing: Array, logs: Array) -> tuple[Array, Array]:
    """Principal components of all that C depends on, and their relative sizes.

    ln det C is far smoother in the logarithms of the variances than in the coefficients.
    """
    raw = np.hstack([inputs, logs])
    shared = mixing[1:] / (np.linalg.norm((inputs @ mixing[1:].T).std(0)) + 1e-12)
    scale = block_diag(shared, np.eye(logs.shape[1]) / (np.linalg.norm(logs.std(0)) + 1e-12))
    _, sizes, axes = np.linalg.svd((raw - raw.mean(0)) @ scale.T, full_matrices=False)
    count = min(np.count_nonzero(sizes > 1e-6 * sizes[0]), 4 * inputs.shape[1])
    features = axes[:count] @ scale
    features[:, 0] = -features @ raw.mean(0)
    return np.vstack([np.eye(1, raw.shape[1]), features]), sizes[:count] / sizes[0]


def _quadratic(function: Callable[[Array], Array], mixing: Array) -> Polynomial:
    """A function of the coefficients that is quadratic in `mixing @ (1, coefficients)`."""
    monomials = leading_monomials([0.5] * (len(mixing) - 1), comb(len(mixing) + 1, 2))
    points = np.eye(len(mixing))[monomials].sum(0)  # one point determines each monomial
    points[:, 0] = 1
    values = [function(inputs[1:]) for inputs in points @ np.linalg.pinv(mixing).T]
    return Polynomial(monomials, points, np.array(values))
