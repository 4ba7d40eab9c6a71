"""The forms in which a table's systematic covariance can come."""

import logging
from dataclasses import replace
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.supernovae.sample import COLOUR, MAG, STRETCH, Blocks, Modes, Sample
from ..headers import FORMAT_VERSION, check_version
from ..matrices import check_memory, open_arrays, read_matrix, read_numbers

log = logging.getLogger(__name__)

MOST_MODES = 200
MODE_ARRAYS = {"mb": MAG, "x1": STRETCH, "c": COLOUR}
JLA_PECZ = 150 / 3e5  # as in the release's own script


def with_covariance(sample: Sample, path: Path) -> Sample:
    """Attach shared modes, an N x N matrix of m_B, or a 3N x 3N matrix as a file or a folder."""
    size = len(sample)
    if path.is_dir():
        return _with_full(sample, _sum_of_fits(path, sample), path)
    if path.suffix.lower() == ".npz":
        with open_arrays(path) as archive:
            holds_modes = not MODE_ARRAYS.keys().isdisjoint(archive.files)
        if holds_modes:
            return replace(sample, systematics=read_modes(path, sample))
    matrix = read_matrix(path, (size, 3 * size))
    if len(matrix) > size:
        return _with_full(sample, matrix, path)
    variance = sample.errors[:, MAG, MAG]
    if variance.any() and (matrix.diagonal() > 0.9 * variance).all():
        log.warning(
            "Adding %s to the table's own errors. If it holds them already, give a table of "
            "redshift and mu alone.",
            path,
        )
    return replace(sample, systematics=Blocks({(MAG, MAG): matrix}))


def read_modes(path: Path, sample: Sample) -> Modes:
    """Arrays `mb`, `x1` and `c` of 1σ shifts, each N x K, joined by `names` if there are any."""
    with open_arrays(path) as archive:
        check_version(path, archive.get("format_version"))
        if unknown := set(archive.files) - {*MODE_ARRAYS, "names", "format_version"}:
            raise InputError(f"{path}: {', '.join(sorted(unknown))} is not mb, x1, c or names.")
        shifts = {
            name: archive[name].astype(float, casting="same_kind", copy=False)
            for name in MODE_ARRAYS
            if name in archive.files
        }
        names = archive.get("names", sample.names).astype(str).ravel()
    shapes = {shift.shape for shift in shifts.values()}
    if len(shapes) != 1 or len(shape := min(shapes)) != 2 or shape[0] != len(names) or not shape[1]:
        raise InputError(
            f"{path}: mb, x1 and c must share one shape, ({len(names)} supernovae, modes), "
            f"not {sorted(shapes)}."
        )
    _check_count(path, shape[1])
    for name, shift in shifts.items():
        if not (finite := np.isfinite(shift).all(axis=1)).all():
            raise InputError(f"{path}: {name} of {names[finite.argmin()]} is not finite.")
    modes = Modes({MODE_ARRAYS[name]: shift for name, shift in shifts.items()})
    if np.array_equal(names, sample.names):
        return modes
    row_of = {name: row for row, name in enumerate(names.tolist())}
    if len(row_of) < len(names):
        raise InputError(f"{path}: its names repeat, so they must follow the table row for row.")
    if absent := [name for name in sample.names.tolist() if name not in row_of]:
        raise InputError(f"{path} has no row for {', '.join(absent[:5])}.")
    return modes.take(np.array([row_of[name] for name in sample.names.tolist()]))


def write_modes(path: Path, modes: Modes, sample: Sample) -> None:
    shifts = {name: modes.shifts[i] for name, i in MODE_ARRAYS.items() if i in modes.shifts}
    _check_count(path, max(shift.shape[1] for shift in shifts.values()))
    np.savez(path, format_version=FORMAT_VERSION, names=sample.names, **shifts)  # type: ignore[arg-type]


def _check_count(path: Path, count: int) -> None:
    if count > MOST_MODES:
        raise InputError(
            f"{path.name}: {count} modes are more than the limit of {MOST_MODES}. Keep the "
            "leading ones of a singular value decomposition, or give a dense matrix."
        )


def _sum_of_fits(folder: Path, sample: Sample) -> Array:
    """JLA's C_*.fits, summed, with the scatter of sigma_mu.txt (Betoule et al. 2014, eq. 13)."""
    size, parts = len(sample), sorted(folder.glob("C_*.fits"))
    if not parts:
        raise InputError(f"{folder} holds no C_*.fits matrices.")
    check_memory(folder, 3 * size)
    sigmas = read_numbers(folder / "sigma_mu.txt")
    if sigmas.size != 3 * size or not np.isfinite(sigmas).all() or sigmas[2::3].min() <= 0:
        raise InputError(
            f"{folder / 'sigma_mu.txt'} must hold sigma_coh, sigma_lens and z > 0 for each of the "
            f"{size} supernovae."
        )
    coherent, lensing, z = sigmas.reshape(size, 3).T
    if (apart := np.abs(z - sample.z_cmb) > 0.01).any():
        raise InputError(
            f"{folder / 'sigma_mu.txt'} is not in the table's order: it has z = "
            f"{z[apart.argmax()]:g} for {sample.names[apart.argmax()]}."
        )
    total = read_matrix(parts[0], 3 * size)
    for part in parts[1:]:
        total += read_matrix(part, 3 * size)
    mags = np.arange(0, 3 * size, 3)
    total[mags, mags] += coherent**2 + lensing**2 + (5 * JLA_PECZ / (np.log(10) * z)) ** 2
    return total


def _with_full(sample: Sample, total: Array, path: Path) -> Sample:
    """Store a total 3N x 3N matrix, ordered m_B, x1, c per supernova, less the table's errors."""
    if sample.standardised:
        raise InputError(f"{path} covers m_B, x1 and c, but {sample.label} has no x1 or c.")
    if total.diagonal()[::3].sum() < 0.8 * sample.errors[:, MAG, MAG].sum():
        raise InputError(
            f"{path} gives m_B less variance than {sample.label} does. A 3N x 3N matrix must hold "
            "the table's errors too, in the order m_B, x1, c for each supernova in turn. For "
            "JLA's matrices, give the folder that also holds sigma_mu.txt."
        )
    blocks = {}
    for i, j in combinations_with_replacement(range(3), 2):
        blocks[i, j] = total[i::3, j::3].copy()
        blocks[i, j][np.diag_indices(len(sample))] -= sample.errors[:, i, j]
    return replace(sample, systematics=Blocks(blocks, symmetrised=False))
