"""Our light-curve fits in place of a sample's own, joined by name (Dai & Wang 2016, 3.1)."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError, check_choice
from ...core.lightcurves.results import FLAGS, PARAMETERS, Fit, some
from ...core.supernovae.pdf_sampling.points import ESTIMATORS, estimate
from ...core.supernovae.sample import MAG, STRETCH, Sample
from ..lightcurves import load_fits
from ..tables import read_table
from .cuts import cut_refitted, limits_of

log = logging.getLogger(__name__)

PROBLEMATIC = (  # Dai & Wang (2016), table 2
    *("Lancaster", "Patuxent", "SDSS11206", "SDSS14318", "SDSS16619", "SDSS16737"),
    *("SDSS16793", "SDSS19067", "SDSS21510", "SDSS21669", "Torngasek"),
)
EXCLUSIONS = ("flagged", "dai_wang2016", *FLAGS)
JLA_TABLE = Path("data", "jla_release", "jla_lcparams.txt")
# Betoule et al. (2014), section 5.5: the values in the release's sigma_mu.txt
JLA_INTRINSIC = {"1": 0.080, "2": 0.108, "3": 0.134, "4": 0.100}
JLA_LENSING, JLA_PECZ = 0.055, 150 / 3e5


def table_terms(sample: Sample, fits: Sequence[Fit]) -> tuple[Array, Array]:
    """No correction to m_B, and as scatter whatever the table's variance has beyond a fit's."""
    if sample.extras is not None and sample.scatter:  # the population fit needs the two apart
        return np.zeros(len(sample)), sum(sample.scatter.values(), np.zeros(len(sample)))
    fitted = np.array([fit.standard("best_fit")[1][MAG, MAG] for fit in fits])
    return np.zeros(len(sample)), (sample.errors[:, MAG, MAG] - fitted).clip(0)


def jla_corrections(sample: Sample, packages_path: str | None) -> tuple[Array, Array]:
    """What JLA subtracts from each m_B for selection, and its intrinsic scatter, in mag."""
    path = Path(packages_path or "packages", JLA_TABLE)
    if not path.is_file():
        raise InputError(
            f"JLA's bias corrections are in {path}, which is missing. It comes with the "
            "compressed likelihood. To download it, run: cobaya-install cobaya_snia.JLACompressed "
            f"-p {packages_path or 'packages'} --force"
        )
    table = read_table(path, {"name": [], "set": [], "biascor": []}, ["name", "set", "biascor"])
    table.check("set", np.isin(table.text("set"), list(JLA_INTRINSIC)), "is not a survey of JLA")
    row_of = {name: row for row, name in enumerate(table.text("name").tolist())}
    if absent := [name for name in sample.names.tolist() if name not in row_of]:
        raise InputError(f"{path} has no bias correction for {some(absent)}.")
    rows = [row_of[name] for name in sample.names]
    intrinsic = np.array([JLA_INTRINSIC[survey] for survey in table.text("set")[rows]])
    return table.numbers("biascor")[rows], intrinsic


def jla_terms(sample: Sample, packages_path: str | None) -> tuple[Array, Array]:
    """What JLA adds to snfit's m_B, and to its variance."""
    z, (bias, intrinsic) = sample.z_cmb, jla_corrections(sample, packages_path)
    return (
        5 * np.log10((1 + z) / (1 + sample.z_hel)) - bias,
        intrinsic**2 + (JLA_LENSING * z) ** 2 + (5 * JLA_PECZ / np.log(10) / z) ** 2,
    )


def refit(
    sample: Sample, options: Mapping[str, Any], *, jla: bool, packages_path: str | None
) -> Sample:
    """The sample under the options `fits`, `estimator` and `exclude_fits`."""
    folder, estimator = options["fits"], options["estimator"]
    check_choice("estimator", estimator, ESTIMATORS)
    unwanted = options["exclude_fits"] or []
    unwanted = list(unwanted) if isinstance(unwanted, list | tuple) else [unwanted]
    for each in unwanted:
        check_choice("exclude_fits", each, EXCLUSIONS)
    whole = sample
    if "dai_wang2016" in unwanted:
        sample = sample.cut(exclude=set(PROBLEMATIC).intersection(sample.names.tolist()))
    if folder is None:
        if estimator != "best_fit" or set(unwanted) - {"dai_wang2016"}:
            option = "exclude_fits" if estimator == "best_fit" else "estimator"
            raise InputError(f"{option}: this needs `fits`, the folder of fit-lightcurves.")
        return replace(sample, label=_label(whole, sample))
    if sample.standardised:
        raise InputError(f"fits: {sample.label} holds distances, with no m_B, x1 and c to replace.")

    sample, fits = _joined(sample, folder, unwanted)
    if options.get("mass_step") is not None and options["table"] is None:
        sample = _with_step(sample, fits, options["mass_step"])
    correction, scatter = jla_terms(sample, packages_path) if jla else table_terms(sample, fits)
    values, errors = map(np.array, zip(*(estimate(fit, estimator) for fit in fits), strict=True))
    values[:, MAG] += correction
    errors[:, MAG, MAG] += scatter
    if not sample.errors[:, STRETCH, STRETCH].any():  # its 3N x 3N matrix holds the fits' errors
        errors = sample.errors
    name = _label(whole, sample).replace("best_fit", Path(folder).name)  # the table of `fits` alone
    label = f"{name}, refitted ({estimator.replace('_', ' ')})"
    extras = sample.extras and {k: each for k, each in sample.extras.items() if k != "stretch"}
    sample = replace(sample, values=values, errors=errors, label=label, extras=extras)
    limits, t0 = limits_of(options.get("cuts"), sample.extras is not None), PARAMETERS.index("t0")
    return cut_refitted(sample, limits, np.sqrt([fit.hessian_covariance[t0, t0] for fit in fits]))


def _joined(sample: Sample, folder: Path | str, unwanted: list[str]) -> tuple[Sample, list[Fit]]:
    """The supernovae that have a wanted fit, and those fits in the same order."""
    fits = {fit.name: fit for fit in load_fits(Path(folder).expanduser()) if fit.usable}
    names = sample.names.tolist()
    missing = [name for name in names if name not in fits]
    if len(missing) == len(names):
        raise InputError(
            f"{folder} has no usable fit of any supernova in {sample.label}, such as {names[0]}. "
            f"It has {some(list(fits)) or 'none'}."
        )
    if len(set(names)) < len(names):
        raise InputError(f"fits: names repeat in {sample.label}, so they cannot be joined to fits.")
    flagged = [
        fit.name
        for fit in map(fits.get, names)
        if fit and (set(fit.flags) & set(unwanted) or ("flagged" in unwanted and fit.suspect))
    ]
    for cut, reason in [(missing, "have no usable fit"), (flagged, "are flagged")]:
        if cut:
            log.warning(
                "Cut %d of %d supernovae that %s: %s.", *map(len, (cut, names)), reason, some(cut)
            )
    sample = sample.cut(exclude=missing + flagged)
    return sample, [fits[name] for name in sample.names]


def _with_step(sample: Sample, fits: Sequence[Fit], step: float) -> Sample:
    """The fits' own table holds only the side of the usual step, and their store the masses."""
    if sample.massive_host is None:
        return sample
    mass = np.array([fit.host_mass for fit in fits])
    return replace(sample, massive_host=np.where(mass > 0, mass > step, sample.massive_host))


def _label(whole: Sample, kept: Sample) -> str:
    return whole.label + (f" less {len(whole) - len(kept)}" if len(kept) < len(whole) else "")
