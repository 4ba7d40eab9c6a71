"""Best fits and posteriors for a batch of light curves (Dai & Wang 2016, sections 2.1 and 2.2).

Each finished supernova is kept in `<output>/in-progress`, under a digest of what was read for it.
A killed batch therefore resumes, and refits exactly the curves that are missing or have changed.
"""

import logging
import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from ...core.errors import InputError, import_extra
from ...core.lightcurves.photometry import Photometry
from ...core.lightcurves.posterior import fit_curve
from ...core.lightcurves.results import ESTIMATORS, Fit, to_sample
from ...core.lightcurves.window import Window
from ...files.cache import digest_of
from ...files.lightcurves import exports, store
from ...files.lightcurves.facts import read_facts, tables_in
from ...files.lightcurves.places import with_places
from ...files.lightcurves.snfit_data import installed_snfit_data
from ...files.lightcurves.sources import Task, find_sources
from ...files.lightcurves.zero_points import (
    ERRORS,
    MODES,
    CalibrationErrors,
    dust_errors,
    read_zero_points,
)
from ...files.output import refuse_overwrite
from ...files.resume import claim
from ...files.supernovae.systematics import write_modes
from ..bars import progress
from ..garbage import rarely_collected
from ..parallel import on_main_rank, run_batch
from .checks import check_bands, check_zero_points
from .fitter import LightCurveFitter
from .summary import log_flags, log_tables

log = logging.getLogger(__name__)

IN_PROGRESS = "in-progress"
# What a batch writes if it can, and so must not leave from an earlier one.
OPTIONAL = [*(f"{estimator}.txt" for estimator in ESTIMATORS), "fits.FITRES", ERRORS, MODES]
_IMPLIED = ("bands", "wave", "extinction", "transmission")
_PLACES = dict.fromkeys([".txt", ".paramnames", ".ranges"], "samples") | {".png": "plots"}

Paths = Sequence[Path | str] | Path | str


@rarely_collected()
def fit_lightcurves(
    paths: Paths,
    output: Path | str,
    *,
    model: str = "salt2.4",
    filters: Mapping[str, str] | None = None,
    calibration: Mapping[str, Path | str] | Paths | None = None,
    metadata: Paths | None = None,
    zero_points: Path | str | None = None,
    dust_error: float | None = None,
    snfit_data: Path | str | None = None,
    dust: str = "ccm89",
    phases: tuple[float, float] = Window.phases,
    wavelengths: tuple[float, float] = Window.wavelengths,
    posterior: bool = True,
    ess: int = 4000,
    seed: int = 0,
    samples: bool = True,
    plot: Collection[str] = (),
    workers: int | None = None,
    force: bool = False,
) -> list[Fit]:
    """Fit and sample every light curve in the files and folders `paths`, into `output`.

    `filters` maps [SURVEY:]BAND to FILTER[,SYSTEM[,MAGNITUDE]]. `calibration` is one of SNANA's
    kcor files, or maps surveys to them. `metadata` is tables, or folders of them, giving
    redshifts, velocities, dust and hosts by name. `zero_points` is a file of the bands' errors,
    and `dust_error` that of the scale of E(B-V). `plot` names the supernovae to draw, or is "all".
    Returns each curve's `Fit`. One that cannot be fitted is flagged, and only a batch of nothing
    else is an error.
    """
    output, files = Path(output), _paths(paths)
    tables = [table for path in _paths(metadata or []) for table in tables_in(path)]
    plot = {plot} if isinstance(plot, str) else set(plot)

    def prepare() -> tuple[Any, ...]:
        refuse_overwrite(output, ["fits.csv", store.STORE, *OPTIONAL], force)
        errors = read_zero_points(Path(zero_points)) if zero_points else None
        if dust_error is not None:
            errors = errors | dust_errors(dust_error) if errors else dust_errors(dust_error)
        fitter = LightCurveFitter(
            str(model),
            dict(filters or {}),
            installed_snfit_data(snfit_data),
            dust,
            Window(phases, wavelengths),
            ess if posterior else None,
            seed,
            calibration or (),
        )
        sources = find_sources(files, ignore=[*tables, *_paths(zero_points or [])])
        names = [source.name for source in sources]
        if unknown := plot - {"all", *names}:
            raise InputError(f"plot: there is no supernova called {', '.join(sorted(unknown))}.")
        with progress("Reading light curves", len(sources)) as bar:
            labels = {source.name: (source.labels(), bar.update())[0] for source in sources}
        explained = check_bands(fitter, labels)
        known = read_facts(tables, [source.supernova for source in sources])
        tasks = with_places(zip(sources, known, strict=True), fitter.calibration, fitter.filters)
        if errors and zero_points:
            check_zero_points(fitter, tasks, labels, errors, zero_points)
        return fitter, _begin(output, fitter, samples, force), tasks, explained, errors

    with suppress(InputError):  # MPI ranks import it side by side; the main one reports its absence
        import_extra("sncosmo", "lightcurves")
    fitter, settings, tasks, explained, errors = on_main_rank(prepare)
    work = partial(_fit_one, fitter, output / IN_PROGRESS, samples, plot)
    finished = run_batch(work, tasks, workers=workers, description="Fitting light curves")
    on_main_rank(lambda: _finish(output, finished, settings, explained, errors))
    return store.load_fits(output)


