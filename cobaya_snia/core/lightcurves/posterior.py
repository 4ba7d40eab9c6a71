"""From one light curve to its best fit, its chains, their summary and its quality flags."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from zlib import crc32

import numpy as np

from ..arrays import Array
from ..cosmology.universe import Cosmology
from ..errors import InputError
from ..supernovae.rough import TRIPP
from .best_fit import find_best_fit
from .colour import peak_magnitude, peak_magnitude_gradient
from .marginals import has_several_peaks, marginal
from .minimum import BestFit
from .model import Salt
from .photometry import Photometry
from .responses import responses
from .results import STANDARD, Fit
from .sampler import MAX_RMINUS1, Chains, sample_posterior
from .window import Window

FEW_POINTS = 8  # under two for each parameter
POOR_FIT = 4.0  # χ² for each point
MIN_SIGNAL = 5.0  # σ, of the best fit against no supernova at all
ODD_MAGNITUDE = 2.5  # off the Hubble law: beyond any cosmology, dust law or Type Ia
PECULIAR = 0.003  # a generous peculiar velocity, over c

_FROM_CURVE = (
    *("name", "survey", "z_hel", "z_cmb", "z_err", "vpec", "vpec_err", "mwebv"),
    *("host_mass", "host_mass_err"),
)


def fit_curve(
    salt: Salt,
    curve: Photometry,
    window: Window | None = None,
    ess: int | None = 4000,
    seed: int = 0,
) -> tuple[Fit, BestFit | None, Chains | None]:
    """Fit and sample one curve. A hopeless one comes back flagged, and without chains.

    Without `ess` there is only a best fit. The random numbers depend on the seed and the
    supernova's name alone.
    """
    known = {name: getattr(curve, name) for name in _FROM_CURVE}
    fit = Fit(**known, peak_flux=salt.peak_flux, amplitude=salt.amplitude)
    try:
        best, scan = find_best_fit(salt, curve, window or Window())
    except InputError as error:
        return replace(fit, flags=("failed",), message=str(error)), None, None
    likelihood = best.likelihood
    fit = replace(fit, dropped_bands=best.dropped_bands, points=len(likelihood.points))
    signal = max(float(likelihood.data @ likelihood.data) - best.chi2, 0) ** 0.5
    if signal < MIN_SIGNAL or best.parameters[1] <= 0:
        message = f"the best fit is only {signal:.1f} sigma above no supernova"
        return replace(fit, flags=("no_signal",), message=message), None, None

    fit, chains = _with_best_fit(fit, best), None
    if ess:
        rng = np.random.default_rng([seed, crc32(curve.name.encode())])
        chains = sample_posterior(best, scan or best.scan(), ess, rng)
        fit = _with_posterior(fit, chains)
    message = ""
    if not fit.constrained:
        values, covariance = fit.standard("best_fit")
        errors = np.sqrt(covariance.diagonal())
        shown = (f"{value:.3g} ± {error:.2g}" for value, error in zip(values, errors, strict=True))
        message = f"its m_B, x1 and c are not measured: {', '.join(shown)}"
    return replace(fit, flags=tuple(_flags(fit, best, chains, ess)), message=message), best, chains


def _with_best_fit(fit: Fit, best: BestFit) -> Fit:
    (t0, x0, x1, c), points = best.parameters, best.likelihood.points
    to_five = np.vstack([np.eye(4), [0, *peak_magnitude_gradient(fit.peak_flux, x0, x1, c)]])
    bands, slopes = responses(best)
    phase, peaks = points.phase(t0), np.zeros(len(points.bands) + 3)
    np.maximum.at(peaks, points.band, points.flux / np.sqrt(points.variance))
    return replace(
        fit,
        chi2=best.chi2,
        best_fit=np.append(best.parameters, peak_magnitude(fit.peak_flux, x0, x1, c)),
        hessian_covariance=to_five @ best.covariance @ to_five.T,
        snr=np.sort(peaks)[:-4:-1],
        phase_range=np.array([phase.min(), phase.max()]),
        bands=bands,
        responses=slopes @ to_five.T,
    )


def _with_posterior(fit: Fit, chains: Chains) -> Fit:
    samples = chains.samples.reshape(5, -1)
    likelihood = np.exp(-0.5 * (chains.chi2 - chains.chi2.min())).ravel()
    errors = np.sqrt(fit.hessian_covariance.diagonal())
    grids, pdfs, peaks = zip(*map(marginal, samples, [likelihood] * 5, errors), strict=True)
    return replace(
        fit,
        rminus1=chains.rminus1,
        ess=chains.ess,
        mean_likelihood=np.array(peaks),
        marginal_mean=samples.mean(axis=1),
        posterior_covariance=np.cov(samples),
        pdf_range=np.array(grids)[:, [0, -1]],
        pdf_values=np.array(pdfs),
    )


@cache
def _hubble_law() -> tuple[Array, Array]:
    z = np.geomspace(1e-5, 6, 200)
    return np.log(z), Cosmology(H0=70.0, omegam=0.3).distance_modulus(z)


def _is_odd(fit: Fit) -> bool:
    """Whether m_B + 0.14 x1 - 3.1 c - μ(z) is far from -19.3, for Ωm = 0.3 and H0 = 70."""
    z = fit.z_hel + np.array([-PECULIAR, PECULIAR])
    near, far = np.interp(np.log(z.clip(1e-5)), *_hubble_law()) - 19.3
    return not near - ODD_MAGNITUDE < fit.best_fit[STANDARD] @ TRIPP < far + ODD_MAGNITUDE


def _flags(fit: Fit, best: BestFit, chains: Chains | None, ess: int | None) -> Iterator[str]:
    if not fit.constrained:
        yield "unconstrained"
    elif _is_odd(fit):
        yield "odd_magnitude"
    if not best.converged or (ess and not (fit.rminus1 < MAX_RMINUS1 and fit.ess >= ess)):
        yield "not_converged"
    if fit.chi2 > POOR_FIT * fit.points:
        yield "poor_fit"
    lower, upper = best.likelihood.limits(fit.best_fit[0])[:, [0, 2, 3], None]
    samples = chains.samples if chains else fit.best_fit
    place = (samples[[0, 2, 3]].reshape(3, -1) - lower) / (upper - lower)
    if (np.abs(place - 0.5) > 0.475).mean(axis=1).max() > 0.01:
        yield "at_limit"
    if chains and any(map(has_several_peaks, fit.pdf_values)):
        yield "several_peaks"
    if best.likelihood.points.time.max() <= fit.best_fit[0]:
        yield "no_data_after_max"
    if fit.points < FEW_POINTS:
        yield "few_points"
    if fit.dropped_bands:
        yield "dropped_bands"
