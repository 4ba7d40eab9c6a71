"""The supernova likelihood to second order around a point, from one factorisation of C."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ..covariance import Covariance, DenseCovariance
from ..likelihood import Kernel, Value
from ..sample import Blocks, Modes


@dataclass(frozen=True, eq=False)
class Expansion:
    """-2 ln L changes by 2 slope·u + u·curvature·u.

    u holds the changes of the series for the distance moduli, the offsets and the coefficients.
    The slope leaves out that of the `remainder`, which hardly depends on the data.
    """

    value: Value  # at the offsets given, but with the term that marginalising them adds
    remainder: float  # of -2 ln L, beyond Q and the logarithms of the per-supernova variances
    slope: Array
    curvature: Array


def expand(
    kernel: Kernel, coefficients: Array, residuals: Array, columns: Array, marginalised: bool
) -> Expansion:
    """`columns` are the derivatives of the residuals with respect to the series and offsets."""
    sample, weights = kernel.sample, kernel.weights(coefficients)
    basis = kernel.evolution.basis(sample.z_cmb)
    variances = kernel.covariance.variances(weights)
    pulls = _solve(kernel.covariance, weights, residuals)
    coupling = np.einsum("nij,jn->in", sample.errors[:, 1:], weights)  # ∂variance/∂weight, halved
    logged = kernel.statistic != "chi2"

    def by_coefficient(by_weight: Array) -> Array:
        return np.hstack([by_weight[0, :, None] * basis, -by_weight[1, :, None] * basis])

    shape = sample.values[:, 1:].T
    design = np.column_stack([residuals, columns, by_coefficient(shape - 2 * coupling * pulls)])
    gram, logdet = kernel.gram(coefficients, design)
    own = slice(columns.shape[1], None)
    slope, curvature = gram[0, 1:].copy(), gram[1:, 1:].copy()
    excess = logged / variances - pulls**2
    shared = _shared_slope(sample.systematics, weights, pulls)
    slope[own] = by_coefficient(shape * pulls + coupling * excess - shared).sum(0)

    second = sample.errors[:, 1:, 1:].transpose(1, 2, 0) * excess
    second -= 2 * logged * coupling * coupling[:, None] / variances**2
    bend = np.vstack([basis.T @ by_coefficient(second[0]), -basis.T @ by_coefficient(second[1])])
    if np.linalg.eigvalsh(0.9 * curvature[own, own] + bend)[0] > 0:  # it fails far from the fit
        curvature[own, own] += bend

    kept = np.r_[0, 1 + np.arange(own.start - len(kernel.offset_names) * marginalised, own.start)]
    best = kernel.value(gram[np.ix_(kept, kept)], logdet)
    beyond = best.total - best.chi2
    value = Value(gram[0, 0] + beyond, gram[0, 0], logdet)
    return Expansion(value, beyond - logged * np.log(variances).sum(), slope, curvature)


def _solve(covariance: Covariance, weights: Array, residuals: Array) -> Array:
    """C⁻¹ r."""
    if isinstance(covariance, DenseCovariance):
        return covariance.solve(weights, residuals[:, None])[:, 0]
    variances, modes = covariance.variances(weights), covariance.modes(weights)
    scaled = modes.T / variances
    amplitudes = np.linalg.solve(np.eye(len(scaled)) + scaled @ modes, scaled @ residuals)
    return (residuals - modes @ amplitudes) / variances


def _shared_slope(systematics: Blocks | Modes | None, weights: Array, pulls: Array) -> Array:
    """Half the derivative of pullsᵀ S pulls by each supernova's weights of x1 and of c."""
    products = np.zeros_like(weights)
    pooled = isinstance(systematics, Blocks) and systematics.symmetrised
    weighted = (weights.mean(1, keepdims=True) if pooled else weights) * pulls
    if isinstance(systematics, Modes):
        amplitudes = sum(weighted[i] @ shift for i, shift in systematics.shifts.items())
        for i, shift in systematics.shifts.items():
            products[i] = shift @ amplitudes
    elif systematics:
        for (i, j), block in systematics.blocks.items():
            if i:
                products[i] += block @ weighted[j]
            if i != j:
                products[j] += weighted[i] @ block
    slope = products[1:] * pulls
    return slope.mean(1, keepdims=True) if pooled else slope
