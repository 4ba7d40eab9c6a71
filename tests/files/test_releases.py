"""The releases, against their papers' counts and a plain reading of their files."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from cobaya_snia.files.supernovae.releases import RELEASES
from cobaya_snia.files.supernovae.settings import MissingFiles


@pytest.fixture
def read(data):
    def release(name, dataset_file=None):
        dataset_file, root = (
            dataset_file or RELEASES[name].dataset_file,
            RELEASES[name].root(data("")),
        )
        data(root / dataset_file)
        return RELEASES[name].read(dataset_file, root)

    return release


def total(sample):
    return sample.systematics.blocks[0, 0] + np.diag(sample.errors[:, 0, 0])


def test_jla_has_its_four_surveys_and_nothing_added(read, data):
    sample = read("JLA", "JLA/jla_v0only.dataset")
    assert sample.label == "JLA-v0"
    assert Counter(sample.surveys) == {"SNLS": 239, "SDSS": 374, "low-z": 118, "HST": 9}
    dmb, mass = np.loadtxt(data("sn_data/JLA/jla_lcparams.txt"), usecols=(5, 10), unpack=True)
    assert np.array_equal(sample.errors[:, 0, 0], dmb**2)
    assert np.array_equal(sample.massive_host, mass > 10)


def test_snls3_has_the_variance_of_conley_et_al(read, data):
    sample = read("SNLS3")
    assert Counter(sample.surveys) == {"SNLS": 242, "SDSS": 93, "low-z": 123, "HST": 14}
    path = RELEASES["SNLS3"].source.find(data("")) / "snls_3rdyear_lcparams.txt"
    z, dz, dmb, s, cov_m_c, survey = np.loadtxt(path, usecols=(1, 3, 5, 6, 13, 15), unpack=True)
    intrinsic = np.array([0.0675, 0.1133, 0.0815, 0.0989])[survey.astype(int)]
    redshift = (5 * (1 + z) / (np.log(10) * z * (1 + z / 2))) ** 2 * (dz**2 + 0.0005**2)
    np.testing.assert_allclose(sample.errors[:, 0, 0], dmb**2 + intrinsic**2 + redshift)
    assert np.array_equal(sample.values[:, 1], s - 1)
    assert np.array_equal(sample.errors[:, 0, 2], cov_m_c)
    for pair, name in [((1, 1), "va"), ((0, 2), "v0b"), ((1, 2), "vab")]:
        numbers = np.array(path.with_name(f"snls3_{name}_covmatrix.dat").read_text().split(), float)
        np.testing.assert_allclose(sample.systematics.blocks[pair].ravel(), numbers[1:], atol=1e-9)


@pytest.mark.parametrize(
    ("name", "count", "matrix_is_total"),
    [
        ("JLACompressed", 31, True),
        ("Pantheon", 1048, False),
        ("PantheonPlus", 1701, True),
        ("Union3", 22, True),
        ("DESY5", 1829, False),
        ("DESDovekie", 1820, True),
    ],
)
def test_standardised_releases_count_their_errors_once(read, data, name, count, matrix_is_total):
    sample = read(name)
    assert len(sample) == count and sample.standardised
    assert sample.massive_host is None and sample.calibrator_mu is None
    assert not sample.values[:, 1:].any()
    assert sample.errors.any() != matrix_is_total
    assert not RELEASES[name].source.missing(data(RELEASES[name].source.folder))


def test_pantheon_plus_cuts_slice_the_covariance(read, data):
    assert len(read("PantheonPlus").cut(z_min=0.01)) == 1590
    sample = read("PantheonPlusSH0ES").cut(z_min=0.01)
    assert len(sample) == 1657
    table = pd.read_csv(data("sn_data/PantheonPlus/Pantheon+SH0ES.dat"), sep=" ")
    matrix = np.loadtxt(data("sn_data/PantheonPlus/Pantheon+SH0ES_STAT+SYS.cov"), skiprows=1)
    keep = (table.zHD > 0.01) | (table.IS_CALIBRATOR == 1)
    np.testing.assert_allclose(total(sample), matrix.reshape(1701, -1)[keep][:, keep], atol=2e-8)
    np.testing.assert_allclose(sample.values[:, 0], table.m_b_corr[keep])
    np.testing.assert_allclose(sample.calibrator_mu, table.CEPH_DIST.replace(-9, np.nan)[keep])


def test_dovekies_matrix_is_the_inverse_of_the_one_released(read, data):
    upper = np.zeros((1820, 1820))
    with np.load(data("sn_data/DES-Dovekie/covtot_inv_000.npz")) as archive:
        upper[np.triu_indices(1820)] = archive["cov"]
    vector = np.random.default_rng(0).normal(size=1820)
    inverse = upper + np.triu(upper, 1).T
    np.testing.assert_allclose(inverse @ (total(read("DESDovekie")) @ vector), vector, atol=1e-7)


@pytest.mark.parametrize("name", RELEASES)
def test_a_release_that_is_not_installed_says_so(tmp_path, name):
    with pytest.raises(MissingFiles, match=RELEASES[name].dataset_file):
        RELEASES[name].read(RELEASES[name].dataset_file, tmp_path)
