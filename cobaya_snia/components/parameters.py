"""Default priors and labels of the cosmological parameters, and their usual values.

Cobaya accepts a default that several components declare only if they all agree on it.
"""

from copy import deepcopy
from typing import Any

from ..core.cosmology.dark_energy import JBP, Wang, model_parameters


def flat(low: float, high: float, latex: str) -> dict[str, Any]:
    return {"prior": {"min": low, "max": high}, "latex": latex}


_DEFAULTS = {
    "omegam": flat(0, 1, r"\Omega_\mathrm{m}"),
    "H0": flat(50, 90, "H_0"),
    "ombh2": flat(0.015, 0.030, r"\Omega_\mathrm{b} h^2"),
    "hrd": flat(10, 1000, r"h r_\mathrm{d}"),
    "omk": {"value": 0.0, "latex": r"\Omega_k"},
    "w": flat(-3, 1, "w"),
    "wa": flat(-3, 2, "w_a"),
    "q0": {"derived": True, "latex": "q_0"},
    "omegal": {"derived": True, "latex": r"\Omega_\mathrm{de}"},
}
_WA: dict[type, Any] = {JBP: flat(-8, 5, "w_a"), Wang: flat(-3, 1, "w_{0.5}")}
# Each with a step that is short even beside the CMB, which pins one combination of them to 0.03%
USUAL = {
    "omegam": (0.31, 0.002),
    "H0": (67.7, 0.1),
    "ombh2": (0.0223, 0.0001),
    "omch2": (0.119, 0.001),
    "hrd": (101, 0.7),
    "omk": (0, 0.0003),
    "w": (-1, 0.005),
    "wa": (0, 0.02),
    "Mb": (-19.3, 0.01),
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
