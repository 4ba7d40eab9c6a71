"""Hubble residuals and their errors, with the absolute magnitudes marginalised.

Residuals r have covariance C. The offsets enter through the columns A, and B holds the indicator
columns of redshift bins. Generalised least squares gives residuals r̂ and their means m in the bins:

    r̂ = r - A F⁻¹ Aᵀ C⁻¹ r,    F = Aᵀ C⁻¹ A,       Cov(r̂) = C - A F⁻¹ Aᵀ,
    m = S Bᵀ C⁻¹ r̂,            S = (Bᵀ C⁻¹ B)⁻¹,    Cov(m) = S - K F⁻¹ Kᵀ,
    K = S Bᵀ C⁻¹ A,                                 Cov(r̂, m) = B S - A F⁻¹ Kᵀ.

So an error that all supernovae share shows in neither. But the zero of r̂ follows any point to which
a release ties its arbitrary offset, as Union3 does at z = 0.1. The diagram's zero is therefore
hᵀ m, the mean of the bins with weights h ∝ diag(S⁻¹). For independent errors that changes nothing.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Indices, Mask
from .likelihood import Kernel, Numbers

BINS = 14  # even in ln z


@dataclass(frozen=True, eq=False)
class HubbleDiagram:
    """A sample about one model, in mag. A calibrator's residual is from its Cepheid distance."""

    moduli: Array  # (supernovae,): as measured
    residuals: Array
    errors: Array
    bins: Indices  # each supernova's place in the next two; calibrators have the last to themselves
    means: Array  # (bins,)
    mean_errors: Array


def hubble_diagram(
    kernel: Kernel, coefficients: Numbers, angular_distances: Array
) -> HubbleDiagram:
    """The diagram for these α and β, and each supernova's angular diameter distance in Mpc."""
    weights, offsets = kernel.weights(coefficients), kernel.offset_columns
    model, known = kernel.moduli(angular_distances), kernel.sample.calibrator_mu
    flow = np.ones(len(model), bool) if known is None else np.isnan(known)
    bins = _bins(kernel.sample.z_cmb, flow)
    residuals, members = kernel.residuals(weights, model), np.eye(bins.max() + 1)[bins]
    gram, _ = kernel.gram(coefficients, np.column_stack([residuals, offsets, members]))
    a, b = slice(1, 1 + offsets.shape[1]), slice(1 + offsets.shape[1], None)

    inverse_fisher, spread = np.linalg.inv(gram[a, a]), np.linalg.inv(gram[b, b])
    best, binned_offsets = inverse_fisher @ gram[a, 0], spread @ gram[b, a]
    residuals, means = residuals - offsets @ best, spread @ gram[b, 0] - binned_offsets @ best
    absorbed = offsets @ inverse_fisher
    variances = kernel.covariance.diagonal(weights) - np.vecdot(absorbed, offsets)
    of_means = spread - binned_offsets @ inverse_fisher @ binned_offsets.T
    with_means = spread[bins] - absorbed @ binned_offsets.T

    shares = gram[b, b].diagonal() / gram[b, b].trace()
    zero, of_zero = shares @ means, shares @ of_means @ shares
    return HubbleDiagram(
        moduli=(model if known is None else np.where(flow, model, known)) + residuals - zero,
        residuals=residuals - zero,
        errors=np.sqrt((variances - 2 * with_means @ shares + of_zero).clip(0)),
        bins=bins,
        means=means - zero,
        mean_errors=np.sqrt((of_means.diagonal() - 2 * of_means @ shares + of_zero).clip(0)),
    )


def _bins(z: Array, flow: Mask) -> Indices:
    """Each supernova's bin, counting only those that are not empty."""
    edges = np.geomspace(z.min(where=flow, initial=z.max()), z.max(), BINS + 1)
    return np.unique_inverse(np.where(flow, np.digitize(z, edges[1:-1]), BINS))[1]
