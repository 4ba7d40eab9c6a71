"""A user's supernova table, read so that its errors are complete, and written to match."""

import csv
import logging
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError, check_choice
from ..core.supernovae.sample import COLOUR, MAG, STRETCH, Blocks, Sample
from ..core.supernovae.scatter import Scatter
from .headers import FORMAT_VERSION
from .output import atomic
from .supernovae.columns import as_sample, column, is_standardised, read_columns
from .supernovae.systematics import with_covariance
from .tables import TextTable, as_text

log = logging.getLogger(__name__)

ERROR_COLUMNS = ("dmb", "mb_err", "x0_err", "mu_err")
SAME_REDSHIFT = 0.01  # surveys reuse numbers, so a repeat has the same name and the same redshift
SMALLEST_TOTAL = 0.06  # mag; no sample is standardised better than this


def read_sample(
    table: Path,
    *,
    covariance: Path | None = None,
    scatter: Mapping[str, float] | None = None,
    mass_step: float = 10.0,
) -> Sample:
    """Read a table of light-curve fits or of distances, and optionally its `covariance`.

    `scatter` sets `intrinsic`, `lensing` and `pecz`. Raw fits get the defaults for those left
    out; a table whose errors are already total gets only those given.
    """
    rows = read_columns(table)
    has_errors = any(map(rows.has, ERROR_COLUMNS))
    total_matrix = covariance is not None and not has_errors and is_standardised(rows)
    sample = as_sample(rows, mass_step, with_errors=not total_matrix)
    if covariance is not None:
        sample = with_covariance(sample, Path(covariance))
    if covariance is None or not Path(covariance).is_dir():
        sample = complete(rows, sample, scatter or {})
    elif scatter:
        raise InputError(f"scatter: leave it out, since sigma_mu.txt in {covariance} sets it.")
    if covariance is None:
        check_weights(rows, sample)
    return sample if total_matrix else without_repeats(sample, rows.path)


def complete(table: TextTable, sample: Sample, scatter: Mapping[str, float]) -> Sample:
    """The sample with the scatter that its table's errors lack."""
    raw = is_raw(table, sample)
    errors = valid_errors(table, sample.errors.copy(), repair=raw)
    if raw or scatter:
        errors[:, MAG, MAG] += _scatter_variance(table, scatter, raw)
    if raw and table.has("contamination"):  # as DES weights its photometric sample
        log.info("%s: dividing each variance by the chance of being a Type Ia.", table.path)
        errors[:, MAG, MAG] /= np.maximum(1 - column(table, "contamination"), 1e-4)
    if not sample.standardised and table.has("bias_correction"):
        log.warning(
            "%s: fitting m_B, x1 and c, which have no correction for selection effects. To use "
            "the bias-corrected distances, keep only the redshifts, %s and its error.",
            table.path,
            table.titles.get("mu", "MU"),
        )
    return replace(sample, errors=errors)


