"""The likelihood of a user's own supernovae."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from cobaya.tools import resolve_packages_path

from ...core.errors import InputError
from ...core.supernovae.goodness import is_poor_fit, rough_chi2
from ...core.supernovae.sample import Sample
from ...files.samples import read_sample
from ...files.supernovae.datasets import read_dataset
from .likelihood import Options, cut
from .overlap import CountedOnce
from .parameters import Nuisance

_SOURCE_OPTIONS = ("dataset_file", "table", "path", "covariance", "scatter", "mass_step")
# Cobaya asks for the parameters just before it builds the likelihood, and both need the data.
_just_read: dict[str, Sample] = {}


class Supernovae(CountedOnce):
    """Your own Type Ia supernovae, from a table or a CosmoMC .dataset file."""

    _option_files = ("own_data", "refits", "standardising", "common")

    table: Any
    covariance: Any
    scatter: Any
    mass_step: Any

    def initialize(self) -> None:
        super().initialize()
        chi2, freedom = rough_chi2(self.kernel)
        if is_poor_fit(chi2, freedom):
            self.mpi_warning(
                "%s scatters more than its errors allow (chi2 is about %.0f for %d degrees of "
                "freedom), so every limit will be too tight. If the errors lack intrinsic "
                "scatter, add it with `scatter: {intrinsic: 0.1}`; otherwise look for outliers.",
                self.sample.label,
                chi2,
                freedom,
            )

    @classmethod
    def nuisance(cls, options: Options) -> Nuisance:
        _just_read.clear()
        with suppress(InputError):  # `initialize` meets the same mistake, and reports it
            sample = _just_read[_key(options)] = cls.read(options, resolve_packages_path())
            return Nuisance.of(cut(sample, options))
        return Nuisance()

    @classmethod
    def read(cls, options: Options, packages_path: str | None) -> Sample:
        if (sample := _just_read.pop(_key(options), None)) is not None:
            return sample
        dataset, table, path = options["dataset_file"], options["table"], options["path"]
        if dataset is None and table is None and options["fits"] is not None:
            table = Path(options["fits"], "best_fit.txt").expanduser().absolute()
        if (dataset is None) == (table is None):
            raise InputError("Give either `table` or `dataset_file`, or `fits` alone.")
        root = Path(path or "").expanduser()
        extras = {name: options[name] for name in _SOURCE_OPTIONS[3:] if options[name] is not None}
        if table is not None:
            if "covariance" in extras:
                extras["covariance"] = root / Path(extras["covariance"]).expanduser()
            return read_sample(root / Path(table).expanduser(), **extras)
        if extras:
            raise InputError(f"{next(iter(extras))}: this is for `table`. A .dataset sets its own.")
        dataset = Path(dataset).expanduser()
        installed = Path(packages_path or "", "data", "sn_data")
        if not path and not dataset.exists() and (installed / dataset).exists():
            root = installed
        return read_dataset(dataset, root)


def _key(options: Options) -> str:
    return repr([options[name] for name in ("fits", *_SOURCE_OPTIONS)])
