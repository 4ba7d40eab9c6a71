"""`simulate` with magnitude limits, dust, outliers and a user's n(z)."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from cobaya_snia import Cosmology, InputError, simulate
from cobaya_snia.cli import main
from cobaya_snia.files.supernovae.datasets import read_dataset

RELEASED = Path(__file__).parents[1] / "released/survey"


def survey(folder, size=4000, **options):
    return read_dataset(simulate(folder, size=size, modes=0, force=True, **options))


def residuals(sample):
    return sample.values @ [1, 0.14, -3.1] - Cosmology().distance_modulus(sample.z_cmb) + 19.085


def test_no_new_option_gives_the_released_survey(tmp_path):
    old = read_dataset(RELEASED / "simulated.dataset")
    seed = json.loads((RELEASED / "truth.json").read_text())["seed"]
    modes = old.systematics.shifts[0].shape[1]
    new = read_dataset(simulate(tmp_path, size=len(old), seed=seed, modes=modes))
    assert new.values == pytest.approx(old.values, abs=1e-6)
    assert new.errors == pytest.approx(old.errors, abs=1e-12)


def test_redshifts_follow_the_users_table(tmp_path):
    (tmp_path / "nz.txt").write_text("z n(z)\n0 0\n0.5 3\n1 0\n")
    sample = survey(tmp_path, redshifts=tmp_path / "nz.txt")
    assert stats.kstest(sample.z_cmb, stats.triang(0.5).cdf).pvalue > 0.01
    assert sample.z_cmb.min() >= 0.01
    assert residuals(sample).mean() == pytest.approx(0, abs=0.01)  # no selection unless asked for


def test_a_limit_keeps_supernovae_with_the_stated_chance(tmp_path):
    options = {"size": 10_000, "redshifts": ([0.7, 0.71], [1, 1])}
    everything = survey(tmp_path, seed=1, **options).values[:, 0]
    found = survey(tmp_path, mag_limits=24, **options).values[:, 0]
    expected = np.average(everything, weights=stats.norm.sf(everything, 24, 0.3))
    assert found.mean() == pytest.approx(expected, abs=0.01)
    assert found.mean() < everything.mean() - 0.1


def test_dust_gives_colours_a_red_tail(tmp_path):
    colours = survey(tmp_path, dust=0.15).values[:, 2]
    assert colours.mean() == pytest.approx(0.15 - 0.07, abs=0.01)
    assert stats.moment(colours, 3) == pytest.approx(2 * 0.15**3, rel=0.25)


def test_the_command_names_its_outliers(tmp_path):
    assert main(["simulate", "-n", "4000", "--outliers", "0.1", "-o", str(tmp_path)]) == 0
    sample = read_dataset(tmp_path / "simulated.dataset")
    truth = json.loads((tmp_path / "truth.json").read_text())["population"]
    named = np.isin(sample.names, truth["outliers"])
    assert named.mean() == pytest.approx(0.1, abs=0.015)
    extra = residuals(sample)[named].var() - residuals(sample)[~named].var()
    assert extra == pytest.approx(0.7**2, rel=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mag_limits": 22}, "one for each of low-z"),
        ({"mag_limits": True, "redshifts": ([0.1, 1], [1, 1])}, "one, for your n"),
        ({"mag_limits": 12, "redshifts": ([0.1, 1], [1, 1])}, "too bright"),
        ({"redshifts": ([1, 0.1], [1, 1])}, "z must increase"),
        ({"redshifts": ([0.1, 1], [1])}, "two arrays"),
        ({"redshifts": ([0.1, 1], [0, 0])}, "not all zero"),
        ({"redshifts": ([0.1, 1], [1, 1]), "lightcurves": "salt2.4"}, "four built-in"),
        ({"dust": -1}, "dust"),
        ({"outliers": 5}, "share"),
    ],
)
def test_mistakes_are_refused(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        simulate(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