def valid_errors(table: TextTable, errors: Array, *, repair: bool) -> Array:
    """Refuse 3 x 3 blocks that are not covariances.

    Fitters do leave a few, by rounding or a poor Hessian. `repair` reflects their negative
    eigenvalues, which only ever adds variance.
    """
    sigma = np.sqrt(np.einsum("nii->ni", errors)).clip(1e-6)
    scale = sigma[:, :, None] * sigma[:, None, :]
    broken = np.flatnonzero(np.linalg.eigvalsh(errors / scale)[:, 0] < -1e-6)
    if len(broken) > (max(1, len(errors) // 20) if repair else 0):
        raise InputError(
            f"{table.where(broken[0])}: the covariance of m_B, x1 and c is not positive definite, "
            f"in {len(broken)} of {len(errors)} rows. The cov columns must be covariances, not "
            "correlations, and the error columns standard deviations."
        )
    if len(broken):
        log.warning(
            "%s: widened %d covariances of m_B, x1 and c that were not positive definite.",
            table.where(broken[0]),
            len(broken),
        )
        sizes, axes = np.linalg.eigh(errors[broken] / scale[broken])
        errors[broken] = np.einsum("nik,nk,njk->nij", axes, np.abs(sizes), axes) * scale[broken]
    return errors


def check_weights(table: TextTable, sample: Sample) -> None:
    """With no matrix to follow, each row needs an error, and it should hold intrinsic scatter."""
    sigma = np.sqrt(sample.errors[:, MAG, MAG])
    source = next(filter(table.has, ERROR_COLUMNS))
    table.check(source, sigma > 0, "must be positive, unless a covariance matrix holds the errors")
    if np.median(sigma) < SMALLEST_TOTAL and "errors" not in table.metadata:
        log.warning(
            "%s: a median error of %.3f mag is too small to hold intrinsic scatter. If it is the "
            "fit error alone, set the scatter option.",
            table.path,
            np.median(sigma),
        )


def write_table(path: Path, sample: Sample, *, total_errors: bool, comment: str = "") -> None:
    """Write a table for `read_sample`: CSV if `path` ends in .csv, or else space-separated.

    Without `total_errors` it is marked as raw fit output, to which the reader adds scatter.
    """
    sigma = np.sqrt(np.einsum("nii->ni", sample.errors))
    columns = {"zcmb": sample.z_cmb, "zhel": sample.z_hel}
    if sample.standardised:
        columns |= {"mu": sample.values[:, MAG], "mu_err": sigma[:, MAG]}
    else:
        columns |= {
            "mb": sample.values[:, MAG],
            "dmb" if total_errors else "mb_err": sigma[:, MAG],
            "x1": sample.values[:, STRETCH],
            "dx1": sigma[:, STRETCH],
            "color": sample.values[:, COLOUR],
            "dcolor": sigma[:, COLOUR],
            "cov_m_s": sample.errors[:, MAG, STRETCH],
            "cov_m_c": sample.errors[:, MAG, COLOUR],
            "cov_s_c": sample.errors[:, STRETCH, COLOUR],
        }
    optional = {"massive_host": sample.massive_host, "calibrator_mu": sample.calibrator_mu}
    columns |= {name: values for name, values in optional.items() if values is not None}
    names, surveys = (
        [as_text(cell) for cell in c.tolist()] for c in (sample.names, sample.surveys)
    )
    separator = "," if path.suffix.lower() == ".csv" else " "
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        stream.write(commented(comment))
        stream.write(f"# format_version: {FORMAT_VERSION}\n")
        stream.write(f"# errors: {'total' if total_errors else 'raw'}\n")
        stream.write(separator.join(["name", *columns, "set"]) + "\n")
        csv.writer(
            stream, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
        ).writerows(zip(names, *(c.tolist() for c in columns.values()), surveys, strict=True))


def commented(text: str) -> str:
    return "".join(f"# {line}\n" for line in text.splitlines())


def is_raw(table: TextTable, sample: Sample) -> bool:
    """Whether the errors lack scatter. A `dmb` is total, except in SNLS3's stretch tables."""
    if (marked := table.metadata.get("errors", "").lower()) in ("raw", "total"):
        return marked == "raw"
    return not sample.standardised and not (table.has("dmb") and table.has("x1"))


def _scatter_variance(table: TextTable, given: Mapping[str, float], raw: bool) -> Array:
    terms = [field.name for field in fields(Scatter)]
    if not isinstance(given, Mapping):
        raise InputError(f"scatter: give values by name ({', '.join(terms)}), not {given!r}.")
    for term, value in given.items():
        check_choice("scatter", term, terms)
        limit = 0.1 if term == "pecz" else 5
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < limit:
            raise InputError(
                f"scatter: {term} is {value!r}, and must be from 0 to {limit}. The units are "
                "magnitudes, and v/c for pecz."
            )
    scatter = replace(Scatter() if raw else Scatter(0, 0, 0), **given)
    log.info(
        "%s: adding intrinsic scatter of %g mag, lensing of %g z mag and peculiar velocities of "
        "%g c to %s.",
        table.path,
        *vars(scatter).values(),
        "raw fit errors" if raw else "its total errors",
    )
    return scatter.variance(column(table, "z_cmb"), column(table, "z_err", 0) if raw else 0)


def without_repeats(sample: Sample, path: Path) -> Sample:
    """Keep the best-measured row of each supernova: its rows share their intrinsic scatter."""
    order = np.lexsort([sample.z_cmb, sample.names])
    names, z = sample.names[order], sample.z_cmb[order]
    first = np.r_[True, (names[1:] != names[:-1]) | (np.diff(z) > SAME_REDSHIFT)]
    if first.all():
        return sample
    if first.mean() < 0.25:
        raise InputError(
            f"{path}: most rows repeat a name, such as {names[first.argmin()]}. Give each "
            "supernova its own."
        )
    tripp = np.array([1, 0.14, -3.1])
    variance = (sample.errors @ tripp @ tripp)[order]
    if isinstance(sample.systematics, Blocks):
        variance += sample.systematics.blocks[MAG, MAG].diagonal()[order]
    best = order[np.lexsort([variance, first.cumsum()])][first]
    log.warning(
        "%s: dropped %d rows that repeat a supernova, such as %s, and kept the best of each.",
        path,
        (~first).sum(),
        names[first.argmin()],
    )
    return sample.take(np.sort(best))
