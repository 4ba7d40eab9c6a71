"""What a report says of a run's priors, of its fit and of its data, after `post` too."""

import shutil
from pathlib import Path

import cobaya
import numpy as np
import pytest
from cobaya.model import get_model
from scipy import stats

from cobaya_snia import report, simulate
from cobaya_snia.analyses.report import compare, load_run, load_runs, summarise
from cobaya_snia.core.supernovae.goodness import is_too_good
from cobaya_snia.files.chains import write_chains
from cobaya_snia.files.supernovae.rows import FIRST_RELEASE

BACKGROUND = {"cobaya_snia.Background": None}
SHORT = {"mcmc": {"max_samples": 200, "seed": 0}}
ON_BARYONS = "Depends on the prior of ombh2."


def post(root, remove, add):
    block = {"suffix": "p", "remove": {"likelihood": remove}, "add": {"likelihood": add}}
    cobaya.run({"output": str(root), "post": block, "force": True})
    return f"{root}.post.p"


def test_post_that_swaps_releases_reports_the_new_one(data, tmp_path):
    data("sn_data/PantheonPlus"), data("sn_data/Union3")
    info = {"theory": BACKGROUND, "likelihood": {"cobaya_snia.PantheonPlus": None}}
    cobaya.run(info | {"sampler": SHORT}, output=str(tmp_path / "run"))
    root = post(tmp_path / "run", "cobaya_snia.PantheonPlus", {"cobaya_snia.Union3": None})
    (summary,) = report(root, tmp_path / "report", params=["omegam"])
    assert summary.params["sn_chi2"].best_fit == pytest.approx(23.96, abs=0.1)
    assert (tmp_path / "report/figures/hubble_diagram.png").exists()
    assert "Left out" not in (tmp_path / "report/index.html").read_text()


@pytest.mark.parametrize(
    "options", [{}, {"statistic": "bayesian", "offsets": "sample"}, {"use_abs_mag": True}]
)
def test_post_that_changes_a_raw_fit_gives_its_chi2_in_every_row(options, tmp_path):
    name, dataset = "cobaya_snia.Supernovae", simulate(tmp_path / "data", size=100, seed=1)
    old = {name: {"dataset_file": str(dataset), **options}}
    new = {name: old[name] | {"z_min": 0.03}}
    info = {"theory": BACKGROUND, "likelihood": old, "sampler": SHORT}
    cobaya.run(info, output=str(tmp_path / "run"))
    run = load_run(post(tmp_path / "run", name, new))
    model = get_model({"theory": BACKGROUND, "likelihood": new})
    for row in (0, 40, -1):
        point = {key: run[key][row] for key in model.parameterization.sampled_params()}
        derived = model.logposterior(point, as_dict=True)["derived"]
        for key in ("sn_chi2", "sn_logdet"):
            assert run[key][row] == pytest.approx(derived[key], abs=0.02)
    assert len(run.setup.supernovae().sample) < 100


def test_post_keeps_the_chi2_of_supernovae_only_with_them(tmp_path):
    name, dataset = "cobaya_snia.Supernovae", simulate(tmp_path / "data", size=100, seed=1)
    likelihoods = {name: {"dataset_file": str(dataset)}, "a": "lambda omegam: -omegam"}
    info = {"theory": BACKGROUND, "likelihood": likelihoods, "params": {"H0": 70}, "sampler": SHORT}
    cobaya.run(info, output=str(tmp_path / "run"))
    kept = load_run(post(tmp_path / "run", "a", {"b": "lambda omegam: omegam"}))
    assert np.array_equal(kept["sn_chi2"], load_run(tmp_path / "run")["sn_chi2"])

    chain = load_run(tmp_path / "run", burn_in=0)

    def alike(omegam):  # so that the weights stay as they are
        return -chain[f"chi2__{name}"][abs(chain["omegam"] - omegam).argmin()] / 2

    assert "sn_chi2" not in load_run(post(tmp_path / "run", name, {"b": alike})).columns


@pytest.mark.parametrize(
    ("release", "options", "folder", "supernovae"),
    [
        ("Union3", {}, "sn_data/Union3", 2087),
        ("JLACompressed", {}, "jla_release", 740),
        ("Union3", {"z_max": 1}, "sn_data/Union3", None),
    ],
)
def test_bic_counts_the_supernovae_behind_a_compression(
    release, options, folder, supernovae, model_run, data
):
    data(folder)
    likelihoods, lcdm = {release: options, "BAO": {}, "CMB": {}}, {"omegam": (0.3, 0.01)}
    cpl = lcdm | {"w": (-0.7, 0.1), "wa": (-1, 0.3)}
    runs = load_runs(
        [
            model_run(likelihoods, lcdm, "lcdm", rows=8000, floor=43.60),
            model_run(likelihoods, cpl, "cpl", "cpl", rows=8000, floor=29.80),
        ]
    )
    found = compare(runs, [summarise(run) for run in runs])[1].comparison
    expected = supernovae and pytest.approx(-13.80 + 2 * np.log(supernovae + 13 + 3), abs=0.02)
    assert found.delta_bic == expected


