"""A light curve's peak and stretch from its shape alone, whatever its bands' zero points.

    χ² = Σ (F - a f(t0, x1))² / (σ² + (0.02 F_max)²),

over points with fluxes F and errors σ, for the model's flux f at c = 0. Each band has its own
amplitude a ≥ 0 and its own highest flux F_max, so scaling one band's F and σ changes nothing.
"""

import numpy as np

from ..arrays import Array
from .likelihood import Likelihood
from .minimum import minimise
from .model import FluxModel
from .photometry import Photometry

FLOOR = 0.02  # of a band's highest flux: about the model's own error
_TOLERANCE = 1e-3  # of χ² still to gain


def fit_shape(model: FluxModel, points: Photometry, t0: float, x1: float) -> tuple[float, float]:
    """The (t0, x1) of the minimum that is nearest to these."""
    highest = np.zeros(len(points.bands))
    np.maximum.at(highest, points.band, points.flux)
    weights = (points.variance + (FLOOR * highest[points.band]) ** 2) ** -0.5
    shape = _Shape(model, points, weights, weights * points.flux)
    t0, _, x1, _ = minimise(shape, np.array([t0, 1.0, x1, 0.0]), _TOLERANCE).parameters
    return t0, x1


class _Shape(Likelihood):
    """χ² at the best amplitudes, for `minimise` alone. `whitening` is just its (N,) diagonal."""

    def linearise(self, parameters: Array) -> tuple[Array, Array]:
        """The Jacobian leaves out what the amplitudes can absorb (variable projection)."""
        jacobian = self.whitening[:, None] * self.model.jacobian(self.points, parameters)
        members = self.points.band == np.arange(len(self.points.bands))[:, None]
        shapes = members * jacobian[:, 1]  # (band, point): f, whitened
        norms = np.sum(shapes**2, axis=1) + 1e-100
        amplitudes = np.maximum(shapes @ self.data, 0) / norms
        jacobian *= np.outer(amplitudes @ members, [1, 0, 1, 0])  # only t0 and x1 move
        absorbed = (shapes.T / norms) @ (shapes @ jacobian)
        return amplitudes @ shapes - self.data, jacobian - absorbed
