"""Peaks and limits of curves `height` (..., nodes), on one even grid `x`."""

import numpy as np

from ..arrays import Array


def peak(x: Array, height: Array) -> Array:
    """The vertex of the parabola through the highest node and its neighbours; or the end node."""
    top = height.argmax(axis=-1)
    near = np.take_along_axis(height, (top[..., None] + [-1, 0, 1]) % len(x), axis=-1)
    bend = np.where((top > 0) & (top < len(x) - 1), near @ [-1, 2, -1], np.inf)
    return x[top] + (x[1] - x[0]) * (near @ [-0.5, 0, 0.5]) / bend


def peak_and_limits(x: Array, height: Array) -> Array:
    """(..., 3): the peak, and the outermost points at exp(-1/2) of it; NaN if `x` ends first."""
    excess = height - np.exp(-0.5) * height.max(axis=-1, keepdims=True)
    limits = _first_root(x, excess), _first_root(x[::-1], excess[..., ::-1])
    return np.stack([peak(x, height), *limits], axis=-1)


def _first_root(x: Array, excess: Array) -> Array:
    first = (excess >= 0).argmax(axis=-1)
    pair = np.take_along_axis(excess, first[..., None] + [-1, 0], axis=-1)
    return x[first] - (x[1] - x[0]) * pair[..., 1] / np.where(first > 0, pair @ [-1, 1], np.nan)