def test_bic_prefers_a_cosmological_constant_with_union3(data, tmp_path):
    data("sn_data/Union3")
    roots = [str(tmp_path / model) for model in ("lcdm", "cpl")]
    for root in roots:
        blocks = {
            "theory": {"cobaya_snia.Background": {"dark_energy": Path(root).name}},
            "likelihood": {f"cobaya_snia.{name}": None for name in ("Union3", "BAO", "CMB")},
            "sampler": {"cobaya_snia.Sampler": {"ess": 500, "seed": 1}},
        }
        cobaya.run(blocks, output=root)
    runs = load_runs(roots)
    found = compare(runs, [summarise(run) for run in runs])[1].comparison
    assert found.delta_bic == pytest.approx(29.80 - 43.60 + 2 * np.log(2087 + 13 + 3), abs=0.02)


def test_a_run_of_the_first_release_is_compared_with_a_new_one(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parents[1] / "released", tmp_path / "copy"))
    likelihood = {
        "cobaya_snia.Supernovae": {"dataset_file": "survey/simulated.dataset", "z_max": 2}
    }
    cobaya.run({"theory": BACKGROUND, "likelihood": likelihood, "sampler": SHORT}, output="new")
    runs = load_runs(["chains/run", "new"])
    assert runs[0].setup.supernovae().prefer == FIRST_RELEASE
    assert compare(runs, [summarise(run) for run in runs])[0].comparison.reference == "new"


@pytest.mark.parametrize("dark_energy", ["lcdm", "cpl"])
def test_bao_alone_measure_h_rd_and_leave_H0_to_the_prior(dark_energy, tmp_path):
    theory = {"cobaya_snia.Background": {"dark_energy": dark_energy}}
    info = {"theory": theory, "likelihood": {"cobaya_snia.BAO": None}}
    mcmc = {"max_samples": 3000, "seed": 1, "Rminus1_stop": 0}
    cobaya.run(info | {"sampler": {"mcmc": mcmc}}, output=str(tmp_path / "run"))
    run = load_run(tmp_path / "run")
    found = summarise(run).params
    assert ON_BARYONS in found["H0"].notes and found["H0"].prior_bounded
    assert ON_BARYONS not in found["omegam"].notes + found["hrd"].notes

    model = get_model(info | {"params": {"rdrag": None}})
    point = {name: run.best_fit[name] for name in model.parameterization.sampled_params()}
    rdrag = model.logposterior(point, as_dict=True)["derived"]["rdrag"]
    assert found["hrd"].best_fit == pytest.approx(point["H0"] / 100 * rdrag, rel=1e-6)
    if dark_energy == "lcdm":  # DESI DR2 gives 101.54 ± 0.73 Mpc
        assert (found["hrd"].mean, found["hrd"].std) == pytest.approx((101.54, 0.73), abs=0.15)


def test_measured_baryons_leave_H0_unmarked(gaussian_run):
    priors, errors = {"H0": [50, 90], "ombh2": [0.015, 0.03]}, np.array([0.6, 5e-4])
    covariance = np.outer(errors, errors) * [[1, 0.9], [0.9, 1]]
    assert (
        summarise(load_run(gaussian_run(priors, [68, 0.022], covariance))).params["H0"].notes == []
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_dozen_effective_samples_are_only_not_converged(seed, tmp_path):
    w, wa = np.random.default_rng(seed).normal([[-1], [0]], 0.1, (2, 3000))
    weights = 0.85 ** np.argsort(np.argsort(-w))  # as if new data wanted a far higher w
    columns = {"weight": weights, "chi2": -2 * np.log(weights), "w": w, "wa": wa}
    params = {"w": {"prior": [-3, 1]}, "wa": {"prior": {"dist": "norm", "scale": 0.1}}}
    write_chains(tmp_path / "run", [columns], {"params": params, "likelihood": {"a": {}}})
    summary = summarise(load_run(tmp_path / "run"))
    assert summary.notes == ["Not converged: the weights leave under 100 effective rows."]
    assert summary.params["w"].notes == summary.params["wa"].notes == summary.fom_notes == []


def test_a_pdf_that_ends_abruptly_far_from_its_prior_is_not_blamed_on_it(tmp_path):
    x = np.random.default_rng(0).uniform(-1, 0, 300)
    columns = {"weight": np.exp(3 * x), "chi2": -6 * x, "x": x}
    info = {"params": {"x": {"prior": [-30, 30]}}, "likelihood": {"a": {}}}
    write_chains(tmp_path / "run", [columns], info)
    assert "prior" not in "".join(summarise(load_run(tmp_path / "run")).params["x"].notes)


@pytest.mark.parametrize(
    ("chi2", "count", "marked"),
    [(457, 1590, True), (1403, 1590, False), (1640, 1829, False), (1, 22, True), (9, 22, False)],
)
def test_chi2_far_too_low_is_marked(chi2, count, marked):
    assert is_too_good(chi2, count) == marked


@pytest.mark.parametrize("count", [3, 22, 100, 1590, 100_000])
def test_chance_is_not_too_good(count):
    assert not is_too_good(stats.chi2(count).ppf(1e-6), count)
