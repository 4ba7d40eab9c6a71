"""A Gaussian approximation to a posterior, to give a Markov chain its first proposal."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from ..arrays import Array

_STEP = 0.05  # of a standard deviation; larger steps would feel the bend of a narrow ridge


def laplace_covariance(
    log_posterior: Callable[[Array], float], start: Array, widths: Array, prior_variances: Array
) -> Array:
    """The inverse curvature near the peak, found by Newton's method from `start`.

    `widths` are rough guesses. The prior's own width bounds what the data leave free, and a peak
    beyond a prior's edge leaves the last estimate made inside it.
    """
    point, root = start, np.diag(widths)
    for _ in range(8):
        gradient, curvature = _derivatives(log_posterior, point, root)
        if not np.isfinite(curvature).all():
            break
        sizes, axes = np.linalg.eigh(curvature)
        precision = (axes * np.abs(sizes)) @ axes.T + root.T / prior_variances @ root
        step = np.linalg.solve(precision, gradient)
        move, root = root @ step, root @ np.linalg.cholesky(np.linalg.inv(precision))
        if step @ gradient < 1:
            break
        point = max((point + share * move for share in (0, 0.1, 0.3, 1)), key=log_posterior)
    return root @ root.T


def _derivatives(
    function: Callable[[Array], float], point: Array, root: Array
) -> tuple[Array, Array]:
    """The gradient, and minus the Hessian, along the columns of `root`."""
    steps = _STEP * root.T
    centre = function(point)
    up, down = (np.array([function(point + sign * step) for step in steps]) for sign in (1, -1))
    with np.errstate(invalid="ignore"):  # a step may leave the prior
        bend = up + down - 2 * centre
        hessian = np.diag(bend)
        for i, j in combinations(range(len(point)), 2):
            both = function(point + steps[i] + steps[j]) + function(point - steps[i] - steps[j])
            hessian[i, j] = hessian[j, i] = (both - 2 * centre - bend[i] - bend[j]) / 2
        return (up - down) / (2 * _STEP), -hessian / _STEP**2
