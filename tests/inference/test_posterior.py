"""`load_posterior` against Cobaya's own `logposterior`, one point at a time."""

import logging

import numpy as np
import pytest
from cobaya import get_model
from cobaya.yaml import yaml_dump
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cobaya_snia import InputError, load_posterior
from cobaya_snia.core.cosmology.dark_energy import MODELS


class Step:
    params = {"z_step": {"prior": [0.1, 1]}}  # noqa: RUF012

    def w(self, z, w, z_step):
        return np.where(z < z_step, w, -1)


class OneRedshift:
    def w(self, z, w):
        return w if z < 0.5 else max(w, -1)


class Summed:
    def w(self, z, w, wa):
        return np.mean([w, wa]) + 0 * z  # which runs on a batch too, and is wrong there


class InPlace:
    def w(self, z, w, wa):
        z += 1
        wa *= 2
        return w + wa / 2 * (1 - 1 / z)


class Indexed:
    def w(self, z, w, wa):
        return np.array([w, w + wa, 0 * w - 1])[np.digitize(z, [0.3, 1])]


class FixedStep:
    calls = 0

    def w(self, z, w):
        FixedStep.calls += 1
        return np.where(z < 0.4, w, -1)


def assert_same(run, near=12, far=25):
    """At points near the usual values, and all over the prior. Every column is compared."""
    model, posterior, rng = get_model(run), load_posterior(run), np.random.default_rng(0)
    assert posterior.names == list(model.parameterization.sampled_params())
    assert_allclose(posterior.bounds, model.prior.bounds())
    points = [model.prior.reference(random_state=rng) for _ in range(near)]
    points = np.vstack([points, model.prior.sample(far, True, rng), np.ones_like(points[0]) * 1e4])
    derived = list(model.parameterization.derived_params())
    table = posterior.evaluate(points, [*derived, *(f"chi2__{name}" for name in model.likelihood)])
    log_prob = posterior.log_prob(points)
    assert np.isfinite(log_prob).sum() >= 5
    for point, value, row in zip(points, log_prob, table, strict=True):
        expected = model.logposterior(point)
        assert value == pytest.approx(expected.logpost, abs=0.005, rel=1e-9)
        if np.isfinite(value):
            assert_allclose(row, [*expected.derived, *-2 * expected.loglikes], 1e-7, 0.01)


@pytest.mark.parametrize("curved", [False, True])
@pytest.mark.parametrize("model", [*MODELS, Step, Summed])
def test_every_model_with_every_kind_of_probe(model, curved, info, survey):
    params = {"age": None, "zdrag": None} | ({"omk": [-0.9, 0.9]} if curved else {})
    likelihoods = {"Supernovae": survey, "BAO": None, "CMB": None, "BBN": None}
    assert_same(info(model, likelihoods, params=params))


def test_a_model_that_looks_up_its_bins(info, survey):
    assert_same(info(Indexed, {"Supernovae": survey}))


def test_a_users_functions_may_change_their_arguments_in_place(info, survey):
    def in_place(omegam):
        omegam -= 0.3
        return -np.abs(omegam)

    ours, theirs = (
        load_posterior(info(model, {"Supernovae": survey}, prior={"p": prior}))
        for model, prior in [("cpl", "lambda omegam: -abs(omegam - 0.3)"), (InPlace, in_place)]
    )
    points = [0.3, -1, 0, 0.14, 3.1] + 0.02 * np.random.default_rng(0).standard_normal((9, 5))
    columns = ["minuslogpost", *ours.names]
    assert_allclose(theirs.evaluate(points, columns), ours.evaluate(points, columns), 1e-7)


def test_a_batch_resolves_a_fixed_step_in_w_only_once(info):
    run = info(FixedStep, {"BAO": None, "CMB": None})
    assert_same(run, near=5, far=5)
    posterior, FixedStep.calls = load_posterior(run), 0
    points = get_model(run).prior.sample(200, True, np.random.default_rng(0))
    assert np.isfinite(posterior.log_prob(points)).sum() > 100 > FixedStep.calls


def test_a_model_written_for_one_redshift(info):
    assert_same(info(OneRedshift, {"GC": {"sound_horizon": "free"}}), near=5, far=5)


