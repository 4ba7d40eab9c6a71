"""A Cobaya run as a `Study`: its own data, statistic, cosmological model, priors and probes."""

from typing import Any

import numpy as np
from cobaya.model import Model

from ...components.supernovae.likelihood import SupernovaLikelihood
from ...core.arrays import Array
from ...core.errors import InputError
from ...core.supernovae.evolution import Evolution
from ...core.supernovae.mocks.space import Space
from ...core.supernovae.mocks.study import Analysis, Study
from ...core.supernovae.tuning.linear_model import Series
from ...files.chains import Info
from ..runs import Listener, load_model, quiet_cobaya

STEP = 1e-3  # of a prior's standard deviation, for derivatives
SLOPE_LIMIT = 50.0  # on the slopes that are added to a constant run, as in a linear one


class RunStudy(Study):
    """A constant run is compared with linear evolution, and its priors apply at z = 0."""

    def __init__(self, info: Info, name: str = "The run") -> None:
        self._arguments = info, name
        model, likelihood = load_model(info, name)
        self.sample, self.statistic = likelihood.sample, likelihood.kernel.statistic
        self.likelihoods = list(model.likelihood)
        if self.sample.standardised:
            raise InputError(
                f"{self.sample.label} comes already standardised, so it has no α and β to test."
            )
        self.evolution = likelihood.kernel.evolution
        if self.evolution.kind == "constant":
            self.evolution = Evolution("linear")
        with quiet_cobaya(name):
            space = _space(model, likelihood, self.evolution)
            widths = likelihood.population_widths
            analysis = Analysis(self.sample, self.evolution, self.statistic, widths)
            super().__init__(analysis, space, likelihood.offsets == "marginalize")

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker that is not forked builds its own, since a Cobaya model cannot be pickled."""
        return RunStudy, self._arguments


def _space(model: Model, likelihood: SupernovaLikelihood, evolution: Evolution) -> Space:
    kernel, provider = likelihood.kernel, model.provider
    marginalised = likelihood.offsets == "marginalize"
    if not marginalised and kernel.sample.calibrator_mu is not None:
        raise InputError("offsets: a sample with calibrators can be tested only with marginalize.")
    model.add_requirements({"angular_diameter_distance": {"z": Series(kernel.redshifts).nodes}})
    Listener(likelihood)

    # The run's name for each of the supernovae's parameters that it has
    offsets = [] if marginalised else kernel.offset_names
    in_run = {name: name + likelihood.suffix for name in [*offsets, *kernel.names]}
    if kernel.evolution.kind == "constant":
        in_run |= {f"{name}_0": in_run.pop(name) for name in kernel.names}
    sampled = list(model.parameterization.sampled_params())
    cosmology = [name for name in sampled if name not in in_run.values()]
    names = [*cosmology, *kernel.offset_names, *evolution.names]
    in_run |= {name: name for name in cosmology}
    rows = {in_run[name]: row for row, name in enumerate(names) if name in in_run}
    order = np.array([rows[name] for name in sampled], dtype=int)

    def predict(point: Array, z: Array) -> tuple[Array, float]:
        penalty = -2 * model.logposterior(point[order], return_derived=False).logpost
        if not np.isfinite(penalty):
            return z, np.inf
        distances = provider.get_angular_diameter_distance(z)
        if not marginalised:  # the run's offsets have H0 in them
            shift = 5 * np.log10(provider.get_Hubble(np.zeros(1), "1/Mpc")[0]) - 25
            distances = distances * 10 ** (shift / 5)
        return distances, penalty

    start, steps = np.zeros((2, len(names)))
    lower, upper = np.full((2, len(names)), [[-np.inf], [np.inf]])
    start[order] = model.get_valid_point(1000, random_state=np.random.default_rng(0))[0]
    steps[order] = [STEP * pdf.std() for pdf in model.prior.pdf]
    lower[order], upper[order] = model.prior.bounds(confidence_for_unbounded=1).T
    lower, upper = lower + 1e-6 * steps, upper - 1e-6 * steps  # a theory may fail on the edge
    fixed = model.parameterization.constant_params()
    for name in rows.keys() - sampled:
        if name not in fixed:
            raise InputError(f"{name} must be sampled or fixed, not a function of others.")
        start[rows[name]] = lower[rows[name]] = upper[rows[name]] = fixed[name]
    for name in kernel.names if kernel.evolution.kind == "constant" else ():
        limit = SLOPE_LIMIT * (name + likelihood.suffix in sampled)
        lower[names.index(f"{name}_1")], upper[names.index(f"{name}_1")] = -limit, limit

    # A wide prior's own starting point may be far off, and a flat one needs no derivatives.
    own = slice(len(cosmology), None)
    usual = np.r_[start[own][: len(kernel.offset_names)], evolution.uniform(0.1, 3)]
    penalty = predict(start, kernel.redshifts)[1]
    for row, value in enumerate(usual.clip(lower[own], upper[own]), own.start):
        moved = start.copy()
        moved[row] = value if value != start[row] else min(value + steps[row], upper[row])
        if predict(moved, kernel.redshifts)[1] == penalty:
            start, steps[row] = moved, 0
    return Space(names, start, lower, upper, steps, predict)
