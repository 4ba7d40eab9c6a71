"""Runs of independent weighted samples, with their evidence and best fit, and `post` of them."""

import json
from pathlib import Path

import cobaya
import numpy as np
import pytest
from cobaya.input import update_info
from cobaya.yaml import yaml_dump

from cobaya_snia import InputError, report
from cobaya_snia.analyses.report import load_run, load_runs, summarise, terminal_summary

ROWS = 1500
MODEL = {
    "likelihood": {"toy": "lambda x, y: -(x**2 + (y - 1)**2 / 4) / 2"},
    "params": {"x": {"prior": [-30, 30]}, "y": {"prior": [-60, 60]}},
}
HEADER = "weight minuslogpost x y minuslogprior minuslogprior__0 chi2 chi2__toy"


def write_rows(path, weights, x, y):
    chi2, prior = x**2 + (y - 1) ** 2 / 4, np.full(len(x), np.log(60 * 120))
    table = np.column_stack([weights, prior + chi2 / 2, x, y, prior, prior, chi2, chi2])
    np.savetxt(path, table, header=HEADER)


@pytest.fixture
def root(tmp_path):
    """Importance samples of a Gaussian, from one twice as wide."""
    root, unit = tmp_path / "run", np.random.default_rng(0).normal(0, 2, (2, ROWS))
    weights = np.exp(-3 / 8 * (unit**2).sum(axis=0))
    write_rows(f"{root}.1.txt", weights / weights.sum(), unit[0], 1 + 2 * unit[1])
    write_rows(f"{root}.minimum.txt", [1], np.zeros(1), np.ones(1))
    Path(f"{root}.logZ").write_text("logZ: -6.3508\nlogZstd: 4e-03\n")
    info = update_info(MODEL) | {"sampler": {"weighted": {"sampler_type": "nested"}}}
    Path(f"{root}.updated.yaml").write_text(yaml_dump(info))
    return root


def test_every_row_counts_and_the_evidence_and_best_fit_are_shown(root, tmp_path):
    (summary,) = report(root, tmp_path / "report", params=["x"])
    (saved,) = json.loads((tmp_path / "report/summary.json").read_text())["runs"]
    assert (saved["log_evidence"], saved["log_evidence_error"]) == (-6.3508, 0.004)
    assert (saved["rows"], saved["burn_in"], saved["rminus1"], saved["notes"]) == (
        ROWS,
        0,
        None,
        [],
    )
    assert saved["effective_size"] == pytest.approx(ROWS * 7 / 16, rel=0.05)
    assert (saved["chi2"], saved["minimised"], saved["params"]["y"]["best_fit"]) == (0, True, 1)
    y = summary.params["y"]
    assert [y.mean, y.std, y.like_peak, y.like_upper] == pytest.approx([1, 2, 1, 3], abs=0.2)
    printed = terminal_summary([summary])
    assert "-6.3508 ± 0.0040" in printed and "R-1" not in printed and "best sample" not in printed
    assert "−6.3508 ± 0.0040" in (tmp_path / "report/index.html").read_text(encoding="utf-8")
    assert len(load_runs(sorted(tmp_path.glob("run.*")))) == 1


def test_post_keeps_every_row_but_neither_the_evidence_nor_the_best_fit(root):
    source = str(root)
    for suffix, width in [("a", 1), ("b", 0.05)]:
        added = {"likelihood": {suffix: f"lambda x: -((x - 1) / {width})**2 / 2"}}
        cobaya.run({"output": source, "post": {"suffix": suffix, "add": added}})
        source += f".post.{suffix}"
        found = summarise(load_run(source))
        assert (found.burn_in, found.rminus1, found.log_evidence) == (0, None, None)
        assert not found.minimised
        assert bool(found.notes) == (found.effective_size < 100) == (suffix == "b")
    assert summarise(load_run(f"{root}.post.a")).params["x"].mean == pytest.approx(0.5, abs=0.07)


def test_markov_chains_do_not_inherit_the_files_of_the_run_that_they_replace(root):
    sampler = {"mcmc": {"max_samples": 100, "seed": 0, "max_tries": np.inf}}
    cobaya.run(MODEL | {"sampler": sampler}, output=str(root), force=True)
    run = load_run(root)
    assert Path(f"{root}.logZ").exists() and run.evidence is None and not run.minimised


@pytest.mark.parametrize("text", ["", "logZ: 1", "logZ: .nan\nlogZstd: 1", "logZ: [", "a"])
def test_a_damaged_evidence_is_refused_by_name(root, text):
    Path(f"{root}.logZ").write_text(text)
    with pytest.raises(InputError, match=r"run\.logZ"):
        load_run(root)
