"""Which points a fit uses, and that a refit with a zero point moved keeps to its response."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

from cobaya_snia import LightCurveFitter
from cobaya_snia.core.lightcurves.model import FluxModel
from cobaya_snia.core.lightcurves.shape import fit_shape
from cobaya_snia.core.lightcurves.window import Window, fit_about, peak_by_shape


@pytest.fixture(scope="module")
def pantheon(data, examples):
    """`pantheon(name)` is a fitter with Pantheon+'s model and calibration, and that curve."""
    release, model = data("../examples/pantheonplus"), str(examples("SALT2.B21_MODEL000"))
    files = {"PS1MD": "PS1", "CSP": "CSPDR3"}
    kcor = {survey: release / f"kcor/kcor_{name}_v6_1.fits" for survey, name in files.items()}
    fitter = LightCurveFitter(model, dust="f99", ess=None, kcor_files=kcor)
    return lambda name: (fitter, fitter.read(next(release.glob(f"photometry/*/*{name}.*"))))


def recalibrated(curve, magnitudes):
    """With one of `magnitudes` added to each band."""
    scale = 10 ** (-0.4 * np.asarray(magnitudes)[curve.band])
    return replace(curve, flux=curve.flux * scale, noise=curve.covariance * np.outer(scale, scale))


def as_snfit(curve, snfit=True):
    return replace(curve, bands=tuple(replace(band, snfit=snfit) for band in curve.bands))


def assert_responses_equal_refits(fitter, curve, step):
    fit = fitter.fit(curve)
    errors = np.sqrt(fit.hessian_covariance.diagonal())
    for label, response in zip(fit.bands, fit.responses, strict=False):
        moved = fitter.fit(recalibrated(curve, [step * (b.label == label) for b in curve.bands]))
        change = (moved.best_fit - fit.best_fit) / errors
        assert np.linalg.norm(step * response / errors - change) < 0.02 * np.linalg.norm(change)


def test_a_shape_is_the_minimum_with_an_amplitude_for_each_band(fitter, jla):
    curve = fitter.read(jla("03D4ag"))
    points = curve.take(Window().select(curve, 52831.0))
    model = FluxModel(fitter.salt, points)
    highest = np.array([points.flux[points.band == band].max() for band in points.band])
    errors = np.hypot(np.sqrt(points.variance), 0.02 * highest)

    def residuals(values):
        flux = model.flux(points, np.array([52831 + values[0], 6e-5, values[1], 0]))
        return (values[2:][points.band] * flux - points.flux) / errors

    days, x1, *_ = least_squares(residuals, np.ones(2 + len(points.bands))).x
    assert_allclose(fit_shape(model, points, 52835.0, 0.0), [52831 + days, x1], rtol=0, atol=0.005)


def test_a_band_of_negative_fluxes_says_nothing_of_the_shape(fitter, jla):
    curve = fitter.read(jla("03D4ag"))
    points = curve.take(Window().select(curve, 52831.0))
    model, first = FluxModel(fitter.salt, points), points.band == 0
    negative = replace(points, flux=np.where(first, -points.flux, points.flux))
    shapes = [fit_shape(model, each, 52835.0, 0.0) for each in (negative, points.take(~first))]
    assert_allclose(*shapes, rtol=0, atol=1e-6)


@given(
    seed=st.integers(0, 1000),
    share=st.floats(0.15, 1),
    magnitudes=st.lists(st.floats(-3, 3), min_size=5, max_size=5),
)
def test_no_zero_point_moves_the_window(fitter, jla, seed, share, magnitudes):
    curve = fitter.read(jla("SDSS2330"))
    model, guess = FluxModel(fitter.salt, curve), curve.peak_guess
    curve = curve.take(np.random.default_rng(seed).random(len(curve)) < share)
    moved = peak_by_shape(model, recalibrated(curve, magnitudes), Window(), guess)
    assert moved == pytest.approx(peak_by_shape(model, curve, Window(), guess), abs=1e-6, rel=0)


