"""The tabulated model against sncosmo's spectra, and against snfit's own output."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import RegularGridInterpolator

from cobaya_snia import InputError, LightCurveFitter
from cobaya_snia.core.lightcurves.colour import peak_magnitude, peak_magnitude_gradient
from cobaya_snia.core.lightcurves.model import FluxModel
from cobaya_snia.core.lightcurves.photometry import Photometry
from cobaya_snia.core.lightcurves.window import Window

FILTERS = ("sdssg", "sdssr", "desi")
PHASES = np.array([-25, -19.6, -12.3, -4.1, 0.0, 7.7, 21.2, 44.4, 49.3, 60])


def blank_curve(fitter, filters, times, z, mwebv=0.0):
    bands = tuple(fitter.calibration.band(name, "ab") for name in filters)
    time, band = np.tile(times, len(bands)), np.repeat(np.arange(len(bands)), len(times))
    return Photometry("blank", time, 0 * time, 0 * time, band, bands, z, mwebv)


@pytest.fixture(scope="module", params=["salt2.4", "salt3"])
def rivals(request, sncosmo):
    salt2 = request.param == "salt2.4"
    source = sncosmo.get_source(*(("salt2", "2.4") if salt2 else ("salt3", "2.0")))
    dust = sncosmo.CCM89Dust() if salt2 else sncosmo.F99Dust()
    ours = LightCurveFitter(request.param, dust="ccm89" if salt2 else "f99")
    return ours, sncosmo.Model(source, [dust], ["mw"], ["obs"])


@given(
    z=st.floats(0.01, 0.55), x1=st.floats(-3, 3), c=st.floats(-0.5, 1.5), mwebv=st.floats(0, 0.5)
)
def test_fluxes_and_covariances_are_sncosmos(rivals, z, x1, c, mwebv):
    fitter, reference = rivals
    curve = blank_curve(fitter, FILTERS, 100 + PHASES * (1 + z), z, mwebv)
    reference.set(z=z, t0=100, x0=1e-4, x1=x1, c=c, mwebv=mwebv)
    names = np.array(FILTERS)[curve.band]
    flux, covariance = reference.bandfluxcov(names, curve.time, zp=25, zpsys="ab")
    model, parameters = FluxModel(fitter.salt, curve), np.array([100, 1e-4, x1, c])
    assert_allclose(model.flux(curve, parameters), flux, rtol=1e-5, atol=1e-6 * flux.max())
    bright = np.ix_(*[flux > 0.01 * flux.max()] * 2)
    assert_allclose(model.covariance(curve, parameters)[bright], covariance[bright], rtol=1e-4)


@pytest.fixture(scope="module")
def snanas(examples):
    """Pantheon+'s model: our fitter, and its error maps read straight."""
    folder, maps = examples("SALT2.B21_MODEL000"), []
    for name in ("variance_0", "covariance_01", "variance_1", None):
        file = f"salt2_lc_relative_{name}" if name else "salt2_lc_dispersion_scaling"
        phase, wave, values = np.loadtxt(folder / f"{file}.dat.gz", unpack=True)
        grid = np.unique(phase), np.unique(wave)
        maps.append(RegularGridInterpolator(grid, values.reshape(len(grid[0]), -1)))
    return LightCurveFitter(str(folder)), maps


@given(z=st.floats(0.01, 0.55), x1=st.floats(-3, 3), c=st.floats(-0.3, 0.5))
@example(z=0.4, x1=-2.5, c=0.1)  # its first fluxes in g are negative
def test_an_snana_models_error_is_linear_in_its_maps_and_smooth_at_zero_flux(snanas, z, x1, c):
    """SNANA's SALT2magerr, times the flux: σ = F(x1 = 0) S √(V0 + 2 x1 V01 + x1² V1)."""
    fitter, maps = snanas
    curve = blank_curve(fitter, FILTERS, np.linspace(-15, 45, 82) * (1 + z), z)
    rest = np.array([band.mean_wave for band in curve.bands])[curve.band] / (1 + z)
    v0, v01, v1, scale = (each((curve.phase(0), rest)) for each in maps)
    salt = replace(fitter.salt, tweaks=replace(fitter.salt.tweaks, floor=0))
    model, parameters = FluxModel(salt, curve), np.array([0, 1, x1, c])
    ours = model.relative_variance(curve, parameters[None])[0] * model.flux(curve, parameters) ** 2
    average = model.flux(curve, np.array([0, 1, 0, c]))
    assert_allclose(ours, (average * scale) ** 2 * (v0 + 2 * x1 * v01 + x1**2 * v1), rtol=1e-6)


