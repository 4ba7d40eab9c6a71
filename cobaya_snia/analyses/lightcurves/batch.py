"""Best fits and posteriors for a batch of light curves (Dai & Wang 2016, sections 2.1 and 2.2).

Each finished supernova is kept in `<output>/in-progress`, under a digest of what was read for it.
A killed batch therefore resumes, and refits exactly the curves that are missing or have changed.
"""

import hashlib
import logging
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError, import_extra
from ...core.lightcurves.best_fit import Window
from ...core.lightcurves.photometry import Photometry
from ...core.lightcurves.posterior import fit_curve
from ...core.lightcurves.results import ESTIMATORS, Fit, to_sample
from ...files.lightcurves import store
from ...files.lightcurves.bands import check_used, find_filters, unresolved
from ...files.lightcurves.calibration import installed_snfit_data
from ...files.lightcurves.facts import Facts, read_metadata
from ...files.lightcurves.sources import Source, find_sources
from ...files.output import refuse_overwrite
from ...files.resume import claim
from ...files.samples import write_table
from ..parallel import on_main_rank, run_batch
from .fitter import LightCurveFitter
from .summary import log_flags, log_tables

log = logging.getLogger(__name__)

IN_PROGRESS = "in-progress"
TABLES = [f"{estimator}.txt" for estimator in ESTIMATORS]

Task = tuple[Source, Facts]
Paths = Sequence[Path | str] | Path | str


def fit_lightcurves(
    paths: Paths,
    output: Path | str,
    *,
    model: str = "salt2.4",
    filters: Mapping[str, str] | None = None,
    metadata: Paths | None = None,
    snfit_data: Path | str | None = None,
    dust: str = "ccm89",
    phases: tuple[float, float] = Window.phases,
    wavelengths: tuple[float, float] = Window.wavelengths,
    ess: int = 4000,
    seed: int = 0,
    samples: bool = True,
    plot: Collection[str] = (),
    workers: int | None = None,
    force: bool = False,
) -> list[Fit]:
    """Fit and sample every light curve in the files and folders `paths`, into `output`.

    `filters` maps [SURVEY:]BAND to FILTER[,SYSTEM[,MAGNITUDE]]. `metadata` is one table or more,
    giving redshifts, dust and host masses by name. `plot` names the supernovae to draw, or is
    "all". A curve that cannot be fitted is flagged, and only a batch of nothing else is an error.
    """
    output, files, tables = Path(output), _paths(paths), _paths(metadata or [])
    plot = {plot} if isinstance(plot, str) else set(plot)

    def prepare() -> tuple[LightCurveFitter, dict[str, Any], list[Task], set[str]]:
        refuse_overwrite(output, ["fits.csv", store.STORE, *TABLES], force)
        fitter = LightCurveFitter(
            str(model),
            dict(filters or {}),
            installed_snfit_data(snfit_data),
            dust,
            Window(phases, wavelengths),
            ess,
            seed,
        )
        sources = find_sources(files, ignore=tables)
        names = [source.name for source in sources]
        if unknown := plot - {"all", *names}:
            raise InputError(f"plot: there is no supernova called {', '.join(sorted(unknown))}.")
        explained = _check_bands(fitter, sources)
        tasks = list(zip(sources, read_metadata(tables, names), strict=True))
        return fitter, _begin(output, fitter, samples, force), tasks, explained

    with suppress(InputError):  # MPI ranks import it side by side; the main one reports its absence
        import_extra("sncosmo", "lightcurves")
    fitter, settings, tasks, explained = on_main_rank(prepare)
    work = partial(_fit_one, fitter, output / IN_PROGRESS, samples, plot)
    finished = run_batch(work, tasks, workers=workers, description="Fitting light curves")
    on_main_rank(lambda: _finish(output, finished, settings, explained))
    return store.load_fits(output)


def _paths(given: Paths) -> list[Path]:
    return [Path(path) for path in ([given] if isinstance(given, Path | str) else given)]


def _check_bands(fitter: LightCurveFitter, sources: Sequence[Source]) -> set[str]:
    """Judge the mappings on the whole batch, and name the curves with a band still unknown."""
    labels = {source.name: source.labels() for source in sources}
    everyone = frozenset().union(*labels.values())
    check_used(everyone, fitter.filters)
    filters = find_filters(everyone, fitter.filters, fitter.calibration)
    lacking = {label for label, found in filters.items() if not (found and found.complete)}
    names = {name for name, own in labels.items() if own & lacking}
    if names and len(names) == sum(map(bool, labels.values())):
        raise InputError(f"The {unresolved(filters)}.")
    if names:
        log.warning("%d curves will fail, as the %s.", len(names), unresolved(filters))
    return names


