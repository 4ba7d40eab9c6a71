"""CosmoMC .dataset files: a supernova table, its scatter and up to six covariance matrices."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.supernovae.sample import COLOUR, MAG, STRETCH, Blocks, Modes, Sample
from ...core.supernovae.scatter import Scatter
from ..headers import FORMAT_VERSION, check_version
from ..matrices import check_memory, read_matrix, symmetrise
from ..output import staged
from ..samples import (
    check_weights,
    commented,
    complete,
    is_raw,
    valid_errors,
    without_repeats,
    write_table,
)
from ..tables import TextTable, read_text
from .columns import as_sample, column, read_columns
from .systematics import read_modes, write_modes

MATRICES = {
    "mag": (MAG, MAG),
    "stretch": (STRETCH, STRETCH),
    "colour": (COLOUR, COLOUR),
    "mag_stretch": (MAG, STRETCH),
    "mag_colour": (MAG, COLOUR),
    "stretch_colour": (STRETCH, COLOUR),
}
KEYS = re.compile(
    r"name|format_version|(data|modes|absdist)_file|pecz|intrinsicdisp(?!_)\w*|twoscriptmfit|"
    r"scriptmcut|symmetrised|has_({0})_covmat|({0})_covmat_file".format("|".join(MATRICES))
)
FLAGS = dict.fromkeys(["t", "true", ".true.", "yes", "1"], True)
FLAGS |= dict.fromkeys(["f", "false", ".false.", "no", "0"], False)


class MissingFiles(InputError):
    """Data files that are not there, all of them at once."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = list(paths)
        super().__init__(self.paths)  # so that it survives pickling between ranks

    def __str__(self) -> str:
        return f"Missing data files: {', '.join(map(str, self.paths))}."


@dataclass(frozen=True)
class Settings:
    """The `key = value` lines of a .dataset file."""

    path: Path
    root: Path | None
    values: Mapping[str, str]

    @property
    def name(self) -> str:
        return self.values.get("name") or self.path.stem

    def flag(self, key: str, default: bool) -> bool:
        if key in self.values and self.values[key].lower() not in FLAGS:
            raise InputError(f"{self.path}: {key} must be T or F, not {self.values[key]!r}.")
        return FLAGS[self.values[key].lower()] if key in self.values else default

    def number(self, key: str, default: float) -> float:
        text = self.values.get(key, str(default))
        if not re.fullmatch(r"\+?(\d{1,3}\.?\d*|\.\d+)([eEdD](-\d+|\+?0*[01]))?", text):
            raise InputError(f"{self.path}: {key} must be a number, 0 or above, not {text!r}.")
        return float(text.lower().replace("d", "e"))

    def files(self, keys: Iterable[str]) -> dict[str, Path]:
        """Where the files under these keys are. All come from one place, never a mixture."""
        keys = list(keys)
        if absent := [key for key in keys if not self.values.get(key)]:
            raise InputError(f"{self.path} does not give {', '.join(absent)}.")
        named = {key: Path(self.values[key]) for key in keys}
        folder = self.path.parent
        if "format_version" in self.values:  # we wrote it, with its files beside it
            bases = [folder]
        elif self.root and self.root != Path():
            bases = [self.root, folder, folder.parent]
        else:
            bases = [folder, folder.parent, Path()]
        layouts = [{key: base / name for key, name in named.items()} for base in bases]
        flat = {k: re.sub(r"^(data/|%DATASETDIR%)", "", str(name)) for k, name in named.items()}
        layouts.append({key: folder / name for key, name in flat.items()})  # as CosmoMC ships them
        missing = [[path for path in files.values() if not _exists(path)] for files in layouts]
        if fewest := min(missing, key=len):
            raise MissingFiles(fewest)
        return layouts[missing.index([])]


def read_settings(dataset_file: Path, root: Path | None) -> Settings:
    path = Path(root or "", dataset_file)
    if not _exists(path):
        raise MissingFiles([path])
    values: dict[str, str] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if re.match(r"\s*(INCLUDE|DEFAULT)\(", line):
            raise InputError(f"{path}, line {number}: copy in the settings that it includes.")
        if match := re.fullmatch(r"\s*(\w+)\s*=(.*)", line):
            key, value = match[1].lower(), re.sub(r"\s#.*", "", match[2]).strip().strip('"')
            if values.setdefault(key, value) != value:
                raise InputError(f"{path}, line {number}: {key} is set twice.")
    check_version(path, values.get("format_version"))
    return Settings(path, root and Path(root), values)


