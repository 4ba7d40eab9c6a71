"""The columns of a supernova table: their usual names, their valid ranges and their meaning."""

import logging
from pathlib import Path

import numpy as np

from ...core.arrays import Array, Labels
from ...core.errors import InputError
from ...core.supernovae.sample import COLOUR, MAG, STRETCH, Sample
from ...core.supernovae.scatter import host_variance
from ..headers import check_version
from ..tables import TextTable, read_table
from .hosts import massive_hosts

log = logging.getLogger(__name__)

# The first spelling that a file has wins. Case and punctuation do not count.
ALIASES = {
    "name": ["name", "CID", "SNID", "SN_name", "SN", "IAU_name", "ZTF_name", "object", "id"],
    "z_cmb": ["zHD", "zcmb", "z", "redshift"],
    "z_hel": ["zhel", "z_helio"],
    "z_err": ["dz", "zCMBERR", "zHELERR", "z_err", "redshift_err"],  # zHDERR holds velocities too
    "mb": ["mb", "mag", "m"],
    "dmb": ["dmb"],
    "mb_err": ["mb_err", "mb_error", "e_mb", "sigma_mb", "mag_err"],
    "x0": ["x0"],
    "x0_err": ["x0_err", "x0_error", "dx0", "e_x0", "sigma_x0"],
    "x1": ["x1"],
    "stretch": ["s", "stretch"],
    "x1_err": ["dx1", "x1_err", "x1_error", "e_x1", "sigma_x1", "ds", "stretch_err", "dstretch"],
    "c": ["c", "color", "colour"],
    "c_err": [
        *["dcolor", "dcolour", "dc", "c_err", "c_error", "color_err", "colour_err"],
        *["e_c", "sigma_c"],
    ],
    "cov_mb_x1": ["cov_m_s", "cov_mb_x1", "cov_x1_mb", "cov_m_x1", "cov_mb_s"],
    "cov_mb_c": ["cov_m_c", "cov_mb_c", "cov_c_mb", "cov_m_"],  # the last is SNLS3's misprint
    "cov_x1_c": ["cov_s_c", "cov_x1_c", "cov_c_x1"],
    "cov_x0_x1": ["cov_x1_x0", "cov_x0_x1", "cov_s_x0"],
    "cov_x0_c": ["cov_c_x0", "cov_x0_c"],
    "host_mass": ["3rdvar", "HOST_LOGMASS", "logmass", "host_mass", "logMst", "mass"],
    "massive_host": ["massive_host"],
    "survey": ["set", "IDSURVEY", "survey", "sample"],
    "mu": ["mu", "m_b_corr", "distmod", "distance_modulus"],
    "mu_err": [
        *["m_b_corr_err_DIAG", "MUERR_FINAL", "mu_err", "mu_error", "dmu", "e_mu", "sigma_mu"],
        *["distmod_err", "error", "err", "sigma"],
    ],
    "calibrator_mu": ["calibrator_mu"],
    "contamination": ["PROBCC_BEAMS"],
    "bias_correction": ["biasCor_mu", "biasCor_m_b"],
}

# Wide enough for any real supernova, and narrow enough to catch -9, -99, 99 and 999.
RANGES = {
    **dict.fromkeys(["z_cmb", "z_hel"], (1e-5, 8)),
    **dict.fromkeys(["mb", "mu"], (1, 60)),
    **dict.fromkeys(["dmb", "mb_err", "x1_err", "c_err", "z_err"], (0, 50)),
    **dict.fromkeys(["cov_mb_x1", "cov_mb_c", "cov_x1_c", "cov_x0_x1", "cov_x0_c"], (-8, 8)),
    "contamination": (0, 1),
    "x0": (1e-20, 1e4),
    "x0_err": (0, 1e4),
    "x1": (-50, 50),
    "stretch": (0.1, 3),
    "c": (-5, 5),
    "mu_err": (0, 1e6),  # DES gives likely contaminants errors of hundreds
}
NO_VALUE = -9  # SNANA's mark
MB_AT_UNIT_X0 = 10.635


def read_columns(path: Path) -> TextTable:
    table = read_table(path, ALIASES, ["z_cmb"])
    check_version(path, table.metadata.get("format_version"))
    return table


def column(table: TextTable, name: str, default: Array | float | None = None) -> Array:
    """A column within its valid range, or `default` throughout if the table lacks it."""
    if default is not None and not table.has(name):
        return np.full(len(table), default, dtype=float)
    values, (low, high) = table.numbers(name), RANGES[name]
    table.check(
        name,
        (values >= low) & (values <= high) & (values != NO_VALUE),
        f"is a placeholder, or outside the valid range of {low:g} to {high:g}",
    )
    return values


