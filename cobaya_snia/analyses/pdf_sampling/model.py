"""A user's Cobaya model, with its supernova likelihood left for the sets to supply."""

from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from cobaya.model import Model
from cobaya.sampler import get_sampler

from ...components.background import Background
from ...components.supernovae.likelihood import SupernovaLikelihood
from ...core.arrays import Array
from ...core.errors import InputError
from ...core.inference.statistics import thin
from ...core.supernovae.pdf_sampling.likelihood import SetLikelihood
from ...core.supernovae.pdf_sampling.points import Sets
from ...core.supernovae.pdf_sampling.pool import Batch, Points, grow_pool
from ...core.supernovae.pdf_sampling.posteriors import Posteriors
from ...core.supernovae.population import condition, fit_population
from ...files.chains import Info
from ..parallel import on_main_rank, run_batch
from ..runs import Listener, load_model, quiet_cobaya

PILOT = {"Rminus1_stop": 0.3, "Rminus1_cl_stop": 10, "measure_speeds": False, "max_tries": 1e5}
WIDE = 2.0  # mag; offsets are integrated analytically if their prior is flat this far either way


class RunModel:
    """The priors, theory and other probes of a run. A pickled copy loads them again."""

    def __init__(self, info: Info, seed: int = 0, name: str = "The run") -> None:
        self._info, self._seed, self._name = info, seed, name
        model, like = self._loaded
        self.kernel, self.sample, self.exact = like.kernel, like.sample, like.exact
        self.info, self._widths = model.info(), like.population_widths
        self.supernova_name = next(key for key, each in model.likelihood.items() if each is like)
        self.sampled = list(model.parameterization.sampled_params())
        derived = list(model.parameterization.derived_params())
        self._kept = [not name.startswith("chi2__") for name in derived]  # sums by type
        self.derived = list(compress(derived, self._kept))
        self.names = [
            *self.sampled,
            *self.derived,
            *(f"minuslogprior__{name}" for name in model.prior),
            *(f"chi2__{name}" for name in model.likelihood),
            *("minuslogprior", "chi2"),
        ]
        self._offsets = [name + like.suffix for name in like.kernel.offset_names]
        self._marginalised = like.offsets == "marginalize"
        self.drawn: list[str] = []

        coefficients = {name + like.suffix for name in like.kernel.names}
        inputs = model.parameterization.sampled_input_dependence()
        shared = [name for name in self.sampled if coefficients & {name, *inputs[name]}]
        self.shared = len(shared)
        self._order = [*shared, *(name for name in self.sampled if name not in shared)]

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_loaded", "info")}

    @cached_property
    def _loaded(self) -> tuple[Model, SupernovaLikelihood]:
        return load_model(self._info, self._name)

    def posteriors(self, sets: Sets, ess: int, workers: int | None) -> Posteriors:
        """Sample this model for every set of shifts to its supernovae."""
        start = self.start
        likelihood = SetLikelihood(
            self.kernel, self._conditioned(sets), self._marginalised or bool(self.drawn)
        )
        rng = np.random.default_rng([self._seed, 0])
        pool = grow_pool(likelihood, self, start, ess, rng, exact=self.exact, batch=batch(workers))
        return Posteriors(pool, self.names, self.drawn, self._seed)

    @cached_property
    def start(self) -> Array:
        """A short chain on the unshifted sample. It shows, too, which offsets need no sampling."""
        chain = on_main_rank(self._pilot)
        self._template = chain[-1]
        if not self._marginalised and self._are_offsets_free():
            self.drawn = self._offsets
        self._places = [self.sampled.index(name) for name in self._order if name not in self.drawn]
        if not self._places:
            raise InputError(f"{self._name} samples no parameter besides the offsets.")
        return chain[:, self._places]

    def _pilot(self) -> Array:
        model = self._loaded[0]
        knows_curvature = any(isinstance(each, Background) for each in model.theory.values())
        options = PILOT | {"seed": self._seed, "covmat": "auto" if knows_curvature else None}
        with quiet_cobaya(self._name):
            sampler = get_sampler({"mcmc": options}, model)
            sampler.run()
            chain = sampler.samples(skip_samples=0.4)
        return chain[self.sampled].to_numpy()[thin(chain["weight"].to_numpy(), 4000)[0]]

    def _are_offsets_free(self) -> bool:
        """Whether all are sampled, under wide flat priors, and nothing else depends on them."""
        if not set(self._offsets) <= set(self.sampled):
            return False
        steps = np.eye(len(self.sampled))[[self.sampled.index(name) for name in self._offsets]]
        tried = self._template + WIDE * np.vstack([0 * steps[:1], steps, -steps])
        found = self._evaluate(tried, with_offsets=False)
        others = found.columns[:, len(self.sampled) :]
        seen = np.column_stack([found.log_rest, found.coefficients, found.moduli, others])
        return np.allclose(seen, seen[0], rtol=1e-12, atol=0, equal_nan=True)

    def __call__(self, points: Array) -> Points:
        full = np.tile(self._template, (len(points), 1))
        full[:, self._places] = points
        return self._evaluate(full, with_offsets=not (self._marginalised or self.drawn))

    def _evaluate(self, points: Array, with_offsets: bool) -> Points:
        (model, like), kernel = self._loaded, self.kernel
        listener = Listener(like)
        log_rest = np.full(len(points), -np.inf)
        columns = np.zeros((len(points), len(self.names)))
        distances = np.ones((len(points), len(kernel.redshifts)))
        coefficients = np.zeros((len(points), len(kernel.names)))
        offsets = np.zeros((len(points), 0 if self._marginalised else len(self._offsets)))
        with quiet_cobaya(self._name):
            for row, point in enumerate(points):
                found = model.logposterior(point, cached=False)  # so that the listener is asked
                if found.logpost > -np.inf:
                    log_rest[row] = found.logpost
                    distances_at, coefficients[row], offsets[row] = listener.heard
                    distances[row] = distances_at(kernel.redshifts)
                    columns[row] = [
                        *(*point, *compress(found.derived, self._kept)),
                        *(-each for each in found.logpriors),
                        *(-2 * each for each in found.loglikes),
                        *(-found.logprior, -2 * found.loglike),
                    ]
        moduli = kernel.moduli(distances)
        if not np.isfinite(moduli).all():
            raise InputError(f"The distances given to {self.sample.label} are not all positive.")
        if (known := self.sample.calibrator_mu) is not None:
            moduli = np.where(np.isnan(known), moduli, known)
        if with_offsets:
            moduli += offsets @ kernel.offset_columns.T
        for name, offset in zip(self.drawn, offsets.T, strict=False):
            columns[:, self.names.index(name)] -= offset  # leaves M less M_B
        return Points(log_rest, coefficients, moduli, columns)

    def _conditioned(self, sets: Sets) -> Sets:
        """Under `hierarchical`, shifts shrink as values do, with the populations held fixed."""
        if self.kernel.statistic != "hierarchical":
            return sets
        sample, population = self.sample, fit_population(self.sample, self._widths)
        moved = (replace(sample, values=sample.values + shift) for shift in sets.shifts)
        values = np.array([condition(each, population).values for each in moved])
        return replace(sets, shifts=values - self.kernel.sample.values)


def batch(workers: int | None) -> Batch:
    return lambda work, tasks, title: run_batch(work, tasks, workers=workers, description=title)