@pytest.mark.parametrize("name", ["03D4ag", "SDSS2330", "sn2004ey"])
@pytest.mark.parametrize("snfit", [True, False])
def test_a_zero_point_moves_a_real_fit_by_its_response(fitter, jla, name, snfit):
    curve = as_snfit(fitter.read(jla(name)), snfit)
    assert_responses_equal_refits(replace(fitter, ess=None), curve, 0.005)


@pytest.mark.parametrize("step", [-0.01, 0.01])
@pytest.mark.parametrize(
    "name",
    [
        "PSc320258",  # the model's flux passes zero at one of its points
        "PSc040166",  # without its first points it has two minima
        "CSPDR3_2007jg",  # its covariance settles slowly
    ],
)
def test_so_it_does_where_the_iteration_is_delicate(pantheon, name, step):
    assert_responses_equal_refits(*pantheon(name), step)


@pytest.mark.parametrize("name", ["PSc580312", "PSc040201"])
def test_so_it_does_where_a_window_about_the_fits_own_peak_would_lose_points(pantheon, name):
    fitter, curve = pantheon(name)
    assert_responses_equal_refits(fitter, curve, 0.02)
    curve = as_snfit(curve)
    moved = recalibrated(curve, [0.02 * (band.label == "PS1MD:r") for band in curve.bands])
    assert fitter.fit(moved).points != fitter.fit(curve).points


def test_a_guess_that_misses_the_rise_gives_the_same_window(pantheon):
    fitter, curve = pantheon("PSc040201")
    model, guesses = FluxModel(fitter.salt, curve), 55323.3 + np.array([-6, 0, 3, 6])
    assert np.ptp([peak_by_shape(model, curve, Window(), guess) for guess in guesses]) < 0.01
    assert fitter.fit(curve).phase_range[0] < -14


@pytest.mark.parametrize("name", ["PSc080308", "CSPDR3_2008ff"])  # only a rise, and only a tail
def test_a_window_follows_the_fit_where_the_shape_alone_misleads(pantheon, name):
    fitter, curve = pantheon(name)
    fit = fitter.fit(curve)
    assert_allclose(fit.best_fit, fitter.fit(as_snfit(curve)).best_fit, rtol=1e-12)
    assert fit.phase_range[0] > -15 and fit.phase_range[1] < 45


def test_a_window_of_three_points_is_not_fitted(fitter, jla):
    curve, peak = fitter.read(jla("03D4ag")), 52830.93
    curve = curve.take(np.abs(curve.phase(peak)).argsort().argsort() < 3)
    start = np.array([peak, 5.66e-5, 0.94, -0.085])
    assert fit_about(FluxModel(fitter.salt, curve), curve, Window(), start, peak) is None


def test_a_band_that_is_not_fitted_leaves_snfits_rule_alone(fitter, jla):
    curve, quick = fitter.read(jla("05D3dh")), replace(fitter, ess=None)
    other = replace(curve, bands=(*curve.bands, replace(curve.bands[0], snfit=False)))
    assert quick.fit(other).points == quick.fit(curve).points
    assert quick.fit(as_snfit(curve, False)).points != quick.fit(curve).points


def test_a_fit_whose_window_cycles_ends_at_the_windows_edge(pantheon):
    fitter, curve = pantheon("PSc040166")
    fit = fitter.fit(as_snfit(curve))
    # Pantheon+ has 55326.5 ± 4.4 and 0.3 ± 1.5. The cycle's other half is at 55320 and 2.1.
    assert_allclose(fit.best_fit[[0, 2]], [55326.5, 0.3], atol=1.5, rtol=0)
    assert -16 < fit.phase_range[0] < -15
    assert "not_converged" not in fit.flags


def test_points_that_fix_the_peak_are_kept_though_they_push_themselves_out(pantheon):
    fitter, curve = pantheon("PSc460004")
    fit = fitter.fit(as_snfit(curve))
    # Without its first points the peak is 3 days earlier, and the model 4σ above them.
    assert fit.phase_range[0] < -15 and fit.hessian_covariance[0, 0] < 1
    assert "not_converged" in fit.flags
