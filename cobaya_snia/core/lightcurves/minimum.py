"""The nearest minimum of χ² for given points, with the model's covariance frozen or iterated."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dposv

from ..arrays import Array
from .colour import COLOUR_RANGE
from .likelihood import Likelihood, Surface
from .model import FluxModel
from .photometry import Photometry

MAX_STEPS = 60
MAX_ROUNDS = 12
QUIET = 0.003  # the last round's step, in errors, small enough that a refit moves smoothly
SETTLED = 0.1  # the same, where the rounds cannot reach that

_MAX_STRETCH = 3.0  # of a round's move
_TIGHT = 1e-7  # of χ² still to gain
_RIDGE = 1e-10 * np.eye(4)
_VAGUE = np.diag([40.0**-2, 1e-30, 20.0**-2, 3.0**-2])  # keeps errors finite where data say nothing


@dataclass(frozen=True, eq=False)
class BestFit:
    """A minimum in (t0, x0, x1, c), with the frozen likelihood that it minimises."""

    likelihood: Likelihood
    parameters: Array
    hessian: Array  # half that of χ²
    chi2: float
    converged: bool
    dropped_bands: tuple[str, ...] = ()

    @cached_property
    def covariance(self) -> Array:
        """(4, 4): the inverse of `hessian`, scaled first, as x0's entries can be 1e30 larger."""
        scale = self.hessian.diagonal() ** -0.5
        scale = scale[:, None] * scale
        return np.linalg.inv(self.hessian * scale + _RIDGE) * scale

    @cached_property
    def errors(self) -> Array:
        """The 1σ errors of (t0, x0, x1, c)."""
        return np.sqrt(self.covariance.diagonal())

    def nodes(self, parameter: int, count: int) -> Array:
        """(count,): one parameter's values within 5σ of this minimum, and within the priors."""
        nodes = self.parameters[parameter] + np.linspace(-5, 5, count) * self.errors[parameter]
        return nodes.clip(*self.likelihood.limits(self.parameters[0])[:, parameter])

    def scan(self) -> Surface:
        """χ² over the whole prior, day by day, and at this minimum."""
        first, last = self.likelihood.limits(self.parameters[0])[:, 0]
        c = np.union1d(np.linspace(*COLOUR_RANGE, 51), self.nodes(3, 11))
        return self.likelihood.surface(np.linspace(first, last, 41), c)


def minimise(
    likelihood: Likelihood, start: Array, tolerance: float = _TIGHT, hold_x1: bool = False
) -> BestFit:
    """Gauss-Newton steps within the priors, until the next would gain `tolerance` in χ² or less.

    A step that gains much less than it promised is cut back to the bottom of its parabola.
    """
    lower, upper = likelihood.limits(start[0])
    lower[1] = -np.inf
    if hold_x1:
        lower[2] = upper[2] = start[2]
    parameters, length = start, 1.0
    residual, jacobian = likelihood.linearise(start)
    chi2 = float(residual @ residual)
    for _ in range(MAX_STEPS):
        hessian, downhill = jacobian.T @ jacobian + _VAGUE, -residual @ jacobian
        held = parameters == np.where(downhill > 0, upper, lower)
        step = dposv(hessian + hessian * _RIDGE * (1 + 1e40 * held), downhill)[1]
        if not (promise := float(step @ downhill)) > tolerance or length < 1e-4:
            break
        trial = np.minimum(np.maximum(parameters + length * step, lower), upper)
        moved = likelihood.linearise(trial)
        gain = chi2 - float(moved[0] @ moved[0])
        if gain > 0:
            parameters, (residual, jacobian), chi2 = trial, moved, chi2 - gain
        bottom = length**2 * promise / max(2 * length * promise - gain, 1e-30)
        length = min(max(bottom, length / 10), 1.0)
    parameters = np.maximum(parameters, [-np.inf, 0, -np.inf, -np.inf])
    return BestFit(likelihood, parameters, hessian, chi2, promise < 0.01)


def settle(model: FluxModel, points: Photometry, parameters: Array) -> BestFit:
    """Refit these points until the model's covariance is that of the fit which it gives.

    The secant through the last two steps damps those that swing, and stretches short ones that
    creep (Anderson acceleration). A jump in the model's errors can leave no such fit. Then the
    first that moved by under `SETTLED` is kept.
    """
    rough, last = None, None
    for _ in range(MAX_ROUNDS):
        likelihood = Likelihood.frozen(model, points, model.covariance(points, parameters))
        fit = minimise(likelihood, parameters)
        step, parameters = fit.parameters - parameters, fit.parameters
        size = np.abs(step / fit.errors).max()
        if size < QUIET:
            return fit
        if size < SETTLED:
            rough = rough or fit
        if last:
            last_step, last_fit = last
            # Steps that change by a factor r give r / (r - 1), which is over 1 if they grow.
            change = (step - last_step) / fit.errors
            back = float(change @ (step / fit.errors) / (change @ change + 1e-30))
            if 0 < back < 1 or (back < 0 and size < SETTLED):
                parameters = parameters - max(back, -_MAX_STRETCH) * (parameters - last_fit)
                parameters = parameters.clip(*likelihood.limits(fit.parameters[0]))
        last = step, fit.parameters
    return rough or replace(fit, converged=False)


def full_hessian(fit: BestFit) -> Array:
    """Add the model's curvature to the Gauss-Newton estimate, as MINUIT does for snfit."""
    residual, jacobian = fit.likelihood.linearise(fit.parameters)
    steps = 0.01 * fit.errors
    moved = [fit.likelihood.linearise(fit.parameters + step)[1] for step in np.diag(steps)]
    curvature = residual @ (np.array(moved) - jacobian) / steps[:, None]
    hessian = jacobian.T @ jacobian + (curvature + curvature.T) / 2 + _VAGUE
    scaled = hessian * np.outer(fit.errors, fit.errors)
    at_minimum = np.linalg.eigvalsh(scaled)[0] > 0  # on a limit, χ² may bend the other way
    return hessian if at_minimum else fit.hessian