def _paths(given: Paths) -> list[Path]:
    return [Path(path) for path in ([given] if isinstance(given, Path | str) else given)]


def _begin(output: Path, fitter: LightCurveFitter, samples: bool, force: bool) -> dict[str, Any]:
    """Load the model before workers are forked, and make or check the folder of progress."""
    salt = fitter.salt
    settings = asdict(fitter) | {
        "samples": samples,
        "model_digest": digest_of([salt.templates, salt.peak_flux, salt.tweaks]),
        "snfit_data": None,
    }
    folder = output / IN_PROGRESS
    # `force` also replaces finished results, so a forced batch must resume too.
    settings = claim(folder / "settings.json", settings, ["[!.]*"], force, keep=True)
    if done := len(list(folder.glob("*.fit"))):
        log.info("Resuming: %d are already fitted.", done)
    return settings


def _fit_one(
    fitter: LightCurveFitter, folder: Path, samples: bool, plot: Collection[str], task: Task
) -> tuple[Path, Fit]:
    """Leave a supernova's files in `folder`, its fit last, and return their root and the fit."""
    source, known = task
    try:
        curve = source.photometry(fitter.calibration, fitter.filters, known)
        root = folder / _fingerprint(curve)
        drawn = "all" in plot or source.name in plot
        done = store.read_progress(root.with_suffix(".fit"))
        if done and (not drawn or root.with_suffix(".png").exists()):
            return root, done
        fit, best, chains = fit_curve(fitter.salt, curve, fitter.window, fitter.ess, fitter.seed)
    except (ValueError, ArithmeticError) as error:  # InputError and LinAlgError among them
        root, best, chains = folder / digest_of(source.name), None, None
        fit = Fit(source.name, ("failed",), str(error))
    if best and chains and samples:
        limits = best.likelihood.limits(best.parameters[0])
        store.write_samples(root, chains.samples, chains.chi2, limits)
    if best and drawn:
        from .figure import draw_fit

        draw_fit(root.with_suffix(".png"), curve, fit, best, chains)
    store.write_progress(root.with_suffix(".fit"), fit)
    return root, fit


def _fingerprint(curve: Photometry) -> str:
    """Of all that was read. A band's response stands for its other long arrays."""
    items = (item for each in (curve, *curve.bands) for item in vars(each).items())
    return digest_of([value for key, value in items if key not in _IMPLIED])


def _finish(
    output: Path,
    finished: Sequence[tuple[Path, Fit]],
    settings: Mapping[str, Any],
    explained: set[str],
    errors: CalibrationErrors | None,
) -> None:
    """Write the results beside the progress, and only then move them over any earlier ones."""
    fits, folder = [fit for _, fit in finished], output / IN_PROGRESS
    log_flags(fits, explained)
    if all("failed" in fit.flags for fit in fits):
        if len(list(folder.glob("*.fit"))) == len(fits):  # so nothing earlier is there
            shutil.rmtree(folder)
        raise InputError(f"None of the {len(fits)} light curves could be fitted.")
    store.write_store(folder / store.STORE, fits, settings)
    exports.write_csv(folder / "fits.csv", fits)
    if kept := [fit for fit in fits if fit.usable and fit.distant]:
        model = settings["model"]
        for estimator in kept[0].estimators:
            exports.write_estimates(folder / f"{estimator}.txt", kept, estimator, model)
        exports.write_fitres(folder / "fits.FITRES", kept, model)
        if errors:
            errors.save(folder / ERRORS)
            write_modes(folder / MODES, errors.modes(kept), to_sample(kept, "best_fit"))

    _remove_earlier(output)
    written = set(os.listdir(folder))  # noqa: PTH208 (names alone are many times quicker)
    for root, fit in finished:
        if own := [suffix for suffix in _PLACES if root.name + suffix in written]:
            root.with_suffix(".fit").unlink()  # no longer complete here
        for suffix in own:
            (path := _own_file(output, fit.name, suffix)).parent.mkdir(exist_ok=True)
            root.with_suffix(suffix).replace(path)
    for name in filter(written.__contains__, [*OPTIONAL, store.STORE, "fits.csv"]):
        (folder / name).replace(output / name)
    shutil.rmtree(folder)
    log_tables(fits, output)


def _own_file(output: Path, name: str, suffix: str) -> Path:
    return output.joinpath(_PLACES[suffix], store.file_stem(name) + suffix)


def _remove_earlier(output: Path) -> None:
    """Only what an earlier batch wrote, so that none of it passes for this one's."""
    with suppress(InputError):
        for fit in store.load_fits(output):
            for suffix in _PLACES:
                _own_file(output, fit.name, suffix).unlink(missing_ok=True)
    for name in OPTIONAL:
        (output / name).unlink(missing_ok=True)
