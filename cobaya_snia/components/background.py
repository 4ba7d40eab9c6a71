"""The Cobaya theory that gives distances, H(z) and the sound horizon."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from cobaya.likelihood import AbsorbUnusedParamsLikelihood
from cobaya.model import Model
from cobaya.theory import Provider, Theory
from cobaya.tools import PythonPath

from ..core.arrays import Array
from ..core.cosmology import early
from ..core.cosmology.dark_energy import dark_energy_model, model_parameters
from ..core.cosmology.distances import Distances, History
from ..core.cosmology.early_fit import BARYONS, MATTER
from ..core.cosmology.expansion import LIGHT_SPEED, NEUTRINO_MASS, densities, radiation_slope
from ..core.cosmology.universe import deceleration
from ..core.errors import InputError, check_choice
from ..core.inference.laplace import laplace_covariance
from .assumptions import assumed, check_assumed
from .base import Component, mistake, reported
from .links import is_blind, refuse_unseen
from .parameters import cosmology_defaults, dark_energy_defaults

_UNSEEN_H0 = 70.0
_SLOPE_TODAY = radiation_slope(0.0)
_LAST_SCATTERING = {"DAstar", "thetastar"}
_EARLY = {"zstar", "rstar", "rdrag"} | _LAST_SCATTERING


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
        self._has_warned = False

    def get_can_support_params(self) -> list[str]:
        return ["omegam", "omch2", "H0", "ombh2", "omk", *self._names, *assumed(self._model)]

    def _check_run(self, model: Model, likelihoods: dict[str, Any]) -> None:
        check_assumed(model, assumed(self._model), self.dark_energy)

    def get_can_provide_params(self) -> list[str]:
        return ["q0", "omegal", "H0", "omegam", "omch2", *_EARLY]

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
        self._needs_early = bool(self._wanted & _EARLY)
        self._needs_angle = bool(self._wanted & _LAST_SCATTERING)
        self._needs_omch2 = self._needs_early or "omch2" in self._wanted
        with reported(self.log):
            self._check_inputs(provider.model)
        z_grid = early.Z_EARLIEST if self._needs_early else 0.0
        self._distances = Distances(self._model, self._z_max, z_grid)
        if self._needs_early and "omch2" not in self.input_params:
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
        if physical := sorted(self._wanted & _EARLY | (self._wanted | given) & {"omch2"}):
            reasons["H0"] = reasons["ombh2"] = physical[0]
        for name, like in model.likelihood.items():
            if not is_blind(like) and not isinstance(like, AbsorbUnusedParamsLikelihood):
                reasons["H0"] = name
        if missing := [f"{p} (for {why})" for p, why in reasons.items() if p not in given]:
            raise InputError(f"Give a value or a prior under params to {' and '.join(missing)}.")
        refuse_unseen(model, {"H0", "ombh2"} - reasons.keys(), self)

    def calculate(self, state: dict, want_derived: bool = True, **params: float) -> bool:
        H0 = params.get("H0", _UNSEEN_H0)
        if H0 <= 0:
            return False
        total = H0 * H0 * 1e-4
        omegam = params.get("omegam")
        if omegam is None:
            omegam = (params["omch2"] + params["ombh2"] + NEUTRINO_MASS) / total
        matter, curvature, dark = densities(omegam, H0, params.get("omk", 0.0))
        values = [params[name] for name in self._names]
        state["history"] = history = self._distances.solve(matter, curvature, dark, values)
        if history is None:
            return False
        w = self._distances.w_today(values)
        q0 = deceleration(matter, curvature, dark, w, _SLOPE_TODAY, total)
        state["derived"] = derived = {"q0": q0, "omegal": dark / total, "H0": H0, "omegam": omegam}
        if self._needs_omch2:
            derived["omch2"] = matter - params["ombh2"]
        return not self._needs_early or self._add_early(derived, history, params, matter)

    def _add_early(self, derived: dict, history: History, params: dict, matter: float) -> bool:
        baryons = params["ombh2"]
        low, high = self._omch2_limits
        if "omch2" not in params and not low <= matter - baryons <= high:
            return False
        if not early.is_fitted(baryons, matter):
            if not self._has_warned:
                self._has_warned = True
                self.log.warning(
                    "The sound horizon is known for ombh2 from %g to %g, and ombh2 + omch2 from "
                    "%g to %g. Points outside that get zero likelihood.",
                    *BARYONS,
                    *MATTER,
                )
            return False
        scales = early.sound_horizon(history, baryons, matter, not self._distances.is_built_in)
        if scales is None:
            return False
        derived["zstar"], derived["rstar"], derived["rdrag"] = zstar, rstar, _ = scales
        if self._needs_angle:
            distance = early.distance_to_last_scattering(history, zstar)
            if distance is None:
                return False
            derived["DAstar"], derived["thetastar"] = distance / 1000, 100 * rstar / distance
        return True

    def get_auto_covmat(self, params_info: dict, _likelihoods: dict) -> dict[str, str]:
        """What `covmat: auto` asks for: a file with the covariance at the posterior's peak."""
        model = self.provider.model
        widths = model.parameterization.get_sampled_params_proposals()
        priors = model.prior.covmat(ignore_external=True).diagonal()
        guesses = [w or 1e-3 * v**0.5 for w, v in zip(widths.values(), priors, strict=True)]
        start, _ = model.get_valid_point(1000, random_state=np.random.default_rng(0))
        covariance = laplace_covariance(model.logpost, start, np.array(guesses), priors)
        self._scratch = TemporaryDirectory()  # lasts until the sampler has read the file
        np.savetxt(Path(self._scratch.name, "peak.covmat"), covariance, header=" ".join(widths))
        return {"folder": self._scratch.name, "name": "peak.covmat"}

    def get_angular_diameter_distance(self, z: Any) -> Array:
        """D_A in Mpc."""
        return self._distances.angular(self._current_state["history"], z)

    def get_comoving_radial_distance(self, z: Any) -> Array:
        """The comoving distance along the line of sight, in Mpc."""
        return self._distances.comoving(self._current_state["history"], z)

    def get_Hubble(self, z: Any, units: str = "km/s/Mpc") -> Array:
        """H(z) in km/s/Mpc or 1/Mpc."""
        hubble = self._distances.hubble(self._current_state["history"], z)
        if units == "km/s/Mpc":
            return hubble
        check_choice("units", units, ["km/s/Mpc", "1/Mpc"])
        return hubble / LIGHT_SPEED


def _limits(option: str, value: Any) -> tuple[float, float]:
    match value:
        case [int() | float() as low, int() | float() as high] if low < high:
            return low, high
    raise InputError(f"{option}: {value!r} is not a lower and an upper limit, such as [0.02, 0.5].")
