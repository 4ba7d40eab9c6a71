"""Integrals and interpolation of a function known at the Chebyshev nodes of adjoining panels."""

from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike

from ..arrays import Array, Mask

NODES = 48
TOLERANCE = 1e-9

# The nodes include both ends of a panel, so that no step can hide between two panels.
_UNIT_NODES = chebyshev.chebpts2(NODES)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_UNIT_NODES, NODES - 1)).T
_TO_INTEGRAL = chebyshev.chebint(_TO_SERIES, lbnd=-1, axis=1)
_TO_RUNNING_INTEGRAL = _TO_INTEGRAL @ chebyshev.chebvander(_UNIT_NODES, NODES).T
_TO_TAIL = _TO_SERIES[:, -3:].copy()


class Panels:
    """Panels between `edges`. Values at `nodes` lie along the last axis of an array."""

    def __init__(self, edges: ArrayLike) -> None:
        self.edges = np.asarray(edges, dtype=float)
        self._half = np.diff(self.edges)[:, None] / 2
        self.nodes = (self.edges[:-1, None] + self._half * (1 + _UNIT_NODES)).ravel()

    @cached_property
    def weights(self) -> Array:
        """The quadrature weight of each node within its panel."""
        return (self._half * _TO_RUNNING_INTEGRAL[:, -1]).ravel()

    def interpolate(self, values: Array, x: Array) -> Array:
        """The function at each `x`."""
        return self._evaluate(_by_panel(values) @ _TO_SERIES, x)

    def integrate(self, values: Array, x: Array) -> Array:
        """The integral from the first edge to each `x`."""
        series = _by_panel(values) @ _TO_INTEGRAL * self._half
        whole = series.sum(axis=-1)
        series[..., 0] += whole.cumsum(axis=-1) - whole
        return self._evaluate(series, x) * (x > self.edges[0])

    def integrate_to_nodes(self, values: Array) -> Array:
        """The integral from the first edge to each node."""
        within = _by_panel(values) @ _TO_RUNNING_INTEGRAL * self._half
        whole = within[..., -1:]
        return (within + whole.cumsum(axis=-2) - whole).reshape(values.shape)

    def rough(self, values: Array) -> Mask:
        """Which panels are too wide to integrate these values to `TOLERANCE`."""
        return (np.abs(_by_panel(values) @ _TO_TAIL) * self._half).max(axis=-1) > TOLERANCE

    def split(self, which: Mask) -> Array:
        """The edges, with each chosen panel cut in eight."""
        cuts = self.edges[:-1][which, None] + self._half[which] * np.arange(1, 8) / 4
        return np.union1d(self.edges, cuts)

    def _evaluate(self, series: Array, x: Array) -> Array:
        panel = np.searchsorted(self.edges[1:-1], x)
        angle = np.arccos(np.clip((x - self.edges[panel]) / self._half[panel, 0] - 1, -1, 1))
        orders = np.arange(series.shape[-1])[:, None]
        result = np.empty((*series.shape[:-2], len(x)))
        for index in np.unique(panel):
            inside = panel == index
            basis = orders * angle[inside]
            result[..., inside] = series[..., index, :] @ np.cos(basis, out=basis)
        return result


def _by_panel(values: Array) -> Array:
    return values.reshape(*values.shape[:-1], -1, NODES)
