"""Made-up fits with known pdfs, so that most tests need neither sncosmo nor any release."""

import numpy as np
import pytest

from cobaya_snia import fit_lightcurves
from cobaya_snia.core.lightcurves.colour import TERMS, peak_magnitude
from cobaya_snia.core.lightcurves.marginals import GRID_POINTS
from cobaya_snia.core.lightcurves.results import Fit, to_sample
from cobaya_snia.core.supernovae.scatter import Scatter
from cobaya_snia.core.supernovae.simulation import simulate_survey
from cobaya_snia.files.lightcurves.store import STORE, write_store
from cobaya_snia.files.samples import write_table

SIZE = 120


@pytest.fixture(scope="session")
def fits():
    """Each pdf is a Gaussian that is wider to the right of its peak."""
    survey = simulate_survey(SIZE, 3, modes=0)
    sample, made = survey.sample, []
    peak_flux = np.zeros((2, TERMS))
    peak_flux[0, :2], peak_flux[1, 0] = [5.6e-5, 1e-6], 1e-8
    unit = np.linspace(-5, 5, GRID_POINTS)
    pdf = np.exp(-0.5 * (unit / np.where(unit < 0, 0.9, 1.1)) ** 2)
    for row, (mb, x1, c) in enumerate(sample.values):
        covariance = np.eye(5)
        covariance[np.ix_([4, 2, 3], [4, 2, 3])] = sample.errors[row]
        covariance[4, 4] -= Scatter().variance(sample.z_cmb[row])
        x0 = 10 ** (0.4 * (peak_magnitude(peak_flux, 1.0, x1, c) - mb))
        covariance[1, 1] = (0.921 * x0) ** 2 * covariance[4, 4]
        best, sigma = np.array([0, x0, x1, c, mb]), np.sqrt(covariance.diagonal())
        made.append(
            Fit(
                str(sample.names[row]),
                flags=("several_peaks",) if row == 1 else ("few_points",) if row == 2 else (),
                z_hel=sample.z_hel[row],
                z_cmb=sample.z_cmb[row],
                host_mass=survey.log_mass[row],
                best_fit=best,
                hessian_covariance=covariance,
                mean_likelihood=best - 0.05 * sigma,
                marginal_mean=best + 0.16 * sigma,
                posterior_covariance=1.02 * covariance,
                pdf_range=best[:, None] + np.outer(sigma, [-5, 5]),
                pdf_values=np.outer(1 / sigma, pdf),
                peak_flux=peak_flux,
            )
        )
    return made


@pytest.fixture(scope="session")
def folder(fits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fits")
    write_store(folder / STORE, fits, {})
    write_table(folder / "best_fit.txt", to_sample(fits, "best_fit"), total_errors=False)
    return folder


@pytest.fixture(scope="session")
def run():
    """`run(params, **options)` is Cobaya's input for the fits, in flat ΛCDM."""

    def make(params=None, **options):
        return {
            "theory": {"cobaya_snia.Background": None},
            "likelihood": {"cobaya_snia.Supernovae": options},
            "params": {"omk": 0, **(params or {})},
        }

    return make


@pytest.fixture(scope="session")
def jla_fits(data, tmp_path_factory):
    """Real fits of a few JLA supernovae from each survey, two of them among the paper's 11."""
    pytest.importorskip("sncosmo")
    data("snfit_data")
    names = ["03D4ag", "05D3jq", "SDSS10028", "SDSS16737", "Torngasek", "Vilas", "sn2004s"]
    folder = tmp_path_factory.mktemp("jla_fits")
    curves = [data(f"jla_light_curves/lc-{name}.list") for name in names]
    fit_lightcurves(curves, folder, samples=False, workers=1)
    return folder
