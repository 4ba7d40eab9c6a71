"""How a best fit moves with its bands' zero points, their filters, and Milky Way dust.

The fit θ solves g = Jᵀ a = 0, with J = ∂f/∂θ for model fluxes f, and a = C⁻¹ (data - f). The
covariance C holds the model's own, M = f fᵀ ∘ R, which a refit also moves. If a systematic
multiplies each f by 1 + ε, then with K = C⁻¹ J,

    ∂g/∂ε = J a - K (f + M a) - (M K) a,    -∂g/∂θ = H + Kᵀ (∂M/∂θ) a,

where products with a vector are point by point and H is half the Hessian of χ². The fit moves
by δθ = (-∂g/∂θ)⁻¹ (∂g/∂ε)ᵀ ε.
"""

import numpy as np

from ..arrays import Array
from .minimum import BestFit
from .model import PER_MAG

# For the slopes of the model's relative errors, which are steep where its flux is near zero
_NUDGE, _NUDGED = 1e-6, [0, 2, 3]


def responses(fit: BestFit) -> tuple[tuple[str, ...], Array]:
    """The labels of the B fitted bands, and (2 B + 1, 4) derivatives of (t0, x0, x1, c).

    The rows are by each band's zero point, in mag added to its photometry; by a shift of each
    band's filter to the red, in Å; and by the Milky Way's E(B-V).
    """
    model, points, whitening = fit.likelihood.model, fit.likelihood.points, fit.likelihood.whitening
    jacobian = model.jacobian(points, fit.parameters)
    flux = fit.parameters[1] * jacobian[:, 1]
    weighted = whitening.T @ (whitening @ np.column_stack([jacobian, points.flux - flux]))
    k, a = weighted[:, :4], weighted[:, 4:]
    cases = np.vstack([fit.parameters, fit.parameters + _NUDGE * np.eye(4)[_NUDGED]])
    own, *nudged = model.relative_variance(points, cases)
    f, relative = flux[:, None], model.shared_covariance(points) + np.diag(own)
    shared = relative @ (f * a)
    by_scale = jacobian * a - k * f * (1 + shared) - f * (relative @ (f * k)) * a

    moved = jacobian * shared + f * (relative @ (jacobian * a))
    moved[:, _NUDGED] += np.transpose(nudged - own) / _NUDGE * f**2 * a

    used = np.unique(points.band)
    members = points.band == used[:, None]
    by_shift, by_dust = model.log_slopes(points, fit.parameters)
    changes = np.vstack([PER_MAG * members, by_shift * members, by_dust]) @ by_scale
    scale = fit.errors  # as x0 is tiny
    stiffness = (np.eye(4) + fit.covariance @ k.T @ moved) * scale / scale[:, None]
    steps = np.linalg.solve(stiffness, fit.covariance @ changes.T / scale[:, None])
    return tuple(points.bands[index].label for index in used), steps.T * scale
