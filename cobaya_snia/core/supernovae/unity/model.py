"""One supernova's likelihood, with its true values integrated out, and the derivatives.

The data are y = (m_B, x1, c), with covariance C. A normal Type Ia has

    y = (m + step h, 0, c*) + x (-α, 1, 0) + ε (β, 0, 1) + c_B (β_B, 0, 1) + E (β_h, 0, 1) + noise

m is μ + M, and h is the host's class (0 or 1) less the sample's mean. The stretch x comes from
one of two Gaussians. The reddening is E, exponential with mean τ and with slope β_h = β + h Δβ,
plus ε, a Gaussian that rounds its edge and moves with the survey. The intrinsic colour c_B is
Gaussian with its own slope: β_B = 0 is scatter in colour alone, as in Chotard et al. (2011),
and β_B = 2 is the dust model of Brout & Scolnic (2021), so the data choose between them. The
noise is C plus a grey scatter. For each class j of stretch and host, with prior weight w_j,
y is thus a Gaussian plus an exponential, with density f_j (`density`), of which a survey keeps
a share P_j (`selection`):

    L_Ia = P(found | y) Σ w_j f_j(y) / Σ w_j P_j
    L = q L_Ia + (1 - q) L_outlier      q = prob_ia (1 - the share of outliers)

An outlier's Hubble residual follows Student's t with two degrees of freedom, so that its pull
fades with distance. Its x1 and c are broad Gaussians, and it knows no selection.

Every quantity may differ between supernovae; `parameters` says how. Arrays have the axes
(vector or matrix, stretch class, host class, supernova).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from ...arrays import Array
from .density import LN_ROOT_2PI, dot, log_cdf, log_density, outer
from .observations import Observations
from .selection import share_found, share_found_within

Quantities = Mapping[str, Array]

TRIPP = np.array([1.0, 0.14, -3.1])  # standardises an outlier, which says nothing of α and β
OUTLIER_STRETCH, OUTLIER_COLOUR = 1.5, 0.15  # widths
_SIGN = np.array([-1.0, 1.0])[:, None, None]  # of the two classes of stretch


class Evaluation(NamedTuple):
    log_like: Array
    gradient: Quantities  # of each supernova's ln L in its own quantities
    outlier_chance: Array


class Model:
    """The likelihoods of some rows of a sample."""

    def __init__(self, data: Observations, rows: slice = slice(None)) -> None:
        self.colour_range = data.colour_range
        self.y = np.ascontiguousarray(data.values[rows].T)[:, None, None]
        self.errors = data.errors[rows].transpose(1, 2, 0).copy()[:, :, None, None]
        self.errors[0, 0] += data.distance_variance[rows]
        self.prob_ia = data.column("prob_ia", 1.0)[rows]
        massive = data.column("massive", 0.5)
        host, weight = np.zeros((1, 1)), np.ones((1, 1))
        if np.ptp(massive):
            host = np.array([[0.0], [1.0]]) - massive.mean()
            weight = np.array([1 - massive[rows], massive[rows]])
        self.host, self.host_weight = (each.repeat(2, 0)[None] for each in (host, weight / 2))
        self.dust_sign = np.tile([-1.0, 1.0], len(host))[None, :, None]
        _, x1, c = data.values[rows].T
        inside = np.diff(ndtr(np.divide(data.colour_range, OUTLIER_COLOUR)))
        self.outlier_shape = -((x1 / OUTLIER_STRETCH) ** 2 + (c / OUTLIER_COLOUR) ** 2) / 2
        self.outlier_shape -= np.log(OUTLIER_STRETCH * OUTLIER_COLOUR * inside) + 2 * LN_ROOT_2PI

    def __call__(self, q: Quantities) -> Evaluation:
        normal, by_normal = self.normal(q)
        outlier, by_outlier = self.outlier(q)
        share = expit(q["outlier_logit"])
        other = 1 - self.prob_ia + self.prob_ia * share
        with np.errstate(divide="ignore"):
            normal = normal + np.log(self.prob_ia * (1 - share))
        outlier = outlier + np.log(other)
        total = np.logaddexp(normal, outlier)
        chance = np.exp(outlier - total)
        gradient = {name: (1 - chance) * each for name, each in by_normal.items()}
        for name, each in by_outlier.items():
            gradient[name] = gradient.get(name, 0.0) + chance * each
        gradient["outlier_logit"] = share * (chance / other - 1)
        return Evaluation(total, gradient, chance)

    def residuals(self, q: Quantities) -> tuple[Array, Array]:
        return q["m"], q["m"]

    def outlier(self, q: Quantities) -> tuple[Array, Quantities]:
        """ln L_outlier and its derivatives."""
        width = np.exp(q["ln_outlier_width"])
        pull = (dot(TRIPP, self.y[:, 0, 0]) - q["m"] - q["outlier_offset"]) / width
        slope = 3 * pull / (2 + pull**2)
        return self.outlier_shape - np.log(width) - 1.5 * np.log(2 + pull**2), {
            "m": slope / width,
            "outlier_offset": slope / width,
            "ln_outlier_width": slope * pull - 1,
        }

    def normal(self, q: Quantities) -> tuple[Array, Quantities]:
        """ln L_Ia and its derivatives."""
        h = self.host
        x = np.array([q["x1_low"], q["x1_high"]])[:, None]
        x_variance = np.exp(2 * np.array([q["ln_x1_low_width"], q["ln_x1_high_width"]]))[:, None]
        edge, intrinsic, grey = (
            np.exp(2 * q[name]) for name in ("ln_edge_width", "ln_colour_width", "ln_scatter")
        )
        tau = np.exp(q["ln_tau"] + h * q["ln_tau_host"])
        a, b = _vector(-q["alpha"], 1, 0), _vector(q["beta"], 0, 1)
        b_intrinsic = _vector(q["beta_intrinsic"], 0, 1)
        mean = _vector(q["m"] + h * q["step"], q["x1_shift"], q["colour"]) + x * a + q["edge"] * b
        dust_law = self.dust_sign * np.exp(q["ln_beta_spread"])
        tail = tau * _vector(q["beta"] + h * q["beta_host"] + dust_law, 0, 1)
        errors = self.errors * outer(_vector(1, 1, np.exp(q["ln_c_error"])))
        covariance = errors + edge * outer(b) + intrinsic * outer(b_intrinsic)
        covariance[0, 0] += grey
        covariance = covariance + x_variance * outer(a)
        logit = _SIGN * (q["x1_logit"] + h * q["x1_logit_host"])
        prior = expit(logit)
        weight = self.host_weight * prior

        # Σ w f, and each class's part in it.
        log_f, by_mean, by_tail, by_covariance = log_density(self.y - mean, tail, covariance)
        peak = log_f.max((0, 1))
        part = weight * np.exp(log_f - peak) + 1e-300
        density = _total(part)
        part /= density
        by_mean, by_tail, by_covariance = part * by_mean, part * by_tail, part * by_covariance

        # P(found | y) / Σ w P. The survey sees g = kᵀ y - limit, blurred by the width.
        k, width = _vector(1, q["k_x1"], q["k_c"]), np.exp(q["ln_limit_width"])
        margin = (q["limit"] - dot(k, self.y)) / width
        log_found, by_margin = log_cdf(margin)
        with_g = dot(covariance, k)
        g = (dot(k, mean) - q["limit"], dot(k, with_g) + width**2, dot(k, tail))
        if np.isfinite(self.colour_range).any():
            c = (mean[2, :1], covariance[2, 2, :1], tail[2])  # alike in both classes of stretch
            share, by_g, by_c, by_gc = share_found_within(g, c, with_g[2], self.colour_range)
        else:
            share, by_g = share_found(g)
            by_c, by_gc = (0 * share,) * 3, 0 * share
        kept = _total(weight * share) + 1e-300
        scale = -weight / kept
        g_mean, g_variance, g_tail, c_mean, c_variance, c_tail, gc = (
            scale * each for each in (*by_g, *by_c, by_gc)
        )
        by_mean += g_mean * k
        by_mean[2] += c_mean
        by_tail += g_tail * k
        by_tail[2] += c_tail
        by_covariance += g_variance * outer(k)
        by_covariance[2] += gc * k / 2
        by_covariance[:, 2] += gc * k / 2
        by_covariance[2, 2] += c_variance
        by_k = g_mean * mean + g_tail * tail + 2 * g_variance * with_g + gc * covariance[2]
        by_k = _total(by_k) - _total(by_margin / width * self.y)

        # From the mean, tail and covariance back to the quantities. ∂(v vᵀ) gives 2 (∂/∂S) v.
        along_a, along_b, along_intrinsic = (2 * dot(by_covariance, v) for v in (a, b, b_intrinsic))
        by_x, by_x_width = dot(by_mean, a).sum(1), (x_variance * dot(along_a, a)).sum(1)
        by_logit = (part + scale * share) * _SIGN * (1 - prior)
        by_ln_tau, by_dust_slope = dot(by_tail, tail), by_tail[0] * tau
        gradient = {
            "m": by_mean[0],
            "step": by_mean[0] * h,
            "x1_shift": by_mean[1],
            "colour": by_mean[2],
            "alpha": -by_mean[0] * x - x_variance * along_a[0],
            "beta": by_mean[0] * q["edge"] + edge * along_b[0] + by_dust_slope,
            "beta_host": by_dust_slope * h,
            "ln_beta_spread": by_dust_slope * dust_law,
            "beta_intrinsic": intrinsic * along_intrinsic[0],
            "x1_logit": by_logit,
            "x1_logit_host": by_logit * h,
            "edge": dot(by_mean, b),
            "ln_edge_width": edge * dot(along_b, b),
            "ln_colour_width": intrinsic * dot(along_intrinsic, b_intrinsic),
            "ln_scatter": 2 * grey * by_covariance[0, 0],
            "ln_c_error": 2 * dot(by_covariance[2], errors[2]),
            "ln_tau": by_ln_tau,
            "ln_tau_host": by_ln_tau * h,
        }
        return np.log(density) + peak + _total(log_found) - np.log(kept), {
            **{name: _total(each) for name, each in gradient.items()},
            "x1_low": by_x[0],
            "x1_high": by_x[1],
            "ln_x1_low_width": by_x_width[0],
            "ln_x1_high_width": by_x_width[1],
            "limit": _total(by_margin) / width - _total(g_mean),
            "ln_limit_width": 2 * width**2 * _total(g_variance) - _total(by_margin * margin),
            "k_x1": by_k[1],
            "k_c": by_k[2],
        }


def _vector(*components: Array | float) -> Array:
    return np.array(np.broadcast_arrays(*components, np.empty((1, 1, 1)))[:3], dtype=float)


def _total(array: Array) -> Array:
    """The sum over the classes of stretch and host."""
    return array.sum((-3, -2))
