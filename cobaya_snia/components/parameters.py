"""Default priors, starting points, proposal widths and labels of the cosmological parameters.

Cobaya accepts a default that several components declare only if they all agree on it.

The widths are small because the CMB pins one combination of these parameters to 0.03%: with wider
steps its chain sticks before it has learnt a covariance, whereas a chain with too short a step
soon lengthens it.
"""

from copy import deepcopy
from typing import Any

from ..core.cosmology.dark_energy import BA, JBP, Wang, model_parameters


def flat(low: float, high: float, centre: float, width: float, latex: str) -> dict[str, Any]:
    return {
        "prior": {"min": low, "max": high},
        "ref": {"dist": "norm", "loc": centre, "scale": width},
        "proposal": width,
        "latex": latex,
    }


_DEFAULTS = {
    "omegam": flat(0, 1, 0.31, 0.002, r"\Omega_\mathrm{m}"),
    "H0": flat(50, 90, 67.7, 0.1, "H_0"),
    "ombh2": flat(0.015, 0.030, 0.0223, 0.0001, r"\Omega_\mathrm{b} h^2"),
    "hrd": flat(10, 1000, 101, 0.7, r"h r_\mathrm{d}"),
    "omk": {"value": 0.0, "latex": r"\Omega_k"},
    "w": flat(-3, 1, -1, 0.005, "w"),
    "wa": flat(-3, 2, 0, 0.02, "w_a"),
    "q0": {"derived": True, "latex": "q_0"},
    "omegal": {"derived": True, "latex": r"\Omega_\mathrm{de}"},
}
_WA: dict[type, dict[str, Any]] = {
    JBP: flat(-8, 5, 0, 0.04, "w_a"),
    BA: flat(-3, 2, 0, 0.01, "w_a"),
    Wang: flat(-3, 1, -1, 0.005, "w_{0.5}"),
}


def cosmology_defaults(*names: str) -> dict[str, Any]:
    """Fresh copies of the `params` entries of these parameters."""
    return {name: deepcopy(_DEFAULTS[name]) for name in names}


def dark_energy_defaults(model: type) -> dict[str, Any]:
    """The `params` entries of a model: from its own `params`, its signature, or ours."""
    ours = {"w": _DEFAULTS["w"], "wa": _WA.get(model, _DEFAULTS["wa"])}
    own = getattr(model, "params", {})
    return {
        name: deepcopy(own.get(name, ours.get(name) if value is None else value))
        for name, value in model_parameters(model).items()
        if name in own or name in ours or value is not None
    }
