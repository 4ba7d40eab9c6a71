"""CosmoMC .dataset files: written and read back, found from any folder, and refused when wrong."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cobaya_snia import InputError
from cobaya_snia.core.supernovae.sample import Blocks, Modes
from cobaya_snia.files.supernovae.datasets import read_dataset, write_dataset
from cobaya_snia.files.supernovae.settings import MissingFiles

ROOT = np.random.default_rng(3).normal(0, 0.01, (6, 6))
TABLE = "#name zcmb mb dmb x1 dx1 color dcolor 3rdvar\na 0.5 23 0.12 1 0.3 0.1 0.03 10.2\n"
WITH_MATRIX = "data_file = {0}t.txt\npecz = 0\nhas_mag_covmat = T\nmag_covmat_file = {0}v0.dat\n"


@pytest.mark.parametrize(
    "systematics",
    [
        None,
        Blocks({(0, 0): ROOT @ ROOT.T, (1, 2): ROOT + ROOT.T}),
        Blocks({(2, 2): ROOT @ ROOT.T, (0, 2): ROOT}, symmetrised=False),
        Modes({0: ROOT[:, :2], 2: ROOT[:, 2:4]}),
    ],
)
def test_a_written_dataset_reads_back(tmp_path, sample, systematics):
    path = write_dataset(tmp_path, replace(sample, systematics=systematics), "mock", "pecz = 1\nhi")
    back = read_dataset(path, None)
    for field in ["names", "surveys", "z_cmb", "z_hel", "values", "massive_host", "label"]:
        assert np.array_equal(getattr(back, field), getattr(sample, field))
    np.testing.assert_allclose(back.errors, sample.errors, rtol=5e-16)  # a square root, squared
    np.testing.assert_equal(*(s and vars(s) for s in (back.systematics, systematics)))


def test_a_failed_write_leaves_nothing(tmp_path, sample):
    with pytest.raises(InputError, match="limit of 1000"):
        write_dataset(tmp_path, replace(sample, systematics=Modes({0: np.ones((6, 1001))})), "mock")
    with pytest.raises(InputError, match="cannot name a file"):
        write_dataset(tmp_path, sample, "../mock")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("prefix", ["", "mine/", "data/", "%DATASETDIR%"])
@pytest.mark.parametrize("with_root", [True, False])
def test_paths_are_relative_to_the_root_or_the_dataset(tmp_path, save, prefix, with_root):
    save(TABLE, "mine/t.txt")
    save("0.01", "mine/v0.dat")
    path = save(WITH_MATRIX.format(prefix), "mine/my.dataset")
    sample = read_dataset("mine/my.dataset", tmp_path) if with_root else read_dataset(path, None)
    assert (sample.label, sample.systematics.blocks[0, 0].item()) == ("my", 0.01)


def test_all_missing_files_are_listed_and_no_others_stand_in(tmp_path, save):
    save(TABLE, "t.txt")
    save("0.01", "v0.dat")
    with pytest.raises(MissingFiles) as caught:
        read_dataset(save(WITH_MATRIX.format("other/"), "my.dataset"), tmp_path)
    assert caught.value.paths == [tmp_path / "other/t.txt", tmp_path / "other/v0.dat"]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_namesake_in_the_working_folder_is_not_read(tmp_path, save, sample, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(TABLE, "mock_lcparams.txt")
    written = write_dataset(tmp_path / "run", sample, "mock")
    by_hand = save("data_file = mock_lcparams.txt", "run/by_hand.dataset")
    assert len(read_dataset(written, tmp_path)) == len(read_dataset(by_hand, Path())) == len(sample)


def test_settings_place_the_host_step(save):
    save(TABLE, "t.txt")
    for lines, hosts in [("", [1]), ("ScriptMCut=10.5 # dex", [0]), ("twoscriptmfit = F", None)]:
        sample = read_dataset(save(f"data_file = t.txt\n{lines}", "my.dataset"))
        np.testing.assert_equal(sample.massive_host, hosts)


def test_raw_fits_under_jlas_settings_still_get_scatter(save):
    save(TABLE.replace("dmb", "mBERR"), "t.txt")
    sample = read_dataset(save("data_file = t.txt\npecz = 0\nintrinsicdisp = 0", "my.dataset"))
    assert sample.errors[0, 0, 0] == pytest.approx(0.12**2 + 0.1**2 + (0.055 * 0.5) ** 2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("has_color_covmat = T", "unknown setting has_color_covmat"),
        ("intrinsic_disp = 0.1", "unknown setting"),
        ("has_mag_covmat = maybe", "must be T or F"),
        ("has_mag_covmat = T", "does not give mag_covmat_file"),
        ("mag_covmat_file = v0.dat", "but not has_mag_covmat"),
        ("pecz = nan", "pecz must be a number"),
        ("data_file = other.txt", "set twice"),
        ("INCLUDE(more.ini)", "line 2"),
        ("format_version = 2", "format version 2"),
    ],
)
def test_a_wrong_setting_is_refused(save, line, message):
    save(TABLE, "t.txt")
    with pytest.raises(InputError, match=f"my.dataset.*{message}"):
        read_dataset(save(f"data_file = t.txt\n{line}", "my.dataset"))
