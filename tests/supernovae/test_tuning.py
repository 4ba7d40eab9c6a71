"""Every acceleration is within 0.01 of the exact path wherever it answers."""

from functools import cache

import numpy as np
import pytest
from dense_formula import distances_in, sample_with
from hypothesis import given
from hypothesis import strategies as st

from cobaya_snia import Cosmology
from cobaya_snia.core.supernovae.evolution import Evolution
from cobaya_snia.core.supernovae.likelihood import Kernel
from cobaya_snia.core.supernovae.tuning import Tuned
from cobaya_snia.core.supernovae.tuning.nystrom import Nystrom
from cobaya_snia.core.supernovae.tuning.table import Table
from cobaya_snia.files.supernovae.datasets import read_dataset

FIDUCIAL = Cosmology()
FAR = Cosmology(omegam=0.8, dark_energy="cpl", w=-1.6, wa=0.8, omk=-0.1)
# The form of the systematics, the evolution, the statistic, the size, the truth, and the stand-in
CASES = {
    "constant": ("six", "constant", "chi2", 200, (FIDUCIAL, 0.14, 3.1), Table),
    "constant, far": ("full", "constant", "bayesian", 200, (FAR, -0.4, 0.5), Table),
    "constant, large": ("modes", "constant", "hierarchical", 5000, (FIDUCIAL, 0.14, 3.1), Table),
    "linear, large": ("none", "linear", "bayesian", 3000, (FAR, 0.3, 5.0), Table),
    "linear": ("six", "linear", "bayesian", 200, (FIDUCIAL, 0.14, 3.1), Nystrom),
    "linear, far": ("full", "linear", "hierarchical", 200, (FAR, 0.5, 1.0), Nystrom),
    "binned": ("magnitude only", "binned", "bayesian", 200, (FIDUCIAL, 0.14, 3.1), Nystrom),
}


class Step:
    def w(self, z, jump, z_step):
        return np.where(z < z_step, -1.0, -1.0 + jump)


def warmed(kernel, cosmology, centre, calls=50):
    tuned, rng, distances = Tuned(kernel), np.random.default_rng(0), distances_in(cosmology)
    for _ in range(calls):
        tuned.evaluate(distances, centre + 1e-3 * rng.normal(size=len(centre)))
    return tuned


@cache
def tuned_for(case):
    form, kind, statistic, size, (cosmology, alpha, beta), _ = CASES[case]
    sample = sample_with(form, size, cosmology=cosmology, alpha=alpha, beta=beta)
    evolution = Evolution.from_options(kind)
    return warmed(Kernel(sample, evolution, statistic), cosmology, evolution.uniform(alpha, beta))


def error_of_patch(tuned, cosmology, radius, seed, offsets=()):
    """The largest error at a point this far out in the patch, or None if the patch declines."""
    region, distances = tuned.patch.region, distances_in(cosmology)
    point = radius * region.draw(1, 0, np.random.default_rng(seed))[0]
    coefficients = region.coefficients(point)
    value = tuned.patch.evaluate(distances(tuned.series.nodes), coefficients, offsets)
    if value is None:
        return None
    return np.abs(np.subtract(value, tuned.kernel.evaluate(distances, coefficients, offsets))).max()


@pytest.mark.parametrize("case", CASES)
def test_a_patch_serves_its_whole_region_and_no_more(case):
    tuned, cosmology = tuned_for(case), CASES[case][4][0]
    assert isinstance(tuned.patch.surrogate, CASES[case][5])
    for seed in range(1, 30):
        assert error_of_patch(tuned, cosmology, 0.999, seed) < 0.01
        assert error_of_patch(tuned, cosmology, 0.5, seed, offsets=(-19.06, -19.11)) < 0.01
    assert error_of_patch(tuned, cosmology, 1.001, 1) is None