def _begin(output: Path, fitter: LightCurveFitter, samples: bool, force: bool) -> dict[str, Any]:
    """Load the model before workers are forked, and make or check the folder of progress."""
    salt = fitter.salt
    settings = asdict(fitter) | {
        "samples": samples,
        "model_digest": _digest(salt.templates, salt.peak_flux, salt.tweaks),
        "snfit_data": None,
    }
    folder = output / IN_PROGRESS
    # `force` also replaces finished results, so a forced batch must resume too.
    settings = claim(folder / "settings.json", settings, ["[!.]*"], force, keep=True)
    if done := len(list(folder.glob("*.fit.npz"))):
        log.info("Resuming: %d are already fitted.", done)
    return settings


def _fit_one(
    fitter: LightCurveFitter, folder: Path, samples: bool, plot: Collection[str], task: Task
) -> Path:
    """Leave a supernova's files in `folder`, its fit last, and return the root that they share."""
    source, known = task
    try:
        curve = source.photometry(fitter.calibration, fitter.filters, known)
        root = folder / _fingerprint(curve)
        drawn = "all" in plot or source.name in plot
        if _is_done(root) and (not drawn or root.with_suffix(".png").exists()):
            return root
        fit, best, chains = fit_curve(fitter.salt, curve, fitter.window, fitter.ess, fitter.seed)
    except (ValueError, ArithmeticError) as error:  # InputError and LinAlgError among them
        root, best, chains = folder / _digest(source.name), None, None
        fit = Fit(source.name, ("failed",), str(error))
    if best and chains and samples:
        limits = best.likelihood.limits(best.parameters[0])
        store.write_samples(root, chains.samples, chains.chi2, limits)
    if best and chains and drawn:
        from .figure import draw_fit

        draw_fit(root.with_suffix(".png"), curve, fit, best, chains)
    store.write_store(root.with_suffix(".fit.npz"), [fit], {})
    return root


def _is_done(root: Path) -> bool:
    with suppress(InputError, FileNotFoundError):
        return bool(store.read_store(root.with_suffix(".fit.npz")))
    return False


def _fingerprint(curve: Photometry) -> str:
    parts = [value for key, value in vars(curve).items() if key != "bands"]
    return _digest(*parts, *(value for band in curve.bands for value in vars(band).values()))


def _digest(*parts: object) -> str:
    pieces = (p.tobytes() if isinstance(p, np.ndarray) else repr(p).encode() for p in parts)
    return hashlib.sha256(b"|".join(pieces)).hexdigest()[:32]


def _finish(
    output: Path, roots: Sequence[Path], settings: Mapping[str, Any], explained: set[str]
) -> None:
    """Write the results beside the progress, and only then move them over any earlier ones."""
    fits = [store.read_store(root.with_suffix(".fit.npz"))[0] for root in roots]
    folder = output / IN_PROGRESS
    log_flags(fits, explained)
    if all("failed" in fit.flags for fit in fits):
        if len(list(folder.glob("*.fit.npz"))) == len(fits):  # so nothing earlier is there
            shutil.rmtree(folder)
        raise InputError(f"None of the {len(fits)} light curves could be fitted.")
    store.write_store(folder / store.STORE, fits, settings)
    store.write_csv(folder / "fits.csv", fits)
    tables = TABLES if any(fit.usable and fit.distant for fit in fits) else []
    for estimator, name in zip(ESTIMATORS, tables, strict=False):
        comment = f"{settings['model']} light-curve fits: {estimator}"
        write_table(folder / name, to_sample(fits, estimator), total_errors=False, comment=comment)

    _remove_earlier(output)
    for fit, root in zip(fits, roots, strict=True):
        for suffix, path in _own_files(output, fit.name).items():
            if root.with_suffix(suffix).exists():
                path.parent.mkdir(exist_ok=True)
                root.with_suffix(".fit.npz").unlink(missing_ok=True)  # no longer complete here
                root.with_suffix(suffix).replace(path)
    for name in [*tables, store.STORE, "fits.csv"]:
        (folder / name).replace(output / name)
    shutil.rmtree(folder)
    log_tables(fits, output)


def _own_files(output: Path, name: str) -> dict[str, Path]:
    places = dict.fromkeys([".txt", ".paramnames", ".ranges"], "samples") | {".png": "plots"}
    return {
        suffix: output / where / (store.file_stem(name) + suffix)
        for suffix, where in places.items()
    }


def _remove_earlier(output: Path) -> None:
    """Only what an earlier batch wrote, so that none of it passes for this one's."""
    with suppress(InputError):
        for fit in store.load_fits(output):
            for path in _own_files(output, fit.name).values():
                path.unlink(missing_ok=True)
    for name in TABLES:
        (output / name).unlink(missing_ok=True)
