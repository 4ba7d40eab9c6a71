"""Every set's likelihood, against the ordinary kernel on that set's own values."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cobaya_snia import Cosmology
from cobaya_snia.core.supernovae.evolution import Evolution
from cobaya_snia.core.supernovae.likelihood import Kernel
from cobaya_snia.core.supernovae.pdf_sampling.points import Sets
from cobaya_snia.core.supernovae.pdf_sampling.term import SetTerm
from cobaya_snia.core.supernovae.sample import Blocks
from cobaya_snia.core.supernovae.simulation import simulate_survey
from cobaya_snia.core.supernovae.term import SupernovaTerm

SAMPLE = simulate_survey(200, 1, modes=4).sample
SHIFTS = np.random.default_rng(0).normal([0.02, 0.2, 0.03], [0.03, 0.2, 0.03], (5, 200, 3))
SETS = Sets(SHIFTS, np.array([[0, 3], [1, 3], [2, 4], [0, 4]]), np.full(4, 0.25))
OFFSETS = np.array([-19.05, -19.12])


def distances(omegam, w=-1.0, step=0.0):
    cosmology = Cosmology(omegam, dark_energy="wcdm", w=w)
    return lambda z: cosmology.transverse_distance(z) / (1 + z) * (1 + step * (z > 0.5))


@cache
def term_of(statistic="chi2", evolution="constant", integrate=True, dense=False):
    sample, modes = SAMPLE, SAMPLE.systematics.shifts
    if dense:
        blocks = {(i, j): modes[i] @ modes[j].T for i in range(3) for j in range(i, 3)}
        sample = replace(sample, systematics=Blocks(blocks, symmetrised=False))
    kernel = Kernel(sample, Evolution.from_options(evolution), statistic)
    term = SupernovaTerm(kernel, offsets=[] if integrate else ["M1", "M2"], absolute=True)
    sets = SetTerm(term, SETS, integrate)
    assert (sets.patch is not None) == (evolution == "constant")
    return sets


def every_set(term, coefficients, angular, offsets=()):
    sky = SimpleNamespace(angular=lambda z: angular(z)[:, None], take=lambda _: sky)
    columns = dict(zip(term.term.names, np.r_[coefficients, offsets][:, None], strict=True))
    parts = term(columns, sky, np.zeros((1, 1), int))
    return np.ravel([parts.base + parts.fisher + term.chi2(parts, i) for i in range(len(SETS))])


def largest_miss(term, coefficients, angular, offsets=()):
    kernel, expected = term.term.kernel, []
    for members in SETS.members:
        shifted = replace(kernel.sample, values=SAMPLE.values + SHIFTS[members].sum(axis=0))
        alone = Kernel(shifted, kernel.evolution, kernel.statistic)
        expected.append(alone.evaluate(angular, coefficients, offsets).total)
    return np.abs(every_set(term, coefficients, angular, offsets) - expected).max()


@pytest.mark.parametrize("statistic", ["chi2", "bayesian"])
@given(st.floats(0, 0.3), st.floats(1.5, 4.5), st.floats(0.01, 0.9), st.floats(-2.5, -0.3))
def test_inside_and_outside_the_interpolated_region(statistic, alpha, beta, omegam, w):
    assert largest_miss(term_of(statistic), [alpha, beta], distances(omegam, w)) < 0.01


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("evolution", ["constant", "linear", "binned"])
@pytest.mark.parametrize("offsets", [(), OFFSETS + 0.02])
def test_every_evolution_covariance_and_offset_mode(dense, evolution, offsets):
    term = term_of("bayesian", evolution, not len(offsets), dense)
    centre = term.term.kernel.evolution.uniform(0.14, 3.1)
    coefficients = centre + 0.005 * np.arange(len(centre))
    assert largest_miss(term, coefficients, distances(0.25), offsets) < 0.01


def test_only_smooth_distances_near_the_centre_are_interpolated(monkeypatch):
    term = term_of()
    assert largest_miss(term, [0.14, 3.1], distances(0.3, step=0.005)) < 0.01
    monkeypatch.setattr(term.term.kernel, "gram", None)  # the exact path
    assert largest_miss(term, [0.15, 3.3], distances(0.2, -0.8)) < 0.01
    with pytest.raises(TypeError):
        every_set(term, [0.14, 9.0], distances(0.3))


def test_the_check_of_a_table_covers_the_shifts():
    """Shifts a thousand times too large leave errors that the unshifted sample would not see."""
    plain = term_of().term
    sets = replace(SETS, shifts=1000 * SHIFTS)
    quick, exact = (
        SetTerm(term, sets, True) for term in (plain, SupernovaTerm(plain.kernel, exact=True))
    )
    for point in np.random.default_rng(1).normal([0.14, 3.1], [0.04, 0.5], (20, 2)):
        found, expected = (every_set(term, point, distances(0.3)) for term in (quick, exact))
        assert found == pytest.approx(expected, abs=0.01, rel=3e-7)  # parts are single precision
