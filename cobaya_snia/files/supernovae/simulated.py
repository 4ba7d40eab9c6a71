"""The files of a simulated survey with selection: a user's n(z) in, and raw fits out."""

from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.supernovae.sample import Modes, Sample
from ..headers import FORMAT_VERSION
from ..samples import commented, write_table
from ..tables import read_table
from .systematics import write_modes


def read_redshifts(path: Path) -> Array:
    """(2, rows): increasing redshifts, and the number of supernovae per unit redshift at each."""
    table = read_table(path, {"z": ["redshift"], "n": ["n(z)", "dN/dz"]}, ["z", "n"])
    z, n = table.numbers("z"), table.numbers("n")
    table.check("z", np.diff(z, prepend=-1e-9) > 0, "is negative, or not above the one before")
    table.check("n", n >= 0, "is negative")
    return np.array([z, n])


def write_raw_dataset(folder: Path, sample: Sample, name: str, comment: str) -> Path:
    """`name`.dataset, for fits whose errors hold no scatter, so that the reader models it."""
    settings = {
        "format_version": FORMAT_VERSION,
        "name": sample.label,
        "data_file": f"{name}_lcparams.txt",
    }
    write_table(folder / f"{name}_lcparams.txt", sample, total_errors=False, comment=comment)
    if isinstance(sample.systematics, Modes):
        settings["modes_file"] = f"{name}_modes.npz"
        write_modes(folder / f"{name}_modes.npz", sample.systematics, sample)
    lines = "".join(f"{key} = {value}\n" for key, value in settings.items())
    (folder / f"{name}.dataset").write_text(commented(comment) + lines, encoding="utf-8")
    return folder / f"{name}.dataset"
