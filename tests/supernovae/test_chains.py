"""Whole runs, as a user makes them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cobaya.run import run
from cobaya.yaml import yaml_dump
from getdist import loadMCSamples

from cobaya_snia import Cosmology, InputError, simulate
from cobaya_snia.cli import main

# The best fit and its error, for flat ΛCDM under the chi2 statistic
EXPECTED = {
    "JLA": {"omegam": (0.3075, 0.0262), "alpha": (0.1403, 0.0065), "beta": (3.099, 0.080)},
    "SNLS3": {"omegam": (0.2267, 0.0385), "alpha": (1.424, 0.107), "beta": (3.257, 0.110)},
}


def cobaya_run(folder, info, *flags, ranks=1):
    (folder / "run.yaml").write_text(yaml_dump(info))
    command = [sys.executable, "-m", "cobaya", "run", "run.yaml", *flags]
    if ranks > 1:
        pytest.importorskip("mpi4py", reason="needs the mpi extra")
        here = Path(sys.executable).parent
        launcher = shutil.which("mpiexec.gforker", path=here) or "mpiexec"
        command = [launcher, "-n", str(ranks), *command]
    local = {"UCX_TLS": "self,sm", "UCX_NET_DEVICES": "lo", "FI_PROVIDER": "shm"}
    return subprocess.run(
        command, cwd=folder, env=os.environ | local, capture_output=True, text=True, timeout=300
    )


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", EXPECTED)
def test_real_data_converge_under_mcmc(name, ranks, tmp_path, v0only, data, info):
    data(f"sn_data/{name}")
    blocks = {"sampler": {"mcmc": {"seed": 3}}, "output": "chain"}
    done = cobaya_run(tmp_path, info(name, v0only if name == "JLA" else {}, **blocks), ranks=ranks)
    assert done.returncode == 0, done.stdout
    assert "The run has converged" in done.stdout
    samples = loadMCSamples(str(tmp_path / "chain"), settings={"ignore_rows": 0.3}, no_cache=True)
    for parameter, (mean, error) in EXPECTED[name].items():
        assert samples.mean(parameter) == pytest.approx(mean, abs=0.35 * error)
        assert samples.std(parameter) == pytest.approx(error, rel=0.2)


def test_a_resumed_mpi_run_grows_every_chain(tmp_path, simulated, info):
    chains = []
    for samples in (300, 600):
        sampler = {"mcmc": {"max_samples": samples, "Rminus1_stop": 1e-9, "learn_every": 10**6}}
        run_info = info("Supernovae", simulated, sampler=sampler, output="chain")
        done = cobaya_run(tmp_path, run_info, "--resume", ranks=2)
        assert done.returncode == 0, done.stdout
        chains.append([np.loadtxt(tmp_path / f"chain.{rank}.txt") for rank in (1, 2)])
    for before, after in zip(*chains, strict=True):
        assert len(after) == 600 and (after[:300] == before).all()
    assert not np.isin(chains[1][0][:, 1], chains[1][1][:, 1]).all()


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_mistake_ends_the_job_with_its_cause_alone(ranks, tmp_path, simulated, info):
    wrong = info("Supernovae", simulated | {"z_min": 9}, sampler={"mcmc": None}, output="chain")
    done = cobaya_run(tmp_path, wrong, ranks=ranks)
    assert done.returncode != 0 and "*ERROR* The cuts leave none" in done.stdout
    assert "Traceback" not in done.stdout + done.stderr


def test_post_reweights_a_chain_to_another_probe(tmp_path, simulated, info):
    root = str(tmp_path / "chain")
    run(info("Supernovae", simulated, sampler={"mcmc": {"seed": 1}}, output=root))
    prior = {"external": "lambda omegam: -((omegam - 0.3) / 0.01) ** 2 / 2"}
    post = {"suffix": "prior", "skip": 0.3, "add": {"likelihood": {"matter": prior}}}
    _, result = run({"output": root, "post": post})
    samples = result.samples(to_getdist=True)
    assert samples.mean("omegam") == pytest.approx(0.3, abs=0.006)
    assert samples.std("omegam") == pytest.approx(0.01, rel=0.2)


def test_minimisations_agree_and_beat_every_sample(v0only, info):
    def result(sampler):
        return run(info("JLA", v0only, "wcdm", sampler=sampler))[1].products()

    minimize = [{"minimize": {"seed": s}} for s in (1, 2, 3)]
    minima = [result(sampler)["minimum"] for sampler in minimize]
    chi2 = [minimum["chi2"] for minimum in minima]
    assert np.ptp(chi2) < 0.01
    assert max(chi2) < result({"mcmc": {"seed": 1, "max_samples": 2000}})["sample"]["chi2"].min()
    assert minima[0]["w"] == pytest.approx(-0.838, abs=0.03)


def test_the_automatic_proposal_is_the_posteriors_covariance(v0only, info):
    sampler = {"mcmc": {"max_samples": 1}}
    _, mcmc = run(info("JLA", v0only, sampler=sampler))
    errors = [error for _, error in EXPECTED["JLA"].values()]
    assert np.sqrt(mcmc.proposer.get_covariance().diagonal()) == pytest.approx(errors, rel=0.1)


def test_the_prior_bounds_a_proposal_that_the_data_leave_free(simulated, info):
    params = {"H0": 70, "free": {"prior": {"dist": "norm", "loc": 5, "scale": 3}}}
    given = info("Supernovae", simulated, params=params, sampler={"mcmc": {"max_samples": 1}})
    given["likelihood"]["blind"] = "lambda free: 0 * free"
    _, mcmc = run(given)
    column = list(mcmc.model.parameterization.sampled_params()).index("free")
    assert mcmc.proposer.get_covariance()[column, column] == pytest.approx(9, rel=0.1)


def test_a_large_simulation_gives_back_its_truth(tmp_path, info):
    truth = {"omegam": 0.25, "w": -0.8, "alpha_0": 0.12, "alpha_1": 0.05, "beta_0": 3, "beta_1": -1}
    flags = "-n 20000 --modes 0 --omegam 0.25 --w -0.8 --alpha 0.12 0.05 --beta 3 -1"
    assert main(["simulate", *flags.split(), "-o", str(tmp_path)]) == 0
    assert truth.items() < json.loads((tmp_path / "truth.json").read_text())["params"].items()
    options = {"dataset_file": str(tmp_path / "simulated.dataset")}
    options |= {"statistic": "hierarchical", "evolution": "linear"}
    sampler = {"mcmc": {"seed": 1, "Rminus1_stop": 0.1}}
    _, mcmc = run(info("Supernovae", options, "wcdm", sampler=sampler))
    samples = mcmc.samples(skip_samples=0.3, to_getdist=True)
    for name, value in truth.items():
        assert samples.mean(name) == pytest.approx(value, abs=3 * samples.std(name))
    assert samples.std("beta_1") < 0.1


def test_a_seed_fixes_a_survey_and_nothing_is_overwritten(tmp_path):
    def table(folder, **options):
        simulate(tmp_path / folder, size=50, cosmology=Cosmology(omk=0.1), **options)
        return (tmp_path / folder / "simulated_lcparams.txt").read_text()

    first = table("a")
    assert "SIMULATED" in first and table("b") == first
    with pytest.raises(InputError, match="--force"):
        table("a", seed=1)
    assert table("a", seed=1, force=True) != first


def test_the_demo_recovers_the_truth_offline(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "-o", "my demo"]) == 0
    assert "cobaya-install" in capsys.readouterr().out
    text = Path("my demo/demo.yaml").read_text(encoding="utf-8")
    assert "cobaya-run --force 'my demo/demo.yaml'" in text and tmp_path.name not in text
    (summary,) = json.loads((tmp_path / "my demo/summary.json").read_text())["runs"]
    assert summary["effective_size"] > 9999 and summary["log_evidence_error"] < 0.05
    for name, truth in {"omegam": 0.3, "alpha": 0.14, "beta": 3.1}.items():
        found = summary["params"][name]
        assert found["mean"] == pytest.approx(truth, abs=3 * found["std"])
    assert list(tmp_path.glob("my demo/figures/triangle*.png"))
    assert main(["demo", "-o", str(tmp_path / "my demo")]) == 1


def test_a_killed_chain_resumes_with_its_rows(tmp_path, simulated, info):
    mcmc = {"Rminus1_stop": 1e-9, "output_every": 200, "seed": 1}
    endless = info("Supernovae", simulated, sampler={"mcmc": mcmc}, output="chain")
    (tmp_path / "run.yaml").write_text(yaml_dump(endless))
    command = [sys.executable, "-u", "-m", "cobaya", "run", "run.yaml"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if "@ 1320 samples" in line)
        process.kill()
    before = np.loadtxt(tmp_path / "chain.1.txt")
    mcmc["max_samples"] = len(before) + 500
    assert cobaya_run(tmp_path, endless, "--resume").returncode == 0
    after = np.loadtxt(tmp_path / "chain.1.txt")
    assert len(after) == len(before) + 500 and (after[: len(before)] == before).all()
