"""A table's dense covariance, which either holds the table's own errors or adds to them."""

from dataclasses import replace
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.supernovae.sample import MAG, Blocks, Sample
from ...core.supernovae.scatter import Scatter
from ..matrices import is_packed_inverse, read_matrix
from ..tables import TextTable
from .columns import is_raw
from .rows import Reading, Rows

MOST_ROWS = 300  # that are looked at to tell noise from systematics


def with_matrix(
    sample: Sample, rows: Rows, path: Path, reading: Reading, *, only_magnitudes: bool = False
) -> tuple[Sample, bool]:
    """The sample with an N x N or 3N x 3N matrix, and whether that holds the scatter too."""
    table, kind = rows.table, reading.covariance_is
    matrix = read_matrix(path, table.size if only_magnitudes else (table.size, 3 * table.size))
    if len(matrix) > table.size:
        return _with_full(sample, table, kept(matrix, table), path, reading)
    matrix, variance = kept(matrix, table), sample.errors[:, MAG, MAG]
    if is_packed_inverse(path):
        if kind == "systematic":
            raise InputError(f"covariance_is: {path} is the inverse of a total. Leave this out.")
        kind = "total"
    # A total holds at least the errors of a fit. Those of a distance may be overstated, as in
    # Pantheon+, whose column has twice the variance of its matrix.
    share = 0.2 if sample.standardised else 0.8
    if kind is None and not reading.is_first_release and holds_noise(matrix, share * variance):
        raise InputError(
            f"{path} may already hold the errors in {table.path}, which would then count twice. "
            "Set `covariance_is: total` if it does, as a STAT+SYS matrix does, or "
            "`covariance_is: systematic` if it adds to them."
        )
    if kind != "total":
        return replace(sample, systematics=Blocks({(MAG, MAG): matrix})), False
    _check_order(matrix.diagonal(), variance, path, table)
    if sample.standardised:
        sample = replace(sample, errors=np.zeros_like(sample.errors))
    elif rows.has_both_forms:
        raise InputError(
            f"{path} is the total covariance of the distances in {table.path}, so it already "
            "holds the errors of x1 and c. Leave out the options that ask for a raw fit."
        )
    else:
        matrix = matrix - np.diag(variance)
    return replace(sample, systematics=Blocks({(MAG, MAG): matrix})), True


def kept(matrix: Array, table: TextTable) -> Array:
    """The part of an N x N or 3N x 3N matrix that belongs to the rows kept."""
    if len(table) == table.size:
        return matrix
    rows = np.arange(len(matrix)).reshape(table.size, -1)[table.rows].ravel()
    return matrix[np.ix_(rows, rows)]


def holds_noise(matrix: Array, variance: Array) -> bool:
    """Whether the matrix gives the supernovae independent errors of at least this variance.

    Systematics move many supernovae together, so however large they are, they leave most
    eigenvalues of C_ij / σ_i σ_j near zero. Noise of variance σ² puts them all above 1.
    """
    rows = np.flatnonzero(variance > 0)
    if not len(rows):
        return False
    rows = rows[:: -(-len(rows) // MOST_ROWS)]
    sigma = np.sqrt(variance[rows])
    sizes = np.linalg.eigvalsh(matrix[np.ix_(rows, rows)] / np.outer(sigma, sigma))
    return bool(sizes[len(sizes) // 4] > 1)


def as_blocks(sample: Sample, full: Array, path: Path, *, total: bool) -> Sample:
    """Attach a 3N x 3N matrix of m_B, x1, c per supernova; a total less the table's errors."""
    if sample.standardised:
        raise InputError(
            f"{path} covers m_B, x1 and c, but {sample.label} is read as distances. If it has raw "
            "fits too, ask for them with `statistic: chi2`."
        )
    if total and full.diagonal()[::3].sum() < 0.8 * sample.errors[:, MAG, MAG].sum():
        raise InputError(
            f"{path} gives m_B less variance than {sample.label} does. If it adds to the table's "
            "errors, set `covariance_is: systematic`. The order is m_B, x1, c for each supernova "
            "in turn. For JLA's matrices, give the folder that also holds sigma_mu.txt."
        )
    blocks = {}
    for i, j in combinations_with_replacement(range(3), 2):
        blocks[i, j] = full[i::3, j::3].copy()
        if total:
            blocks[i, j][np.diag_indices(len(sample))] -= sample.errors[:, i, j]
    return replace(sample, systematics=Blocks(blocks, symmetrised=False))


def _with_full(
    sample: Sample, table: TextTable, full: Array, path: Path, reading: Reading
) -> tuple[Sample, bool]:
    """Unless `covariance_is` says otherwise, it holds the table's errors and no more."""
    kind = reading.covariance_is
    attached = as_blocks(sample, full, path, total=kind != "systematic")
    if kind is None and is_raw(table) and not reading.is_first_release:
        excess = full[::3, ::3] - np.diag(sample.errors[:, MAG, MAG])
        if holds_noise(excess, np.full(len(sample), 0.2 * Scatter.intrinsic**2)):
            raise InputError(
                f"{path} seems to hold intrinsic scatter, which the raw fits in {table.path} "
                "would get again. Set `covariance_is: total`, and only the `scatter` that you "
                "give is added."
            )
    return attached, kind == "total"


def _check_order(diagonal: Array, variance: Array, path: Path, table: TextTable) -> None:
    """A total's diagonal rises and falls with the table's errors, if they share an order."""
    if len(variance) < 50 or min(diagonal.min(), variance.min()) <= 0:
        return
    logs = np.log([diagonal, variance])
    if logs.std(axis=1).min() > 0.3 and np.corrcoef(logs)[0, 1] < 0.3:
        raise InputError(
            f"{path} is not in the order of {table.path}: its diagonal is unrelated to the "
            "table's errors. Give the table that was released with it."
        )