@pytest.mark.parametrize(
    "options",
    [
        {"statistic": "bayesian", "evolution": "linear"},
        {"statistic": "hierarchical", "evolution": "binned", "bins": 2},
        {"offsets": "sample", "suffix": "_a"},
        {"use_abs_mag": True},
        {"exact": True},
    ],
)
def test_every_statistic_evolution_and_kind_of_offset(options, info, survey):
    assert_same(info("wcdm", {"Supernovae": survey | options}))


@pytest.mark.parametrize("name", ["PantheonPlusSH0ES", "Union3", "SNLS3"])
def test_releases(name, info, data):
    data("sn_data/PantheonPlus")
    assert_same(info("cpl", [name]), far=8)


def test_lambdas_and_every_kind_of_prior(info, survey):
    params = {
        "log_m": {"prior": {"dist": "norm", "loc": -1.2, "scale": 0.1}, "drop": True},
        "omegam": "lambda log_m: np.exp(log_m)",
        "half": {"value": "lambda omegam, H0: max(omegam, 0.3) * H0 / 2", "drop": True},
        "H0": {"prior": {"dist": "loguniform", "a": 60, "b": 80}},
        "alpha": 0.14,
        "hrd": {"derived": "lambda H0, rdrag: H0 * rdrag / 100"},
        "both": {"derived": "lambda sn_chi2, chi2__BAO, hrd: np.sum([sn_chi2, chi2__BAO]) / hrd"},
    }
    priors = {
        "wall": "lambda w, wa: 0 if w + wa < 0 else -np.inf",
        "smooth": "lambda half: stats.norm.logpdf(half, 10, 2)",
    }
    assert_same(info("cpl", {"Supernovae": survey, "BAO": None}, params=params, prior=priors))


def test_other_peoples_likelihoods(info, survey):
    run = info("wcdm", {"Supernovae": survey, "BAO": None}, params={"shift": [-1, 1]})
    run["likelihood"] |= {"H0.riess2020": None, "mine": "lambda shift, w: -((shift - w) ** 2)"}
    assert_same(run)


def test_on_camb(survey):
    params = {"H0": [60, 75], "ombh2": 0.0224, "omch2": [0.1, 0.14], "omegam": None}
    likelihoods = {"cobaya_snia.Supernovae": survey, "cobaya_snia.BAO": None}
    assert_same({"theory": {"camb": None}, "likelihood": likelihoods, "params": params}, 6, 3)


@pytest.fixture(scope="module")
def seen_and_fresh(info, survey):
    run = info("cpl", {"Supernovae": survey, "BAO": None, "CMB": None}, params={"omk": [-0.1, 0.1]})
    model, rng = get_model(run), np.random.default_rng(0)
    points = np.array([model.prior.reference(random_state=rng) for _ in range(30)])
    points[::3, -2:] += rng.normal(0, 0.3, (10, 2))
    seen = load_posterior(run)
    seen.log_prob(model.prior.sample(50, random_state=rng))
    return seen, points, load_posterior(run).log_prob(points)


@given(st.lists(st.integers(0, 29), min_size=1, max_size=12))
def test_a_value_depends_on_no_earlier_call_and_no_other_point(seen_and_fresh, rows):
    posterior, points, expected = seen_and_fresh
    assert_allclose(posterior.log_prob(points[rows]), expected[rows], rtol=0, atol=1e-7)


def test_a_yaml_file_one_point_and_a_wrong_shape(info, tmp_path):
    (tmp_path / "run.yaml").write_text(yaml_dump(info("lcdm", ["BAO"])))
    posterior, point = load_posterior(tmp_path / "run.yaml"), [0.3, 68, 0.022]
    assert posterior.log_prob(point) == posterior.log_prob([point])[0] > -np.inf
    assert posterior.log_prob(np.empty((0, 3))).shape == (0,)
    assert posterior.log_prob([[np.nan, 68, 0.022]])[0] == -np.inf
    with pytest.raises(InputError, match="3 parameters omegam, H0, ombh2"):
        posterior.log_prob(np.ones((3, 2)))


def test_nan_rules_a_point_out_and_says_where(info, caplog):
    priors = {"odd": "lambda omegam: np.nan if omegam > 0.5 else 0"}
    posterior = load_posterior(info("lcdm", ["BAO"], prior=priors))
    with caplog.at_level(logging.WARNING, "cobaya_snia"):
        found = posterior.log_prob([[0.3, 68, 0.022], [0.6, 68, 0.022]])
    assert np.isfinite(found).tolist() == [True, False]
    assert "odd is NaN at omegam = 0.6" in caplog.text
