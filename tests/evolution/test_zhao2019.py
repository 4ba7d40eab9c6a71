"""The parts of the reproduction of Zhao (2019) that need no chains."""

from importlib import import_module
from pathlib import Path

import pytest
from cobaya.grid_tools.gridconfig import makeGrid
from cobaya.input import update_info
from cobaya.yaml import yaml_load_file

from cobaya_snia.files.supernovae.datasets import read_dataset


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    return import_module("reproduce_zhao2019")


def test_cobayas_grid_has_the_runs_of_the_script(script, tmp_path):
    makeGrid(str(tmp_path), str(script.grid.GRID))
    inputs, roots = script.grid.inputs(), script.grid.roots_in(tmp_path)
    assert len(list(tmp_path.glob("input_files/*.yaml"))) == 2 * len(inputs)  # with minimisers
    for name, info in inputs.items():
        written = yaml_load_file(str(tmp_path / "input_files" / f"base_{name}.yaml"))
        assert written == info | {"output": str(roots[name])}
    assert "alpha" in update_info(written)["params"]


def test_the_papers_significances_are_roughly_recovered_and_arise_in_mocks(script, data):
    dataset = data("sn_data/JLA/jla_v0only.dataset")
    scores = script.calibration.Scores(read_dataset(dataset, dataset.parents[1]))
    assert scores.data[1] == pytest.approx(script.calibration.PUBLISHED["beta"], rel=0.12)
    assert sum(scores.of_mock(number)[1, 0] for number in range(6)) / 6 > 8
