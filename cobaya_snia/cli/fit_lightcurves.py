"""Fit SALT2 to light curves, and sample each one's posterior."""

import argparse
from pathlib import Path
from typing import Any

from ..core.errors import InputError


def _mapping(text: str) -> tuple[str, str]:
    band, _, target = text.partition("=")
    if not band or not target:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form BAND=FILTER")
    return band, target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="files or folders: snfit's format, SNANA text or FITS, CSV or ECSV",
    )
    add(
        "--model",
        default="salt2.4",
        help="salt2.4 (the default), salt3, sncosmo's NAME:VERSION, or a folder",
    )
    add(
        "--filter",
        action="append",
        type=_mapping,
        default=[],
        metavar="[SURVEY:]BAND=FILTER[,SYSTEM[,MAG]]",
        help="a band's filter (an sncosmo name, a two-column file, or skip), its magnitude system, "
        "and the magnitude of that system's star; repeat for each band",
    )
    add(
        "--metadata",
        action="append",
        default=[],
        type=Path,
        metavar="TABLE",
        help="z_hel, z_cmb, mwebv or host_mass by name, in place of the files' own; repeatable",
    )
    add(
        "--snfit-data",
        type=Path,
        metavar="DIR",
        help="JLA's filters and magnitude systems (default: in Cobaya's packages path)",
    )
    add("--dust", default="ccm89", help="the Milky Way's law: ccm89 (the default) or f99")
    pair: dict[str, Any] = {"nargs": 2, "type": float, "metavar": ("MIN", "MAX")}
    add("--phases", **pair, default=(-15.0, 45.0), help="rest-frame days (default: -15 45)")
    add(
        "--wavelengths",
        **pair,
        default=(3000.0, 7000.0),
        help="rest-frame mean wavelengths of the bands to fit, in Å (default: 3000 7000)",
    )
    add("--ess", type=int, default=4000, help="effective samples for each (default: %(default)s)")
    add("--seed", type=int, default=0, help="(default: %(default)s)")
    add("--no-samples", action="store_true", help="do not keep the chains, 300 kB a supernova")
    add("--plot", nargs="+", default=[], metavar="NAME", help="supernovae to draw, or all")
    add("--workers", type=int, metavar="N", help="processes (default: one for each core)")


def run(arguments: argparse.Namespace) -> None:
    from ..analyses.lightcurves.batch import fit_lightcurves

    filters: dict[str, str] = {}
    for band, target in arguments.filter:
        if filters.setdefault(band, target) != target:
            raise InputError(
                f"--filter {band} is given twice. For two surveys, write SURVEY:{band}={target}."
            )
    fit_lightcurves(
        arguments.paths,
        arguments.output,
        model=arguments.model,
        filters=filters,
        metadata=arguments.metadata,
        snfit_data=arguments.snfit_data,
        dust=arguments.dust,
        phases=tuple(arguments.phases),
        wavelengths=tuple(arguments.wavelengths),
        ess=arguments.ess,
        seed=arguments.seed,
        samples=not arguments.no_samples,
        plot=arguments.plot,
        workers=arguments.workers,
        force=arguments.force,
    )