def is_standardised(table: TextTable) -> bool:
    """Whether the table gives distances, or magnitudes whose x1 and c are zero, as Pantheon's."""
    if not table.has("mb") and not table.has("x0"):
        return table.has("mu") or not table.has("x1")
    present = [name for name in ("x1", "stretch", "c", "x1_err", "c_err") if table.has(name)]
    if not present and not table.has("mu") and (table.has("mb_err") or table.has("x0")):
        raise InputError(
            f"{table.path} has no column for x1 or c. If its magnitudes are already standardised, "
            "name them mu and their total errors mu_err."
        )
    return not any(table.numbers(name).any() for name in present)


def as_sample(table: TextTable, mass_step: float | None, *, with_errors: bool = True) -> Sample:
    """The table as it stands, with no scatter added but that of unknown hosts."""
    if is_standardised(table):
        return as_standardised(table, with_errors=with_errors)
    values, errors = _light_curve_fits(table)
    hosts = None if mass_step is None else massive_hosts(table, mass_step)
    is_counted = table.has("massive_host") and table.metadata.get("errors") == "total"
    if hosts is not None and not is_counted:
        errors[:, MAG, MAG] += host_variance(hosts)
    return _sample(table, values, errors, hosts, standardised=False)


def as_standardised(table: TextTable, *, with_errors: bool) -> Sample:
    """The table's standardised magnitudes. Without errors, a total covariance must follow."""
    values, errors = np.zeros((len(table), 3)), np.zeros((len(table), 3, 3))
    values[:, MAG] = column(table, _first(table, "mu", "mb"))
    if with_errors:
        errors[:, MAG, MAG] = column(table, _first(table, "mu_err", "dmb")) ** 2
    return _sample(table, values, errors, None, standardised=True)


def _sample(
    table: TextTable, values: Array, errors: Array, hosts: Array | None, standardised: bool
) -> Sample:
    z_cmb = column(table, "z_cmb")
    if not table.has("z_hel"):
        log.info("%s has no heliocentric redshifts; using %s.", table.path, table.titles["z_cmb"])
    calibrated = table.has("calibrator_mu")
    return Sample(
        names=_names(table),
        z_cmb=z_cmb,
        z_hel=column(table, "z_hel", z_cmb),
        values=values,
        errors=errors,
        surveys=table.text("survey") if table.has("survey") else np.full(len(table), "0"),
        massive_host=hosts,
        calibrator_mu=table.numbers("calibrator_mu", finite=False) if calibrated else None,
        standardised=standardised,
        label=Path(table.path).stem,
    )


def _first(table: TextTable, *names: str) -> str:
    return next((name for name in names if table.has(name)), names[0])


def _names(table: TextTable) -> Labels:
    """The names, with `row1`, `row2`... where there are none."""
    numbered = np.array([f"row{row + 1}" for row in range(len(table))])
    if not table.has("name"):
        return numbered
    names = table.text("name")
    return np.where(names == "", numbered, names)


def _light_curve_fits(table: TextTable) -> tuple[Array, Array]:
    """(m_B, x1, c) and their 3 x 3 covariances, from either m_B or x0."""
    from_x0 = table.has("x0") and not table.has("mb")
    mb = MB_AT_UNIT_X0 - 2.5 * np.log10(column(table, "x0")) if from_x0 else column(table, "mb")
    shape = _first(table, "x1", "stretch")
    x1 = column(table, shape) - (shape == "stretch")

    def per_mb(name: str) -> Array:
        return column(table, name) * -2.5 / (np.log(10) * column(table, "x0"))

    errors = np.zeros((len(table), 3, 3))
    mb_error = _first(table, "dmb", "mb_err", "x0_err")
    errors[:, MAG, MAG] = (
        per_mb(mb_error) if mb_error == "x0_err" else column(table, mb_error)
    ) ** 2
    for index, name in [(STRETCH, "x1"), (COLOUR, "c")]:
        source = _first(table, f"cov_mb_{name}", f"cov_x0_{name}")
        covariance = per_mb(source) if "x0" in source else column(table, source, 0)
        errors[:, MAG, index] = errors[:, index, MAG] = covariance
        errors[:, index, index] = column(table, f"{name}_err") ** 2
    errors[:, STRETCH, COLOUR] = errors[:, COLOUR, STRETCH] = column(table, "cov_x1_c", 0)
    return np.column_stack([mb, x1, column(table, "c")]), errors
