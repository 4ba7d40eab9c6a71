"""The Cobaya theory that gives distances, H(z) and the sound horizon."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from cobaya.likelihood import AbsorbUnusedParamsLikelihood, LikelihoodExternalFunction
from cobaya.model import Model
from cobaya.theory import Provider, Theory
from cobaya.tools import PythonPath

from ..core.arrays import Array
from ..core.cosmology import early
from ..core.cosmology.background import DERIVED, EARLY, BackgroundSolver
from ..core.cosmology.dark_energy import Wang, dark_energy_model, model_parameters
from ..core.cosmology.expansion import LIGHT_SPEED
from ..core.errors import InputError, check_choice
from .assumptions import assumed, check_assumed
from .base import Component
from .links import is_blind, refuse_unseen
from .mistakes import mistake, reported
from .parameters import cosmology_defaults, dark_energy_defaults


def _load_model(name: str | type) -> type:
    """A user's module may sit in the working directory, as Cobaya's external classes may."""
    with PythonPath(str(Path.cwd())):
        return dark_energy_model(name)


class Background(Component, Theory):
    """The expansion history under a choice of dark energy, with a sound horizon fitted to CAMB."""

    file_base_name = "background"
    dark_energy: Any
    omch2_range: Any

    @classmethod
    def get_modified_defaults(cls, defaults: Any, input_options: Any = None) -> Any:
        with suppress(InputError):  # `initialize` meets the same mistake, and reports it
            model = _load_model((input_options or {}).get("dark_energy", defaults["dark_energy"]))
            defaults["params"] = (
                cosmology_defaults("omegam")
                | dark_energy_defaults(model)
                | cosmology_defaults("omk", "q0", "omegal")
            )
        return defaults

    def initialize(self) -> None:
        with reported(self.log):
            self._model = _load_model(self.dark_energy)
            self._names = list(model_parameters(self._model))
            self._omch2_limits = _limits("omch2_range", self.omch2_range)
        # The defaults are merged by now. Kept, each would be demanded even where overridden.
        self.params: dict[str, Any] = {}
        self._z_max = 0.0
        self._wanted: set[str] = set()
        self._usual = {"wa": (-1, 0.005)} if self._model is Wang else {}

    def get_can_support_params(self) -> list[str]:
        return ["omegam", "omch2", "H0", "ombh2", "omk", *self._names, *assumed(self._model)]

    def _check_run(self, model: Model, likelihoods: dict[str, Any]) -> None:
        check_assumed(model, assumed(self._model), self.dark_energy)

    def get_can_provide_params(self) -> list[str]:
        return DERIVED

    def must_provide(self, **requirements: Any) -> None:
        super().must_provide(**requirements)
        for name, options in requirements.items():
            self._wanted.add(name)
            if options:
                z = np.asarray(options["z"], dtype=float)
                if not ((z >= 0) & (z <= early.Z_EARLIEST)).all():
                    raise mistake(
                        self.log, f"{name} needs redshifts from 0 to {early.Z_EARLIEST:g}."
                    )
                self._z_max = max(self._z_max, float(z.max(initial=0)))

    def initialize_with_provider(self, provider: Provider) -> None:
        super().initialize_with_provider(provider)
        with reported(self.log):
            self._check_inputs(provider.model)
        self.solver = BackgroundSolver(self._model, self._z_max, self._wanted, self._omch2_limits)
        if self.solver.is_early and "omch2" not in self.input_params:
            self.mpi_info("The sound horizon adds the prior %g < omch2 < %g.", *self._omch2_limits)

    def _check_inputs(self, model: Model) -> None:
        """Refuse to run with a parameter that matters left at a default that nobody chose.

        Refuse, too, to sample one that does not matter.
        """
        given = set(self.input_params)
        if {"omegam", "omch2"} <= given:
            raise InputError(
                "omegam and omch2 cannot both be given. To sample omch2, "
                "add `omegam: {derived: true}` under params."
            )
        reasons = dict.fromkeys(self._names, "the dark-energy model")
        if "omch2" not in given:
            reasons["omegam"] = "the expansion history"
        if physical := sorted(self._wanted & EARLY | (self._wanted | given) & {"omch2"}):
            reasons["H0"] = reasons["ombh2"] = physical[0]
        if "age" in self._wanted:
            reasons["H0"] = "age"
        for name, like in model.likelihood.items():
            if _may_see_H0(like):
                reasons["H0"] = name
        if missing := [f"{p} (for {why})" for p, why in reasons.items() if p not in given]:
            raise InputError(f"Give a value or a prior under params to {' and '.join(missing)}.")
        refuse_unseen(model, {"H0", "ombh2"} - reasons.keys(), self)

    def _compute(self, state: dict, params: dict[str, float]) -> bool:
        state["history"] = history = self.solver({k: float(v) for k, v in params.items()})
        state["derived"] = history.derived
        return bool(history.allowed)

    def get_angular_diameter_distance(self, z: Any) -> Array:
        """D_A in Mpc."""
        return self._current_state["history"].angular(z)

    def get_comoving_radial_distance(self, z: Any) -> Array:
        """The comoving distance along the line of sight, in Mpc."""
        return self._current_state["history"].comoving(z)

    def get_Hubble(self, z: Any, units: str = "km/s/Mpc") -> Array:
        """H(z) in km/s/Mpc or 1/Mpc."""
        hubble = self._current_state["history"].hubble(z)
        if units == "km/s/Mpc":
            return hubble
        check_choice("units", units, ["km/s/Mpc", "1/Mpc"])
        return hubble / LIGHT_SPEED


def _may_see_H0(like: Any) -> bool:
    """A plain function sees only what it names, and these parameters do not scale with H0."""
    if isinstance(like, LikelihoodExternalFunction):
        asked = [*like.get_requirements(), *like.input_params_extra]
        return any(each not in ("omegam", "omegal", "q0") for each in asked)
    return not is_blind(like) and not isinstance(like, AbsorbUnusedParamsLikelihood)


def _limits(option: str, value: Any) -> tuple[float, float]:
    match value:
        case [int() | float() as low, int() | float() as high] if low < high:
            return low, high
    raise InputError(f"{option}: {value!r} is not a lower and an upper limit, such as [0.02, 0.5].")
