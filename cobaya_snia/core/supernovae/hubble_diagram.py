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

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ..arrays import Array, Indices, Labels, Mask
from .likelihood import Kernel, Numbers
from .sample import Sample
from .unity.kernel import PopulationKernel

BINS = 14  # even in ln z
OUTLIER_SHARE, OUTLIER_WIDTH = 0.01, 0.5  # where none are fitted; the width is in mag


@dataclass(frozen=True, eq=False)
class HubbleDiagram:
    """A sample about one model, in mag. A calibrator's residual is from its Cepheid distance."""

    moduli: Array  # (supernovae,): as measured
    residuals: Array
    errors: Array
    outlier_chance: Array
    bins: Indices  # each supernova's place in the next two; calibrators have the last to themselves
    means: Array  # (bins,)
    mean_errors: Array


def hubble_diagram(
    kernel: Kernel | PopulationKernel, coefficients: Numbers, angular_distances: Array
) -> HubbleDiagram:
    """The diagram for these α and β, and each supernova's angular diameter distance in Mpc."""
    if isinstance(kernel, PopulationKernel):
        return _of_population(kernel, angular_distances)
    weights, offsets = kernel.weights(coefficients), kernel.offset_columns
    model, known = kernel.moduli(angular_distances), kernel.sample.calibrator_mu
    flow = in_flow(kernel.sample)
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
    errors = np.sqrt((variances - 2 * with_means @ shares + of_zero).clip(0))
    return HubbleDiagram(
        moduli=(model if known is None else np.where(flow, model, known)) + residuals - zero,
        residuals=residuals - zero,
        errors=errors,
        outlier_chance=outlier_chance(residuals - zero, errors),
        bins=bins,
        means=means - zero,
        mean_errors=np.sqrt((of_means.diagonal() - 2 * of_means @ shares + of_zero).clip(0)),
    )


def _of_population(kernel: PopulationKernel, angular_distances: Array) -> HubbleDiagram:
    """The fit's own distances and errors. Each counts by its chance of not being an outlier."""
    sample, fit = kernel.distances, kernel.fit
    errors = sample.errors / (1 - fit.outlier_chance).clip(1e-6)[:, None, None]
    diagram = hubble_diagram(Kernel(replace(sample, errors=errors)), (), angular_distances)
    return replace(diagram, errors=fit.residual_errors, outlier_chance=fit.outlier_chance)


def outlier_chance(residuals: Array, errors: Array) -> Array:
    """p t / (p t + (1 - p) N), for a share p of outliers, and the Gaussian N of each error.

    t is Student's, with two degrees of freedom and the error added to its width in quadrature.
    """
    errors, width = errors.clip(1e-6), np.hypot(errors, OUTLIER_WIDTH)
    ln_outlier = np.log(OUTLIER_SHARE / width) - 1.5 * np.log(2 + (residuals / width) ** 2)
    ln_normal = np.log((1 - OUTLIER_SHARE) / errors / np.sqrt(2 * np.pi))
    return expit(ln_outlier - ln_normal + (residuals / errors) ** 2 / 2)


def in_flow(sample: Sample) -> Mask:
    """True for each supernova that is not a calibrator."""
    known = sample.calibrator_mu
    return np.ones(len(sample), bool) if known is None else np.isnan(known)


def survey_labels(sample: Sample) -> Labels:
    """Each supernova's survey by name. Numbers that share a name keep the number too."""
    surveys, index = np.unique(sample.surveys, return_inverse=True)
    names = [sample.survey_names.get(each, [each])[0] for each in surveys.tolist()]
    pairs = zip(names, surveys, strict=True)
    return np.array([n if names.count(n) == 1 else f"{n} ({s})" for n, s in pairs])[index]


def _bins(z: Array, flow: Mask) -> Indices:
    """Each supernova's bin, counting only those that are not empty."""
    edges = np.geomspace(z.min(where=flow, initial=z.max()), z.max(), BINS + 1)
    return np.unique_inverse(np.where(flow, np.digitize(z, edges[1:-1]), BINS))[1]
