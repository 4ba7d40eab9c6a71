"""The example tables, as the population likelihood takes them."""

import gzip
import tempfile
from pathlib import Path

import numpy as np
from cobaya.tools import resolve_packages_path

from cobaya_snia.core.supernovae.scatter import Scatter
from cobaya_snia.core.supernovae.unity.observations import Observations, massive_chance
from cobaya_snia.files.tables import read_table

EXAMPLES = Path(resolve_packages_path()) / "examples"
UNION3 = "zcmb zhel mb x1 c mb_err x1_err c_err cov_m_s cov_m_c cov_s_c host_mass host_mass_err"
SNANA = "zHD zHEL mB x1 c mBERR x1ERR cERR COV_x1_x0 COV_c_x0 COV_x1_c HOST_LOGMASS"
LIMITS = ["mag_limit", "mag_limit_width", "k0", "k1"]
COLOUR_CUT = (-0.3, 0.3)


def _read(path, names):
    with tempfile.TemporaryDirectory() as folder:
        if path.suffix == ".gz":
            text, path = gzip.decompress(path.read_bytes()), Path(folder) / path.stem
            path.write_bytes(text)
        return read_table(path, {name: [name] for name in names})


def _covariances(sm, sx, sc, mx, mc, xc):
    return np.array([[sm**2, mx, mc], [mx, sx**2, xc], [mc, xc, sc**2]]).transpose(2, 0, 1)


def union3(limits=False):
    """Union3's 2087 raw fits and 517 modes, with or without UNITY's magnitude limits."""
    table = _read(EXAMPLES / "union3/union3_table.txt", [*UNION3.split(), "survey", *LIMITS])
    z, z_hel, *rest = map(table.numbers, UNION3.split())
    with np.load(EXAMPLES / "union3/union3_modes.npz") as modes:
        shifts = dict(enumerate(modes[name] for name in ("mb", "x1", "c")))
    return Observations(
        z, z_hel, np.transpose(rest[:3]), _covariances(*rest[3:9]), 0 * z, table.text("survey"),
        massive_chance(*rest[9:]), modes=shifts, label="Union3",
        **{name: table.numbers(name) for name in LIMITS if limits},
    )  # fmt: skip


def snana(path, scatter=Scatter(0, 0, 0), without=(), classifier=None):
    """An SNANA table after the standard cuts, less the surveys `without`."""
    more = ["HOST_LOGMASS_ERR", "x0", "PKMJDERR", "IDSURVEY", *filter(None, [classifier])]
    table = _read(path, [*SNANA.split(), *more])
    column = {name: table.numbers(name, finite=False) for name in table.cells}
    z, values = column["zHD"], np.transpose([column[name] for name in ("mB", "x1", "c")])
    sigmas = [column[name] for name in ("mBERR", "x1ERR", "cERR")]
    slope = -2.5 / np.log(10) / column["x0"]
    errors = _covariances(
        *sigmas, slope * column["COV_x1_x0"], slope * column["COV_c_x0"], column["COV_x1_c"]
    )
    keep = (np.abs(values[:, 1:]) < [3, COLOUR_CUT[1]]).all(1) & (z > 0.01)
    keep &= (sigmas[1] < 1.5) & (column["PKMJDERR"] < 2) & (np.min(sigmas, 0) > 0)
    keep &= ~np.isin(column["IDSURVEY"], without) & (np.linalg.eigvalsh(errors)[:, 0] > 0)
    mass = np.where(column["HOST_LOGMASS"] > 0, column["HOST_LOGMASS"], np.nan)
    massive = massive_chance(mass, column["HOST_LOGMASS_ERR"])
    chance = np.where(column[classifier] < 0, 1, column[classifier])[keep] if classifier else None
    return Observations(
        z[keep], column.get("zHEL", z)[keep], values[keep], errors[keep],
        scatter.variance(z[keep]), table.text("IDSURVEY")[keep], massive[keep], chance,
        colour_range=COLOUR_CUT, label=path.name,
    )  # fmt: skip


def snana_mocks(kind):
    """The G10, C11 or dust mocks, which have neither velocities nor lensing."""
    paths = sorted((EXAMPLES / "mocks" / kind).iterdir())
    return [snana(path, without=[106] if kind == "dust" else []) for path in paths]


def dovekie():
    path = EXAMPLES / "tables/DES-Dovekie_Metadata.csv"
    return snana(path, Scatter(intrinsic=0), classifier="PROB_SNNV19")
