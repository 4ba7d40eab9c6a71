"""A stand-in for the Gram matrix that has been checked against exact values.

Each call bounds its own error from the errors found by that check, and declines if the bound is
too large.
"""

import logging
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np

from ...arrays import Array, Mask
from ...errors import InputError
from ..covariance import DenseCovariance, Gram, NotPositiveDefinite
from ..likelihood import Numbers, Value
from .linear_model import NODES, TAIL, LinearModel
from .nystrom import nystroms
from .region import Region, Surrogate
from .table import Table, tables

log = logging.getLogger("cobaya_snia")

TOLERANCE = 0.01
SAFETY = 2.5  # the largest error at the check points may understate the largest anywhere
SMALLEST_SAMPLE = 60  # below this the exact path is quick, and the posterior too wide for a patch


class Patch:
    """A stand-in, the region where it was checked, and a bound on its errors there."""

    def __init__(
        self, model: LinearModel, region: Region, surrogate: Surrogate, errors: Array
    ) -> None:
        self.region, self.surrogate, self._value = region, surrogate, model.kernel.value
        self._size = size = len(errors)

        # What the series leaves out is no larger than its tail, and acts much as the tail does.
        self._bound = errors.copy()
        self._bound[:, -TAIL:] += 2 * SAFETY * np.abs(model.gram[:, -TAIL:]).max(1, keepdims=True)

        # One product gives u, and then the point (1, x). Fixed coefficients must not move at all.
        fixed = np.count_nonzero(region.axes, axis=1) == 0
        to_x = np.linalg.inv(np.hstack([region.axes, 1e-9 * np.eye(len(fixed))[:, fixed]]))
        given = np.vstack([model.to_u, model.to_u[:1], to_x @ model.to_u[model.coefficients]])
        marginalised = given[:, : NODES + 1 + len(fixed)].copy()
        marginalised[model.offsets] = 0
        self._inputs = np.ones(given.shape[1])
        rows = np.eye(model.offsets.stop, size)
        self._given = given, self._inputs, rows[:1]
        self._marginalised = marginalised, self._inputs[: marginalised.shape[1]], rows

    def evaluate(self, at_nodes: Array, coefficients: Numbers, offsets: Numbers) -> Value | None:
        """The likelihood, or None where it might be wrong."""
        transform, inputs, rows = self._given if len(offsets) else self._marginalised
        np.log(at_nodes, out=inputs[:NODES])
        inputs[NODES + 1 :] = (*coefficients, *offsets)
        both = transform.dot(inputs)
        rows[0], point = both[: self._size], both[self._size :]
        sizes = np.abs(rows[0])
        if not (point.dot(point) <= 2 and self._bound.dot(sizes).dot(sizes) <= TOLERANCE):
            return None
        try:
            return self._value(*self.surrogate(coefficients, point, rows))
        except NotPositiveDefinite:
            return None

    def is_centred_on(self, at_nodes: Array, coefficients: Array) -> bool:
        """Whether there is room to go four times as far from the centre as this point."""
        beyond = self.region.centre + 4 * (coefficients - self.region.centre)
        return self.evaluate(at_nodes, beyond, ()) is not None


def build_patch(model: LinearModel, varying: Mask) -> Patch | None:
    """The widest patch that passes its check, if one does."""
    if varying.any() and len(model.columns) < SMALLEST_SAMPLE:
        return None
    rng = np.random.default_rng(0)
    axes = model.posterior_axes(varying)
    evolving = axes.shape[1] > 2
    dense = isinstance(model.kernel.covariance, DenseCovariance)
    build = nystroms if evolving and dense else tables
    # A chain proposes steps of 10σ once in 200, and each one outside costs an exact call.
    for radius in (8, 6, 4.5) if evolving else (14, 10, 7, 4):
        region = Region(model.centre, radius * axes)
        with suppress(InputError, NotPositiveDefinite):  # C fails somewhere: try a smaller region
            if patch := _first_to_pass(model, region, build(model, region, rng), rng):
                log.info("Tuned within %g sigma of the current point.", radius)
                return patch
    log.info("No acceleration is accurate enough here, so the exact path stays in use.")
    return None


def _first_to_pass(
    model: LinearModel, region: Region, candidates: Iterator[Surrogate], rng: np.random.Generator
) -> Patch | None:
    check = _Check(model, region)
    check.add(region.draw(12 * region.dimension + 1, 0.25, rng))
    for rougher, surrogate in pairwise(candidates):
        if not check.passes(surrogate):
            continue
        # Errors peak in narrow places, which show where two stand-ins disagree the most.
        probes = region.draw(200 * region.dimension + 1, 0.3, rng)
        gaps = [check.gap(rougher, surrogate, point) for point in probes]
        check.add(probes[np.argsort(gaps)[-4 * region.dimension - 1 :]])
        if check.passes(surrogate):
            return Patch(model, region, surrogate, check.errors(surrogate))
    return None


class _Check:
    """Exact values at some points of a region, to hold stand-ins to."""

    def __init__(self, model: LinearModel, region: Region) -> None:
        self._model, self._region = model, region
        self._exact: list[tuple[Array, Gram]] = []

    def add(self, points: Array) -> None:
        for point in points:
            coefficients, _, rows = self._arguments(point)
            gram = self._model.kernel.gram(coefficients, self._model.columns @ rows.T)
            self._exact.append((point, gram))

    def errors(self, surrogate: Surrogate) -> Array:
        """A bound on the error of each entry of the Gram matrix."""
        found = [self._difference(surrogate(*self._arguments(x)), y) for x, y in self._exact]
        return SAFETY * np.max(found, axis=0)

    def passes(self, surrogate: Surrogate) -> bool:
        """A table costs little more at a higher degree, so it leaves room for long steps too."""
        typical, room = self._model.typical, 3 if isinstance(surrogate, Table) else 1
        return bool(room * typical @ self.errors(surrogate) @ typical < TOLERANCE)

    def gap(self, first: Surrogate, second: Surrogate, point: Array) -> float:
        coefficients, _, rows = self._arguments(point)
        head = rows[: self._model.offsets.stop]
        one, other = (each(coefficients, point, head) for each in (first, second))
        return self._difference(one, other)[0, 0]

    def _arguments(self, point: Array) -> tuple[Array, Array, Array]:
        coefficients = self._region.coefficients(point)
        return coefficients, point, self._model.rows(coefficients)

    def _difference(self, first: Gram, second: Gram) -> Array:
        """The first entry also covers ln det C, and the marginalisation of the offsets."""
        head, value = slice(self._model.offsets.stop), self._model.kernel.value
        difference = np.abs(first[0] - second[0])
        try:
            one, other = (value(gram[head, head], logdet) for gram, logdet in (first, second))
        except NotPositiveDefinite:
            return np.full_like(difference, 1e9)
        difference[0, 0] = max(difference[0, 0], *np.abs(np.subtract(one, other)))
        return difference