def read_dataset(dataset_file: Path, root: Path | None = None) -> Sample:
    """Read a .dataset. Paths in it are relative to `root`, as in Cobaya, or to its own folder."""
    settings = read_settings(dataset_file, root)
    if unknown := [key for key in settings.values if not KEYS.fullmatch(key)]:
        raise InputError(f"{settings.path}: unknown setting {', '.join(unknown)}.")
    if settings.values.get("absdist_file", "").lower() not in ("", "f"):
        raise InputError(f"{settings.path}: absdist_file is not supported.")
    matrices = _matrix_keys(settings)
    modes = ["modes_file"] if "modes_file" in settings.values else []
    if matrices and modes:
        raise InputError(f"{settings.path}: give either matrices or a modes_file, not both.")
    files = settings.files(["data_file", *matrices, *modes])
    table = read_columns(files["data_file"])
    sample = replace(_with_scatter(table, settings), label=settings.name)
    if modes:
        sample = replace(sample, systematics=read_modes(files["modes_file"], sample))
    if matrices:
        check_memory(settings.path, len(sample), len(matrices))
        symmetrised, blocks = settings.flag("symmetrised", True), {}
        for key, (i, j) in matrices.items():
            block = read_matrix(files[key], len(sample), symmetric=i == j)
            blocks[i, j] = symmetrise(block) if symmetrised and i != j else block
        sample = replace(sample, systematics=Blocks(blocks, symmetrised))
    else:
        check_weights(table, sample)
    return without_repeats(sample, table.path) if is_raw(table, sample) else sample


def write_dataset(folder: Path, sample: Sample, name: str, comment: str = "") -> Path:
    """Write `name`.dataset and the files that it names, all or none, and return its path."""
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise InputError(f"{name!r} cannot name a file: use letters, digits and . + - _ only.")
    settings = {
        "format_version": str(FORMAT_VERSION),
        "name": " ".join(sample.label.split()),
        "data_file": f"{name}_lcparams.txt",
        "pecz": "0",
        "intrinsicdisp": "0",
        "twoscriptmfit": "F" if sample.massive_host is None else "T",
    }
    with staged(folder) as scratch:
        write_table(scratch / settings["data_file"], sample, total_errors=True, comment=comment)
        if isinstance(sample.systematics, Modes):
            settings["modes_file"] = f"{name}_modes.npz"
            write_modes(scratch / settings["modes_file"], sample.systematics, sample)
        elif sample.systematics:
            settings["symmetrised"] = "T" if sample.systematics.symmetrised else "F"
            for matrix, pair in MATRICES.items():
                if pair in sample.systematics.blocks:
                    file = f"{name}_{matrix}.npy"
                    settings |= {f"has_{matrix}_covmat": "T", f"{matrix}_covmat_file": file}
                    np.save(scratch / file, sample.systematics.blocks[pair])
        lines = "".join(f"{key} = {value}\n" for key, value in settings.items())
        (scratch / f"{name}.dataset").write_text(commented(comment) + lines, encoding="utf-8")
    return folder / f"{name}.dataset"


def _exists(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises on a name that is too long


def _matrix_keys(settings: Settings) -> dict[str, tuple[int, int]]:
    """The matrices in use. One that is named but not flagged would be lost, so it is refused."""
    keys = {}
    for name, pair in MATRICES.items():
        flag, key = f"has_{name}_covmat", f"{name}_covmat_file"
        if key in settings.values and flag not in settings.values:
            raise InputError(
                f"{settings.path} gives {key} but not {flag}. Set that to T if the matrix adds "
                "to the table's errors. For Pantheon+ or DES, use the release's own class."
            )
        if settings.flag(flag, False):
            keys[key] = pair
    return keys


def _with_scatter(table: TextTable, settings: Settings) -> Sample:
    """The table with the scatter that the settings give, as in Conley et al. (2011), eq. 2."""
    step = settings.number("scriptmcut", 10)
    sample = as_sample(table, step if settings.flag("twoscriptmfit", True) else None)
    if settings.flag("twoscriptmfit", False) and sample.massive_host is None:
        raise InputError(
            f"{settings.path} sets twoscriptmfit, but {table.path} has no host masses."
        )
    surveys, survey_of = np.unique(sample.surveys, return_inverse=True)
    common, pecz = settings.number("intrinsicdisp", 0), settings.number("pecz", Scatter.pecz)
    intrinsic = np.array([settings.number(f"intrinsicdisp{s.lower()}", common) for s in surveys])
    if is_raw(table, sample) and not table.has("dmb") and not intrinsic.any():
        return complete(table, sample, {"pecz": pecz})
    # With no dispersion to add, the errors are total, and hold the redshift's already.
    z_error = column(table, "z_err", 0) if intrinsic.any() else 0
    errors = sample.errors.copy()
    errors[:, MAG, MAG] += intrinsic[survey_of] ** 2
    errors[:, MAG, MAG] += Scatter(0, 0, pecz).variance(sample.z_cmb, z_error)
    return replace(sample, errors=valid_errors(table, errors, repair=is_raw(table, sample)))
