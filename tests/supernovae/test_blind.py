"""`blind`: a hidden shift of the cosmology, which leaves the rest of an analysis alone."""

import logging

import numpy as np
import pytest
from cobaya import LoggedError, get_model, load_samples, run
from cobaya.input import update_info
from cobaya.likelihoods.sn.pantheon import Pantheon
from getdist import loadMCSamples
from getdist.covmat import CovMat
from hypothesis import given
from hypothesis import strategies as st

from cobaya_snia import Cosmology, InputError, compare, distances, report
from cobaya_snia.components.standing import refuse_unblinding, standing
from cobaya_snia.core.supernovae.altered import BLIND_REACH, _hidden

SAMPLER = {"cobaya_snia.Sampler": {"ess": 500, "seed": 1}}


def best_fit(info):
    products = run(info | {"sampler": SAMPLER})[1].products()
    errors = zip(
        products["sample"].sampled_params, products["sample"].cov().diagonal(), strict=True
    )
    return products["minimum"].data.iloc[0].to_dict() | {f"{p} error": v**0.5 for p, v in errors}


@given(st.text(min_size=1, alphabet=st.characters(codec="utf-8")))
def test_every_word_moves_every_parameter(word):
    for name, reach in BLIND_REACH.items():
        assert reach / 4 < abs(getattr(_hidden(word), name) - getattr(Cosmology(), name)) <= reach


def test_a_word_gives_the_same_shift_in_every_version():
    assert (_hidden("heron").omegam, _hidden("heron").w) == pytest.approx((0.22905934, -0.9384187))


@pytest.mark.parametrize("statistic", ["chi2", "population"])
def test_only_the_cosmology_moves(statistic, simulated, info):
    options = simulated | {"statistic": statistic}
    seen, hidden = (
        best_fit(info("Supernovae", options | {"blind": word}, "wcdm")) for word in (None, "heron")
    )
    assert abs(hidden["omegam"] - seen["omegam"]) > 0.01
    assert abs(hidden["w"] - seen["w"]) > 0.02
    for name in ("alpha", "beta"):
        assert hidden[name] == pytest.approx(seen[name], abs=seen[f"{name} error"] / 50)
    assert hidden["sn_chi2"] == pytest.approx(seen["sn_chi2"], abs=0.1)


def test_calibrators_stay_and_so_the_hubble_constant_is_hidden(data, info):
    data("sn_data/PantheonPlus")
    seen, hidden = (
        best_fit(info("PantheonPlusSH0ES", {"blind": w}, "wcdm")) for w in (None, "heron")
    )
    assert hidden["H0"] / seen["H0"] == pytest.approx(_hidden("heron").H0 / 70, rel=1e-3)
    assert hidden["sn_chi2"] == pytest.approx(seen["sn_chi2"], abs=0.3)


