"""The Cobaya likelihood that every supernova class is."""

import os
from collections.abc import Mapping
from itertools import takewhile
from math import isfinite
from pathlib import Path
from typing import Any, ClassVar

from cobaya import mpi
from cobaya.model import Model
from cobaya.theory import Provider
from threadpoolctl import threadpool_limits

from ... import __version__
from ...core.errors import InputError, check_choice
from ...core.supernovae.evolution import Evolution
from ...core.supernovae.likelihood import STATISTICS, Kernel
from ...core.supernovae.population import fit_population
from ...core.supernovae.sample import Sample
from ...core.supernovae.term import SupernovaTerm
from ...files.supernovae.refits import refit
from ..adapter import Adapter
from ..context import current_filling
from ..links import linked
from ..mistakes import mistake, reported
from ..parameters import cosmology_defaults
from ..posterior import priors_of
from . import magnitude
from .parameters import Nuisance

Options = Mapping[str, Any]

_THREADS_PAY_FROM = 3000  # supernovae; smaller matrices are quicker on one thread
_STANDARDISING = {
    "statistic": "chi2",
    "evolution": "constant",
    "bins": 3,
    "population_widths": None,
}


class SupernovaLikelihood(Adapter):
    """A subclass says how to read its sample, and which yaml files hold its options."""

    _option_files: ClassVar[tuple[str, ...]] = ()
    _fisher_term: ClassVar[bool] = True
    _is_jla: ClassVar[bool] = False

    dataset_file: Any
    path: Any
    statistic: Any
    evolution: Any
    bins: Any
    population_widths: Any
    offsets: Any
    use_abs_mag: Any
    z_min: Any
    z_max: Any
    exclude: Any
    surveys: Any
    exact: Any
    suffix: Any

    @classmethod
    def read(cls, options: Options, packages_path: str | None) -> Sample:
        """The sample that these options name, before any cut."""
        raise NotImplementedError

    @classmethod
    def nuisance(cls, options: Options) -> Nuisance:
        raise NotImplementedError

    @classmethod
    def get_associated_file_content(cls, ext: str, file_root: str | None = None) -> str | None:
        if ext != ".yaml" or "_option_files" not in vars(cls):
            return super().get_associated_file_content(ext, file_root)
        files = [Path(__file__).with_name(f"{name}.yaml") for name in cls._option_files]
        return "\n".join(file.read_text(encoding="utf-8") for file in files)

    @classmethod
    def get_modified_defaults(cls, defaults: Any, input_options: Any = None) -> Any:
        options = _STANDARDISING | defaults | dict(input_options or {})
        try:
            _check_options(options)
        except InputError:  # `initialize` meets the same mistake, and reports it
            return defaults
        evolution = Evolution.from_options(options["evolution"], options["bins"])
        nuisance, suffix, filling = cls.nuisance(options), options["suffix"], current_filling()
        earlier = filling.earlier.values() if filling else ()
        if any("sn_chi2" + suffix in (block.get("params") or ()) for block in earlier):
            return defaults  # `_check_run` asks for a suffix, unless the two overlap anyway
        offsets = "marginalize" if options["use_abs_mag"] else options["offsets"]
        params = nuisance.defaults(evolution, offsets)
        shared = defaults.get("params", {})
        if options["use_abs_mag"]:
            params |= magnitude.magnitude_defaults(nuisance.offset_names)
            shared = cosmology_defaults("H0") | shared
        for info in params.values() if suffix else ():
            info["latex"] += rf"\,(\mathrm{{{suffix.strip('_').replace('_', ' ')}}})"
        own = {name + suffix: info for name, info in params.items()}
        return defaults | {"params": own | linked(shared)}

    def initialize(self) -> None:
        options = _STANDARDISING | vars(self)
        with reported(self.log):
            _check_options(options)
            sample = cut(self.read(options, self.packages_path), options)
            if "fits" in options:
                sample = refit(sample, options, jla=self._is_jla, packages_path=self.packages_path)
            self.sample = sample
            self.kernel = self._kernel(options)
        self._blind_to_H0 = sample.calibrator_mu is None and not self.use_abs_mag
        offsets = self.kernel.offset_names if self.offsets == "sample" else []
        if self.use_abs_mag:
            self.offsets, offsets = "sample", magnitude.NAMES[: len(self.kernel.offset_names)]
        self.term = SupernovaTerm(
            self.kernel, self.suffix, offsets, absolute=self.use_abs_mag, exact=self.exact
        )
        usual = Nuisance.of(sample).usual(self.kernel.evolution)
        self._usual = {name + self.suffix: guess for name, guess in usual.items()}
        # Idle BLAS threads spin, and on a shared core that slows a Cholesky a hundredfold.
        alone = not mpi.more_than_one_process() or "OMP_NUM_THREADS" in os.environ
        use_threads = alone and len(sample) >= _THREADS_PAY_FROM
        self._thread_limit = threadpool_limits(None if use_threads else 1, "blas")
        self.mpi_info("%d supernovae from %s", len(sample), sample.label)

    def _kernel(self, options: Options) -> Kernel:
        statistic, widths = options["statistic"], options["population_widths"]
        changed = [name for name, value in _STANDARDISING.items() if options[name] != value]
        if self.sample.standardised and changed:
            raise InputError(
                f"{changed[0]}: {self.sample.label} comes already standardised, so it has no α "
                "and β to fit, and its covariance is fixed. Leave this option out."
            )
        if "bins" in changed and options["evolution"] != "binned":
            raise InputError("bins: this needs `evolution: binned`.")
        if widths is not None and statistic != "hierarchical":
            raise InputError("population_widths: this needs `statistic: hierarchical`.")
        return Kernel(
            self.sample,
            Evolution.from_options(options["evolution"], options["bins"]),
            statistic,
            population=None if widths is None else fit_population(self.sample, widths),
            fisher_term=self._fisher_term,
        )

    def get_version(self) -> str:
        return __version__

    def get_can_provide_params(self) -> list[str]:
        return self.term.derived_names

    def _check_run(self, model: Model, likelihoods: dict[str, Any]) -> None:
        for other in takewhile(lambda each: each is not self, likelihoods.values()):
            if isinstance(other, SupernovaLikelihood) and other.suffix == self.suffix:
                raise InputError(
                    f"{other} and {self} would have parameters of the same names. Give {self} a "
                    f"suffix of its own, as in `suffix: {self.suffix}_2`."
                )
        magnitude.check_magnitude(self, model, likelihoods)

    def initialize_with_provider(self, provider: Provider) -> None:
        super().initialize_with_provider(provider)
        given, priors = provider.model.parameterization, priors_of(provider.model)
        fixed = {name: (value, 0, value, value) for name, value in given.constant_params().items()}
        self.term.priors = fixed | dict(zip(priors.names, priors.summaries(), strict=True))
        for name in set(priors.names) & set(self.input_params) - {"H0", *self.term.names}:
            raise mistake(
                self.log,
                f"Nothing in {self.sample.label} constrains {name} after the cuts. "
                "Give it a fixed value under params.",
            )

    def close(self, *args: Any) -> None:
        self._thread_limit.restore_original_limits()


