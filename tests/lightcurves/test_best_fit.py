"""Best fits against JLA's published table, and what happens to hopeless curves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

from cobaya_snia.core.lightcurves.best_fit import find_best_fit
from cobaya_snia.core.lightcurves.window import Window

HARD = ["SDSS20227", "SDSS21033", "SDSS14735", "SDSS2330", "SDSS7475", "05D2dy", "sn2006ob"]
EDGES = ["03D1dt", "SDSS16793", "SDSS17811", "SDSS17880", "SDSS17240", "sn2006ej"]
INSTRUMENTS = ["sn1999aa", "sn2004ey", "sn2007ci", "Elvis", "Aphrodite"]


@pytest.fixture(scope="module")
def published(data):
    return pd.read_csv(data("jla_release/jla_lcparams.txt"), sep=r"\s+", index_col=0)


def test_03d4ag_gives_the_releases_check_values(fitter, jla):
    fit = fitter.fit(fitter.read(jla("03D4ag")))
    values = [52830.9313, 5.65787e-5, 0.93740, -0.085197, 21.25814]
    errors = np.array([0.0956, 0.153e-5, 0.10466, 0.023476, 0.02926])
    assert_allclose((fit.best_fit - values) / errors, 0, atol=0.01)
    assert_allclose(np.sqrt(fit.hessian_covariance.diagonal()), errors, rtol=0.005)
    assert fit.flags == ()


@pytest.mark.parametrize("name", HARD + EDGES + INSTRUMENTS)
def test_hard_cases_give_the_published_values(fitter, jla, published, name):
    row, fit = published.loc[name], fitter.fit(fitter.read(jla(name)))
    (mb, x1, c), covariance = fit.standard("best_fit")
    assert x1 == pytest.approx(row.x1, abs=0.1 * row.dx1)
    assert c == pytest.approx(row.color, abs=0.1 * row.dcolor)
    mb += 5 * np.log10((1 + row.zcmb) / (1 + row.zhel)) - row.biascor
    assert mb == pytest.approx(row.mb, abs=0.002)
    assert covariance[0, 2] == pytest.approx(row.cov_m_c, rel=0.1)


@pytest.mark.parametrize("offset", [np.nan, -8, 8, 300])
def test_the_stated_peak_can_be_wrong_or_absent(fitter, jla, offset):
    curve = fitter.read(jla("03D4ag"))
    fit = fitter.fit(replace(curve, peak_guess=curve.peak_guess + offset))
    assert fit.best_fit[2] == pytest.approx(0.9374, abs=0.002)


def test_the_deeper_of_two_minima_wins(fitter, jla, published):
    best, scan = find_best_fit(fitter.salt, fitter.read(jla("SDSS14318")), Window())
    assert best.parameters[0] < published.tmax["SDSS14318"] - 2
    assert best.chi2 <= scan.chi2.min() + 0.01


def test_negative_fluxes_stay_in_the_fit(fitter, jla):
    curve = fitter.read(jla("SDSS19067"))
    best, _ = find_best_fit(fitter.salt, curve, Window())
    inside = Window().select(curve, best.parameters[0]) & np.isin(
        curve.band, best.likelihood.points.band
    )
    assert (best.likelihood.points.flux < 0).sum() == (curve.flux[inside] < 0).sum() > 0


def test_dropped_bands_are_listed_and_cast_no_doubt(fitter, jla):
    fit = fitter.fit(fitter.read(jla("SDSS20227")))
    assert (fit.dropped_bands, fit.flags, fit.suspect) == (("SDSS::u",), ("dropped_bands",), False)


@pytest.mark.parametrize("seed", range(8))
def test_pure_noise_is_not_a_supernova(fitter, jla, seed):
    curve = fitter.read(jla("SDSS19067"))
    noise = np.random.default_rng(seed).normal(0, np.sqrt(curve.variance))
    fit = fitter.fit(replace(curve, flux=noise))
    assert not fit.usable
    assert "above no supernova" in fit.message or "no positive flux" in fit.message
    assert np.isnan(fit.best_fit).all()


@pytest.mark.parametrize(
    ("keep", "flag"),
    [
        (lambda curve, phase: phase < -2, "no_data_after_max"),
        (lambda curve, phase: (phase > -12) & (phase < 1), "few_points"),
        (lambda curve, phase: curve.band == 2, "at_limit"),  # one band has no colour
        (lambda curve, phase: np.arange(len(curve)) < 3, "failed"),
    ],
)
def test_thin_data_are_flagged(fitter, jla, keep, flag):
    curve = fitter.read(jla("03D4ag"))
    assert flag in fitter.fit(curve.take(keep(curve, curve.phase(52830.93)))).flags


@given(seed=st.integers(0, 1000), share=st.floats(0.05, 0.5), noise=st.sampled_from([1, 30, 300]))
def test_any_thinned_and_noisy_curve_gives_finite_values_or_a_reason(
    fitter, jla, seed, share, noise
):
    rng, curve = np.random.default_rng(seed), fitter.read(jla("SDSS2330"))
    curve = curve.take(rng.random(len(curve)) < share)
    flux = curve.flux + rng.normal(0, np.sqrt(noise * curve.variance))
    fit = replace(fitter, ess=200).fit(replace(curve, flux=flux))
    numbers = np.r_[fit.best_fit, fit.mean_likelihood, fit.posterior_covariance.flat]
    assert np.isfinite(numbers).all() if fit.usable else fit.message


@given(seed=st.integers(0, 1000), share=st.floats(0.4, 1))
def test_a_fit_is_the_minimum_under_its_own_covariance(fitter, jla, seed, share):
    curve = fitter.read(jla("03D4ag"))
    curve = curve.take(np.random.default_rng(seed).random(len(curve)) < share)
    fit, _ = find_best_fit(fitter.salt, curve, Window())
    model, points = fit.likelihood.model, fit.likelihood.points
    whitening = np.linalg.inv(np.linalg.cholesky(model.covariance(points, fit.parameters)))

    def residuals(shift):
        return whitening @ (model.flux(points, fit.parameters + shift * fit.errors) - points.flux)

    assert_allclose(least_squares(residuals, np.zeros(4), "3-point").x, 0, atol=0.003)


def test_a_window_ends_where_the_model_does(fitter, jla):
    curve = fitter.read(jla("03D4ag"))
    fit = replace(fitter, ess=None, window=Window(phases=(-15, 100))).fit(curve)
    phase = curve.phase(fit.best_fit[0])
    assert fit.phase_range[1] == phase[phase < 48].max() < phase.max()
    assert fit.flags == ()


def test_too_many_points_are_refused_by_number(fitter, jla):
    curve = fitter.read(jla("SDSS2330"))
    columns = {key: np.tile(getattr(curve, key), 1000) for key in ("time", "flux", "noise", "band")}
    assert "bin them" in fitter.fit(replace(curve, **columns)).message


def test_something_else_than_a_type_ia_is_flagged(fitter, jla):
    curve = fitter.read(jla("03D4ag"))
    plateau = np.where(np.abs(curve.phase(52850)) < 40, 20.0, 0)
    assert "poor_fit" in fitter.fit(replace(curve, flux=plateau)).flags