def test_outputs_are_marked_and_hold_only_shifted_distances(simulated, info, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    blind = info("Supernovae", simulated | {"blind": "heron"})
    model = get_model(blind)
    assert standing(model.info()["likelihood"]) == ["blinded"]
    assert "simulated survey (blinded)" in caplog.text
    hidden, seen = (
        distances(blind, tmp_path / "a"),
        distances(info("Supernovae", simulated), tmp_path / "b"),
    )
    assert np.ptp(hidden.mu - seen.mu) > 0.02
    for name in ("distances.csv", "compressed.dataset"):
        assert "blinded" in (tmp_path / "a" / name).read_text()


@pytest.mark.parametrize("word", ["heron", "grey # héron = 2", 0])
def test_blinded_distances_stay_marked_and_are_not_shifted_again(word, simulated, info, tmp_path):
    written = distances(info("Supernovae", simulated | {"blind": word}), tmp_path)
    for option, path, held in [
        ("table", tmp_path / "distances.csv", written.mu),
        ("dataset_file", written.dataset, written.magnitudes),
    ]:
        for told in ({}, {"blind": word}):
            model = get_model(info("Supernovae", {option: str(path)} | told))
            sample = model.likelihood["cobaya_snia.Supernovae"].sample
            assert sample.values[:, 0] == pytest.approx(held, abs=1e-6)
            assert sample.label.count("blinded") == 1
            assert standing(model.info()["likelihood"]) == ["blinded"]
            assert "blinded" in model.parameterization.derived_params()
        for other in ("egret", None):
            with pytest.raises(LoggedError, match="blinded already"):
                get_model(info("Supernovae", {option: str(path), "blind": other}))


def test_every_reader_of_a_blinded_compression_knows_it(simulated, info, tmp_path):
    written = distances(info("Supernovae", simulated | {"blind": "heron"}), tmp_path)
    files = {"table": "compressed_lcparams.txt", "covariance": "compressed_covmat.txt"}
    parts = files | {"path": str(tmp_path), "covariance_is": "systematic", "blind": "heron"}
    whole = {"dataset_file": str(written.dataset)}
    for name, options in [("Supernovae", parts), ("Union3", whole | {"blind": "heron"})]:
        sample = get_model(info(name, options)).likelihood[f"cobaya_snia.{name}"].sample
        assert sample.values[:, 0] == pytest.approx(written.magnitudes, abs=1e-6)
    with pytest.raises(LoggedError, match="blinded already, with the word heron"):
        get_model(info("Union3", whole))


def test_cobaya_reads_a_blinded_compression(data, simulated, info, tmp_path):
    data("sn_data/Pantheon")  # without which its class refuses any file
    written = distances(info("Supernovae", simulated | {"blind": "heron"}), tmp_path)
    cobayas = Pantheon({"dataset_file": str(written.dataset), "path": str(tmp_path)})
    assert cobayas.mag == pytest.approx(written.magnitudes, abs=1e-6)


def test_blinded_distances_keep_their_word_with_calibrators(data, info, tmp_path):
    data("sn_data/PantheonPlus")
    written = distances(info("PantheonPlusSH0ES", {"blind": "heron"}), tmp_path)
    again = info("Supernovae", {"dataset_file": str(written.dataset)})
    model = get_model(again | {"params": {"H0": [50, 90]}})
    assert written.dataset.name == "calibrated.dataset"
    assert model.info()["likelihood"]["cobaya_snia.Supernovae"]["blind"] == "heron"


def test_a_list_of_blinded_and_unblinded_distances_is_refused(simulated, info, tmp_path):
    distances(info("Supernovae", simulated | {"blind": "heron", "z_max": 0.3}), tmp_path / "a")
    distances(info("Supernovae", simulated | {"z_min": 0.3}), tmp_path / "b")
    tables = [str(tmp_path / name / "distances.csv") for name in "ab"]
    with pytest.raises(LoggedError, match="not blinded alike"):
        get_model(info("Supernovae", {"table": tables, "mb_convention": "same"}))


@pytest.mark.parametrize(("first", "then"), [("heron", None), (None, "heron"), ("heron", "egret")])
def test_a_chain_resumes_only_as_it_was_blinded(first, then, simulated, info, tmp_path):
    rest = {"sampler": {"mcmc": {"max_samples": 20, "seed": 1}}, "output": str(tmp_path / "run")}
    run(info("Supernovae", simulated | {"blind": first}) | rest)
    stored = {path: path.read_bytes() for path in tmp_path.glob("run.*")}
    with pytest.raises(LoggedError, match="blinded otherwise"):
        run(info("Supernovae", simulated | {"blind": then}) | rest, resume=True, allow_changes=True)
    assert {path: path.read_bytes() for path in stored} == stored


@pytest.mark.parametrize(("first", "then"), [("heron", None), (None, "heron"), ("heron", "egret")])
def test_a_chain_is_minimised_and_reported_only_with_its_own_word(
    first, then, simulated, info, tmp_path
):
    def job(word, name):
        rest = {"sampler": SAMPLER, "output": str(tmp_path / name)}
        return info("Supernovae", simulated | {"blind": word}) | rest

    run(job(first, "run"))
    run(job(first, "run"), minimize=True, force=True)
    # Cobaya's `force` deletes the minimiser's yaml files before any component is asked.
    kept = set(tmp_path.glob("run.*")) - set(tmp_path.glob("run.minimize.*"))
    stored = {path: path.read_bytes() for path in kept}
    assert tmp_path / "run.minimum" in stored
    with pytest.raises(LoggedError, match="blinded otherwise"):
        run(job(then, "run"), minimize=True, force=True)
    assert {path: path.read_bytes() for path in stored} == stored

    run(job(then, "other"))
    with pytest.raises(InputError, match=r"run and .*other are not blinded alike"):
        report([tmp_path / "run", tmp_path / "other"], tmp_path / "report")
    assert not (tmp_path / "report").exists()


def test_a_minimiser_without_a_chain_takes_any_word_and_says_so(simulated, info, tmp_path):
    rest = {"sampler": SAMPLER, "output": str(tmp_path / "run")}
    run(info("Supernovae", simulated) | rest, test=True)
    run(info("Supernovae", simulated | {"blind": "heron"}) | rest, minimize=True, force=True)
    assert "blinded" in (tmp_path / "run.minimum").read_text()


def test_cobayas_own_supernovae_count_as_unblinded_under_any_name(simulated, info):
    blinded = update_info(info("Supernovae", simulated | {"blind": "heron"}))["likelihood"]

    def beside(name):
        other = update_info({"likelihood": {"mine": {"class": name}}})["likelihood"]
        refuse_unblinding({"A": blinded, "B": other})

    beside("bao.desi_dr2")
    with pytest.raises(InputError, match="A and B are not blinded alike"):
        beside("sn.union3")


def test_a_grid_that_forgets_the_word_in_one_place_is_refused(simulated, info, tmp_path):
    blind = simulated | {"blind": "heron"}
    written = {"dataset_file": str(distances(info("Supernovae", blind), tmp_path).dataset)}
    for options in (blind, written):
        data = {
            "A": {"cobaya_snia.Supernovae": options},
            "B": {"cobaya_snia.Supernovae": simulated},
        }
        with pytest.raises(InputError, match="LCDM / A and LCDM / B are not blinded alike"):
            compare({"models": {"LCDM": None}, "data": data}, tmp_path / "out")
        assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("sampler", [SAMPLER, {"mcmc": {"max_samples": 90, "seed": 1}}])
def test_every_file_of_a_run_says_so_and_is_still_read(sampler, simulated, info, tmp_path):
    root = str(tmp_path / "run")
    given = info("Supernovae", simulated | {"blind": "heron"}) | {"sampler": sampler}
    for how in ({}, {"resume": True}, {"minimize": True}):
        run(given | {"output": root}, **how)
    run({"output": root, "post": {"suffix": "a", "add": {"prior": {"a": "lambda alpha: -alpha"}}}})
    texts = {path.name: path.read_text() for path in tmp_path.glob("run.*")}
    ends = ["covmat", "progress", "checkpoint"] if "mcmc" in sampler else ["logZ"]
    for end in ["1.txt", "minimum", "minimum.txt", "post.a.1.txt", *ends]:
        assert "blinded" in texts[f"run.{end}"]
    assert [name for name, text in texts.items() if "blind" not in text] == []
    assert set(load_samples(root, combined=True)["blinded"]) == {1}
    assert loadMCSamples(root).getBestFit().getParamDict()["blinded"] == 1
    if "mcmc" in sampler:
        assert CovMat(f"{root}.covmat").matrix.shape == (3, 3)


def test_a_post_that_unblinds_must_remove_the_mark(simulated, info, tmp_path):
    blind = info("Supernovae", simulated | {"blind": "heron"})
    run(blind | {"sampler": SAMPLER, "output": (root := str(tmp_path / "run"))})
    add, remove = {"cobaya_snia.Supernovae": simulated}, {"likelihood": "cobaya_snia.Supernovae"}
    post = {"suffix": "seen", "add": {"likelihood": add}, "remove": remove}
    with pytest.raises(LoggedError, match=r"add `params: \[blinded\]`"):
        run({"output": root, "post": post | {"suffix": "refused"}})
    run({"output": root, "post": post | {"remove": remove | {"params": ["blinded"]}}})
    assert "blinded" not in (tmp_path / "run.post.seen.1.txt").read_text()


def test_a_stored_run_that_lacks_the_mark_resumes(simulated, info, tmp_path):
    given = info("Supernovae", simulated | {"blind": "heron"}) | {"output": str(tmp_path / "run")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cobaya_snia.components.supernovae.likelihood.mark_chains", lambda _: None)
        run(given | {"sampler": {"mcmc": {"max_samples": 20, "seed": 1}}})
    sampler = run(given | {"sampler": {"mcmc": {"max_samples": 40, "seed": 1}}}, resume=True)[1]
    assert len(sampler.samples()) == 40 and "blinded" not in sampler.samples().columns


def test_unblinded_data_are_named_and_a_second_word_is_refused(simulated, info, caplog):
    blind = info("Supernovae", simulated | {"blind": "heron", "z_max": 0.3})
    blind["likelihood"]["cobaya_snia.BAO"] = None
    get_model(blind)
    assert "Blinding does not move cobaya_snia.BAO" in caplog.text
    far = {"class": "cobaya_snia.Supernovae", "z_min": 0.3, "suffix": "_far", "blind": "egret"}
    blind["likelihood"]["far"] = simulated | far
    with pytest.raises(LoggedError, match="have different words"):
        get_model(blind)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"blind": ""}, "one word"), ({"blind": "a", "fiducial": True}, "no result to hide")],
)
def test_mistakes_are_named(options, message, simulated, model):
    with pytest.raises(LoggedError, match=message):
        model("Supernovae", simulated | options)
