"""From a run's named parameters to its expansion history and derived parameters."""

import logging
from collections.abc import Collection, Mapping
from functools import partial

import numpy as np

from ..arrays import Array, Batch, every, nan_unless, some
from . import early
from .dark_energy import equation_of_state, model_parameters
from .distances import Distances, History
from .early_fit import BARYONS, MATTER
from .expansion import (
    NEUTRINO_MASS,
    Grid,
    deceleration,
    densities,
    is_before_antipode,
    radiation_slope,
    transverse,
)

log = logging.getLogger("cobaya_snia")

UNSEEN_H0 = 70.0  # where no likelihood can see it
LAST_SCATTERING = {"DAstar", "thetastar"}
EARLY = {"zstar", "zdrag", "rstar", "rdrag"} | LAST_SCATTERING
DERIVED = ["q0", "omegal", "H0", "omegam", "omch2", "age", *sorted(EARLY)]
_SLOPE_TODAY = float(radiation_slope(0.0))
_GYR_PER_MPC = 3.26156378e-3  # the time that light takes


class BackgroundSolver:
    """Gives distances up to `z_max`, and those of the `DERIVED` parameters that are `wanted`.

    With the sound horizon, `omch2_range` is a flat prior, unless omch2 is itself a parameter.
    """

    def __init__(
        self,
        model: type,
        z_max: float,
        wanted: Collection[str] = (),
        omch2_range: tuple[float, float] = (0, np.inf),
    ) -> None:
        self.names = list(model_parameters(model))
        self._wanted, self._omch2_range = set(wanted), omch2_range
        self.is_early = bool(self._wanted & EARLY)
        self._has_angle = bool(self._wanted & LAST_SCATTERING)
        z_grid = early.Z_EARLIEST if self.is_early or "age" in wanted else 0.0
        self._distances = Distances(model, z_max, z_grid)
        self._friedmann = self._distances.friedmann
        self._scales = partial(early.scales, may_have_faded=not self._friedmann.is_built_in)
        self._has_warned = False

    def __call__(self, params: Mapping[str, Batch]) -> History:
        """Parameters have CAMB's names, and are all numbers or all (n,) arrays."""
        H0 = params.get("H0", UNSEEN_H0)
        H0 = H0 * nan_unless(H0 > 0)
        total = H0 * H0 * 1e-4
        omegam = params.get("omegam")
        if omegam is None:
            omegam = (params["omch2"] + params["ombh2"] + NEUTRINO_MASS) / total
        matter, curvature, dark = densities(omegam, H0, params.get("omk", 0.0))
        values = [params[name] for name in self.names]
        history = self._distances.solve(matter, curvature, dark, values)

        if self._friedmann.is_built_in:
            w = self._friedmann.model.w(0.0, *values)
        else:
            w = equation_of_state(self._friedmann.model, np.zeros(1), values, np.shape(matter))[0]
        q0 = deceleration(matter, curvature, dark, w, _SLOPE_TODAY, total)
        history.derived = {"q0": q0, "omegal": dark / total, "H0": H0, "omegam": omegam}
        if "ombh2" in params:
            history.derived["omch2"] = matter - params["ombh2"]
        if "age" in self._wanted:
            history.derived["age"] = history.apply(_age)
        if self.is_early:
            self._add_early(history, params["ombh2"], matter, "omch2" in params)
        return history

    def _add_early(self, history: History, baryons: Batch, matter: Batch, has_omch2: bool) -> None:
        low, high = self._omch2_range
        inside = has_omch2 or (matter - baryons >= low) & (matter - baryons <= high)
        fitted = early.is_fitted(baryons, matter)
        if not (self._has_warned or every(fitted)) and some(inside > fitted):
            self._has_warned = True
            log.warning(
                "The sound horizon is known for ombh2 from %g to %g, and ombh2 + omch2 from "
                "%g to %g. Points outside that get zero likelihood.",
                *BARYONS,
                *MATTER,
            )
        known = nan_unless(inside & fitted)
        found = history.apply(self._scales, baryons * known, matter * known)
        derived = history.derived
        derived["zstar"], derived["zdrag"], derived["rstar"], derived["rdrag"], distance = found
        if self._has_angle:
            distance = distance * nan_unless(is_before_antipode(distance, history.curvature))
            distance = transverse(distance, history.curvature)
            derived["DAstar"] = distance / 1000
            derived["thetastar"] = 100 * derived["rstar"] / distance
        history.allowed = history.allowed & (distance > 0)


def _age(grid: Grid, radius: Array) -> Batch:
    """∫ dx / H, in Gyr."""
    return (_GYR_PER_MPC * grid.weights / (1 + grid.z)).dot(radius)