@pytest.mark.parametrize("band", "gri")
def test_the_model_covariance_is_as_close_to_snfits_as_sncosmos_is(fitter, examples, band):
    times = np.array([-30.0, -20, -10, 0, 10, 20, 30, 40, 50, 80])
    curve = blank_curve(fitter, [f"sdss{band}"], times, z=0.15)
    ours = FluxModel(fitter.salt, curve).relative_covariance(curve, [6.5, 1.0, -1.0, 0.0])
    snfit = np.loadtxt(examples(f"sncosmo_examples/salt2_rcov_snfit_SDSS{band}.dat"), skiprows=1)
    assert_allclose(snfit, ours, rtol=6e-5)  # the tolerance of sncosmo's own test


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_a_very_narrow_band_gives_snfits_spectrum(fitter, examples, number):
    path = examples(f"sncosmo_examples/salt2_timeseries_{number}.dat")
    header = [line.split() for line in path.read_text().splitlines() if line.startswith("@")]
    z, *parameters = (float(value) for _, value in header)
    time, wave, snfit = np.loadtxt(path, comments=["#", "@"], unpack=True)
    waves, band = np.unique(wave, return_inverse=True)
    spike = replace(fitter.salt.b_band, response=np.ones(1), extinction=np.zeros(1))
    bands = tuple(replace(spike, wave=np.array([each])) for each in waves)
    curve = Photometry("spectra", time, snfit, snfit, band, bands, z, 0.0)
    # snfit writes the rest-frame flux density. No fitted band is centred below 2500 Å.
    inner = (np.abs(curve.phase(parameters[0]) - 15) < 35) & (wave / (1 + z) > 2500)
    ours = FluxModel(fitter.salt, curve).flux(curve, np.array(parameters)) * (1 + z) ** 2
    assert inner.sum() > 50
    assert_allclose(ours[inner], snfit[inner], rtol=1e-5)


def test_the_jacobian_is_the_derivative_of_the_flux(fitter):
    curve = blank_curve(fitter, FILTERS, PHASES[2:-2] + 0.123, z=0.2)
    model, at = FluxModel(fitter.salt, curve), np.array([0.0, 1e-4, 0.7, 0.1])
    steps = np.diag([1e-5, 1e-9, 1e-3, 1e-6])  # m_B barely moves with x1, so its step is long
    slopes = [
        (model.flux(curve, at + h) - model.flux(curve, at - h)) / (2 * h.sum()) for h in steps
    ]
    assert_allclose(model.jacobian(curve, at), np.transpose(slopes), rtol=1e-6)
    magnitude = [peak_magnitude(fitter.salt.peak_flux, *(at + h)[1:]) for h in [*steps, *-steps]]
    slopes = np.subtract(magnitude[:4], magnitude[4:]) / (2 * steps.diagonal())
    assert_allclose(peak_magnitude_gradient(fitter.salt.peak_flux, *at[1:]), slopes[1:], rtol=1e-5)


def test_mb_is_on_snfits_bd17_system_with_or_without_its_files(fitter):
    vega = fitter.calibration.band("STANDARD::B", "VEGA")
    assert_allclose(fitter.salt.b_band.response, vega.response, rtol=1e-6)
    assert_allclose(
        LightCurveFitter(snfit_data=None).salt.peak_flux, fitter.salt.peak_flux, rtol=1e-6
    )


def test_a_megacam_filter_follows_the_focal_plane(fitter, sncosmo):
    for radius in (1.0, 14.0):
        ours = fitter.calibration.band("MEGACAMPSF::r", "AB_B12", radius)
        assert ours.mean_wave == pytest.approx(
            sncosmo.get_bandpass("megacampsf::r", radius).wave_eff
        )
    with pytest.raises(InputError, match="X_FOCAL_PLANE"):
        fitter.calibration.band("MEGACAMPSF::r", "AB_B12")


def test_a_gzipped_snana_model_keeps_its_magnitude_offset(fitter, examples):
    salt = LightCurveFitter(str(examples("SALT2.B21_MODEL000"))).salt
    magnitudes = [peak_magnitude(each.peak_flux, 1, 0, 0) for each in (salt, fitter.salt)]
    assert magnitudes[0] - magnitudes[1] == pytest.approx(0.27, abs=0.03)


def test_a_faint_wing_outside_the_model_is_dark_and_a_real_one_drops_the_band(fitter, tmp_path):
    curves = {}
    for name, leak in [("clean", 0), ("faint", 1e-5), ("strong", 1e-2)]:
        path = tmp_path / f"{name}.dat"
        np.savetxt(path, [[5000, 0], [5500, 1], [6000, leak], [12000, leak]])
        curves[name] = blank_curve(fitter, [str(path)], PHASES[2:-2], z=0.05)
    usable = [Window().usable_bands(fitter.salt, curve)[0] for curve in curves.values()]
    assert usable == [True, True, False]
    clean, faint = (
        FluxModel(fitter.salt, curves[name]).flux(curves[name], [0, 1, 0, 0])
        for name in ("clean", "faint")
    )
    assert_allclose(faint, clean, rtol=1e-3)


@pytest.mark.parametrize("model", ["salt2", "no-such-folder", "salt2:9.9", "."])
def test_an_unknown_model_is_refused(sncosmo, model):
    with pytest.raises(InputError, match="model: cannot load"):
        _ = LightCurveFitter(model).salt
