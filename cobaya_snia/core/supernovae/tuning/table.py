"""The whole Gram matrix as a polynomial in the coefficients. A call's cost is free of N."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb

import numpy as np

from ...arrays import Array
from ..covariance import Gram
from .linear_model import LinearModel
from .polynomial import Polynomial, leading_monomials
from .region import Region, Surrogate

MOST_TERMS = 250


def tables(model: LinearModel, region: Region, rng: np.random.Generator) -> Iterator[Surrogate]:
    """Tables of rising degree. Each reuses the exact values of those before it."""
    kernel, columns = model.kernel, model.columns
    points = np.empty((0, region.dimension + 1))
    values: list[Array] = []
    for degree in range(2, 21):
        terms = comb(degree + region.dimension, degree)
        if terms > MOST_TERMS:
            return
        fresh = region.draw(2 * terms - len(points), 0.75, rng)
        points = np.vstack([points, fresh])
        values += [np.append(*kernel.gram(each, columns)) for each in region.coefficients(fresh)]
        monomials = leading_monomials([0.5] * region.dimension, terms)
        yield GramTable(Polynomial(monomials, points, np.array(values)), columns.shape[1])


@dataclass(frozen=True, eq=False)
class GramTable:
    polynomial: Polynomial
    size: int

    def __call__(self, point: Array, rows: Array) -> Gram:
        values = self.polynomial(point)
        gram = values[..., :-1].reshape(*point.shape[:-1], self.size, self.size)
        return sandwich(rows, gram), values.T[-1]


def sandwich(rows: Array, gram: Array) -> Array:
    """rows · gram · rowsᵀ. For one point `dot` is much the quicker."""
    return rows.dot(gram).dot(rows.T) if rows.ndim == 2 else rows @ gram @ rows.mT
