"""A sample keeps its fit errors apart from each part of its scatter, wherever they are known."""

import numpy as np
import pytest

from cobaya_snia.core.supernovae.simulation import simulate_survey
from cobaya_snia.files.samples import read_sample
from cobaya_snia.files.supernovae.datasets import read_dataset, write_dataset
from cobaya_snia.files.supernovae.releases import RELEASES

RAW = """name z z_err mb mb_err x1 x1_err c c_err host_mass PROBCC_BEAMS
a 0.1 0 19 0.02 0 0.1 0 0.02 11 0
b 0.5 0.002 23 0.04 1 0.3 0.1 0.03 -999 0.5
"""
SLOPE = 5 / np.log(10) * 1.5 / (0.5 * 1.25)  # of the distance modulus, at z = 0.5


def test_each_part_of_a_raw_tables_scatter_is_kept_through_a_cut(save):
    sample = read_sample(save(RAW), scatter={"intrinsic": 0.12}).cut(z_min=0.2)
    np.testing.assert_allclose(sample.fit_errors, [np.diag([0.04, 0.3, 0.03]) ** 2], atol=1e-16)
    sigmas = {"intrinsic": 0.12, "lensing": 0.0275, "host": 0.035}
    sigmas |= {"velocity": SLOPE * 0.001, "redshift": SLOPE * 0.002}
    parts = {name: sigma**2 for name, sigma in sigmas.items()}
    half = 0.04**2 + sum(parts.values())
    assert {name: part.item() for name, part in sample.scatter.items()} == pytest.approx(
        parts | {"contamination": half}
    )
    assert sample.errors[0, 0, 0] == pytest.approx(2 * half)


@pytest.mark.parametrize("text", [RAW.replace("mb_err", "dmb"), "z mu mu_err\n0.5 42 0.2"])
def test_total_errors_are_not_taken_for_a_fits(save, text):
    sample = read_sample(save(text), scatter={"intrinsic": 0.05})
    assert sample.scatter is None and sample.fit_errors is None


def test_a_written_survey_keeps_its_fit_errors(tmp_path):
    survey = simulate_survey(2000, modes=0)
    back = read_dataset(write_dataset(tmp_path, survey.sample, "mock"))
    noise = back.values - survey.true_values
    assert np.mean(noise[:, 0] ** 2 / back.fit_errors[:, 0, 0]) == pytest.approx(1, abs=0.1)
    np.testing.assert_allclose(back.scatter["lensing"], (0.055 * back.z_cmb) ** 2)


def test_jlas_scatter_is_that_of_its_own_file(data):
    sample = RELEASES["JLA"].read(data("sn_data/JLA/jla_v0only.dataset"), data("sn_data"))
    coherent, lensing, _ = np.loadtxt(data("jla_release/sigma_mu.txt"), unpack=True)
    np.testing.assert_allclose(sample.scatter["intrinsic"] ** 0.5, coherent)
    np.testing.assert_allclose(sample.scatter["lensing"] ** 0.5, lensing, atol=5e-4)
    assert np.linalg.eigvalsh(sample.fit_errors).min() > 0


def test_snls3s_fit_errors_are_its_tables(data):
    release = RELEASES["SNLS3"]
    root = release.root(data(""))
    dmb = np.loadtxt(data(root / "SNLS3/snls_3rdyear_lcparams.txt"), usecols=5)
    sample = release.read(release.dataset_file, root)
    np.testing.assert_allclose(sample.fit_errors[:, 0, 0], dmb**2, rtol=1e-9)