def cut(sample: Sample, options: Options) -> Sample:
    def texts(value: Any) -> list[str]:
        return [str(each) for each in (value if isinstance(value, list | tuple) else [value])]

    exclude, surveys = options["exclude"], options["surveys"]
    return sample.cut(
        options["z_min"],
        options["z_max"],
        () if exclude is None else texts(exclude),
        None if surveys is None else texts(surveys),
    )


def _check_options(options: Options) -> None:
    """Cobaya lets any value through. This refuses a wrong one before any file is read."""

    def is_number(value: Any) -> bool:
        return isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value)

    check_choice("statistic", options["statistic"], STATISTICS)
    Evolution.from_options(options["evolution"], options["bins"])
    check_choice("offsets", options["offsets"], ("marginalize", "sample"))
    for name in ("z_min", "z_max", "mass_step"):
        if options.get(name) is not None and not is_number(options[name]):
            raise InputError(f"{name}: {options[name]!r} is not a number.")
    for name in ("dataset_file", "path", "table", "covariance", "fits"):
        if not isinstance(options.get(name), str | os.PathLike | None):
            raise InputError(f"{name}: {options[name]!r} is not a path.")
    for name in ("exact", "use_abs_mag"):
        if not isinstance(options[name], bool):
            raise InputError(f"{name}: {options[name]!r} is not true or false.")
    if not isinstance(options["suffix"], str) or not f"a{options['suffix']}".isidentifier():
        raise InputError(f"suffix: {options['suffix']!r} cannot end the name of a parameter.")
    match options["population_widths"]:
        case None:
            pass
        case [stretch, colour] if all(is_number(each) and each > 0 for each in (stretch, colour)):
            pass
        case other:
            raise InputError(f"population_widths: {other!r} is not two widths, of x1 and of c.")