@pytest.mark.parametrize("case", CASES)
@given(
    omegam=st.floats(0, 1),
    w=st.floats(-3, 0),
    wa=st.floats(-3, 1),
    radius=st.sampled_from([0.0, 0.6, 0.999]),
    seed=st.integers(1, 1000),
    offsets=st.just(()) | st.tuples(st.floats(-19.5, -18.5), st.floats(-19.5, -18.5)),
)
def test_any_cosmology_is_right_or_declined(case, omegam, w, wa, radius, seed, offsets):
    cosmology = Cosmology(omegam=omegam, dark_energy="cpl", w=w, wa=wa)
    assert (error_of_patch(tuned_for(case), cosmology, radius, seed, offsets) or 0) < 0.01


@pytest.mark.parametrize("case", ["constant", "constant, large", "linear"])
@given(jump=st.floats(-3.5, 0).map(lambda power: 10**power), z_step=st.floats(0.002, 1.4))
def test_a_step_in_w_is_right_or_declined(case, jump, z_step):
    cosmology = Cosmology(dark_energy=Step, extra={"jump": jump, "z_step": z_step})
    assert (error_of_patch(tuned_for(case), cosmology, 0.3, 1) or 0) < 0.01


@pytest.mark.parametrize(
    ("kind", "bins"), [("constant", 3), ("linear", 3), ("binned", 3), ("binned", 5)]
)
def test_patches_hold_on_snls3(data, kind, bins):
    root = data("sn_data/SNLS3").parent
    evolution = Evolution.from_options(kind, bins)
    kernel = Kernel(read_dataset("SNLS3/snls_3rdyear.dataset", root), evolution, "bayesian")
    tuned = warmed(kernel, FIDUCIAL, evolution.uniform(1.4, 3.1))
    for seed in range(1, 60):
        assert error_of_patch(tuned, Cosmology(omegam=0.15 + seed / 300), 0.999, seed) < 0.01


def test_a_short_run_builds_nothing():
    tuned = warmed(Kernel(sample_with("six")), FIDUCIAL, np.array([0.14, 3.1]), calls=10)
    assert tuned.patch is None


def test_the_patch_follows_a_chain_that_moves_away():
    tuned = warmed(Kernel(sample_with("six")), FIDUCIAL, np.array([0.14, 3.1]))
    rng, distances = np.random.default_rng(2), distances_in(FIDUCIAL)
    for _ in range(400):
        tuned.evaluate(distances, rng.normal([2.0, -4.0], 0.01))
    assert tuned.patch.region.centre == pytest.approx([2, -4], abs=0.02)
    assert tuned.exact_calls < 200


def test_a_fixed_coefficient_stays_exact_when_it_moves_after_all():
    tuned, distances = Tuned(Kernel(sample_with("six"))), distances_in(FIDUCIAL)
    for beta in np.linspace(3.0, 3.2, 30):
        tuned.evaluate(distances, [0.14, beta])
    assert tuned.patch.region.dimension == 1 and tuned.exact_calls < 30
    moved = [0.1401, 3.1]
    assert tuned.evaluate(distances, moved) == tuned.kernel.evaluate(distances, moved)


@pytest.mark.parametrize("form", ["none", "six"])
@pytest.mark.parametrize("kind", ["constant", "linear"])
@pytest.mark.parametrize("size", [1, 2, 12, 60, 90])
def test_a_small_sample_stays_right_over_its_wide_posterior(size, kind, form):
    evolution = Evolution(kind)
    kernel = Kernel(sample_with(form, size), evolution, "bayesian")
    tuned, rng, distances = Tuned(kernel), np.random.default_rng(size), distances_in(FIDUCIAL)
    for _ in range(200):
        point = evolution.uniform(0.14, 3.1) + rng.normal(size=len(kernel.names)) * rng.random()
        expected = kernel.evaluate(distances, point)
        assert tuned.evaluate(distances, point) == pytest.approx(expected, abs=0.01)
