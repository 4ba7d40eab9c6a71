"""Every set's likelihood, against the ordinary kernel on that set's own values."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cobaya_snia import Cosmology
from cobaya_snia.core.supernovae.evolution import Evolution
from cobaya_snia.core.supernovae.likelihood import Kernel
from cobaya_snia.core.supernovae.pdf_sampling.likelihood import SetLikelihood
from cobaya_snia.core.supernovae.pdf_sampling.points import Sets
from cobaya_snia.core.supernovae.sample import Blocks
from cobaya_snia.core.supernovae.simulation import simulate_survey

SAMPLE = simulate_survey(200, 1, modes=4).sample
SHIFTS = np.random.default_rng(0).normal([0.02, 0.2, 0.03], [0.03, 0.2, 0.03], (5, 200, 3))
SETS = Sets(SHIFTS, np.array([[0, 3], [1, 3], [2, 4], [0, 4]]), np.full(4, 0.25))
OFFSETS = np.array([-19.05, -19.12])


def moduli_of(omegam, w=-1.0):
    return Cosmology(omegam, dark_energy="wcdm", w=w).distance_modulus(SAMPLE.z_cmb, SAMPLE.z_hel)


@cache
def likelihood_of(statistic="chi2", evolution="constant", integrate=True, dense=False):
    sample, modes = SAMPLE, SAMPLE.systematics.shifts
    if dense:
        blocks = {(i, j): modes[i] @ modes[j].T for i in range(3) for j in range(i, 3)}
        sample = replace(sample, systematics=Blocks(blocks, symmetrised=False))
    kernel = Kernel(sample, Evolution.from_options(evolution), statistic)
    likelihood = SetLikelihood(kernel, SETS, integrate)
    typical = np.random.default_rng(1).normal(
        kernel.evolution.uniform(0.14, 3.1),
        kernel.evolution.uniform(0.01, 0.1) + 1e-3,
        (99, len(kernel.names)),
    )
    anchor = moduli_of(0.3) + (0 if integrate else kernel.offset_columns @ OFFSETS)
    assert likelihood.tabulate(typical, anchor) == (evolution == "constant")
    return likelihood


def largest_miss(likelihood, coefficients, moduli, offsets=()):
    kernel, misses = likelihood.kernel, []
    given = moduli + kernel.offset_columns @ offsets if len(offsets) else moduli
    terms = likelihood.terms(np.array(coefficients), given[None])
    distances = 10 ** (moduli / 5 - 5) / (1 + SAMPLE.z_cmb) / (1 + SAMPLE.z_hel)
    for index, members in enumerate(SETS.members):
        shifted = replace(kernel.sample, values=SAMPLE.values + SHIFTS[members].sum(axis=0))
        alone = Kernel(shifted, kernel.evolution, kernel.statistic)
        expected = alone.evaluate(lambda _: distances, coefficients, offsets).total
        misses.append(terms.base + terms.fisher + likelihood.chi2(terms, index) - expected)
    return np.abs(misses).max()


@pytest.mark.parametrize("statistic", ["chi2", "bayesian"])
@given(st.floats(0, 0.3), st.floats(1.5, 4.5), st.floats(0.01, 0.9), st.floats(-2.5, -0.3))
def test_inside_and_outside_the_interpolated_region(statistic, alpha, beta, omegam, w):
    assert largest_miss(likelihood_of(statistic), [alpha, beta], moduli_of(omegam, w)) < 0.01


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("evolution", ["constant", "linear", "binned"])
@pytest.mark.parametrize("offsets", [(), OFFSETS + 0.02])
def test_every_evolution_covariance_and_offset_mode(dense, evolution, offsets):
    likelihood = likelihood_of("bayesian", evolution, not len(offsets), dense)
    centre = likelihood.kernel.evolution.uniform(0.14, 3.1)
    coefficients = centre + 0.005 * np.arange(len(centre))
    assert largest_miss(likelihood, coefficients, moduli_of(0.25), offsets) < 0.01


def test_only_smooth_distances_near_the_centre_are_interpolated(monkeypatch):
    likelihood, stepped = likelihood_of(), moduli_of(0.3) + 0.01 * (SAMPLE.z_cmb > 0.5)
    assert largest_miss(likelihood, [0.14, 3.1], stepped) < 0.01
    monkeypatch.setattr(likelihood, "products", None)  # the exact path
    assert largest_miss(likelihood, [0.15, 3.3], moduli_of(0.2, -0.8)) < 0.01


def test_a_further_table_leaves_the_first_in_use(monkeypatch):
    likelihood, rng = SetLikelihood(Kernel(SAMPLE), SETS, True), np.random.default_rng(2)
    for beta in (3.1, 4.5):
        assert likelihood.tabulate(rng.normal([0.14, beta], [0.01, 0.1], (99, 2)), moduli_of(0.3))
    monkeypatch.setattr(likelihood, "products", None)
    for beta in (3.1, 4.5):
        assert largest_miss(likelihood, [0.14, beta], moduli_of(0.25)) < 0.01
