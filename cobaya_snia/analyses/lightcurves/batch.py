"""Best fits and posteriors for a batch of light curves (Dai & Wang 2016, sections 2.1 and 2.2).

Each finished supernova is kept in `<output>/in-progress`, under a digest of what was read for it.
A killed batch therefore resumes, and refits exactly the curves that are missing or have changed.
"""

import hashlib
import json
import logging
import shutil
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ... import __version__
from ...core.errors import InputError, import_extra
from ...core.lightcurves.best_fit import Window
from ...core.lightcurves.photometry import Photometry
from ...core.lightcurves.posterior import fit_curve
from ...core.lightcurves.results import ESTIMATORS, FLAGS, Fit, to_sample
from ...files.lightcurves import store
from ...files.lightcurves.calibration import installed_snfit_data
from ...files.lightcurves.sources import Source, find_sources
from ...files.lightcurves.text import read_metadata
from ...files.output import refuse_overwrite, write_text
from ...files.samples import write_table
from ..parallel import on_main_rank, run_batch
from .fitter import LightCurveFitter

log = logging.getLogger(__name__)

IN_PROGRESS = "in-progress"
TABLES = [f"{estimator}.txt" for estimator in ESTIMATORS]

Task = tuple[Source, Mapping[str, float]]


def fit_lightcurves(
    paths: Sequence[Path | str] | Path | str,
    output: Path | str,
    *,
    model: str = "salt2.4",
    filters: Mapping[str, str] | None = None,
    metadata: Path | str | None = None,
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

    `filters` maps the files' band names to filters. `metadata` is a table that gives or overrides
    redshifts, dust and host masses by name. `plot` names the supernovae to draw, or is "all". A
    curve that cannot be fitted is flagged, and only a batch of nothing else is an error.
    """
    output, metadata = Path(output), Path(metadata) if metadata else None
    files = [Path(path) for path in ([paths] if isinstance(paths, Path | str) else paths)]
    plot = {plot} if isinstance(plot, str) else set(plot)

    def prepare() -> tuple[LightCurveFitter, dict[str, Any], list[Task]]:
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
        tasks = _tasks(files, metadata)
        if unknown := plot - {"all"} - {source.name for source, _ in tasks}:
            raise InputError(f"plot: there is no supernova called {', '.join(sorted(unknown))}.")
        return fitter, _begin(output, fitter, samples, force), tasks

    with suppress(InputError):  # MPI ranks import it side by side; the main one reports its absence
        import_extra("sncosmo", "lightcurves")
    fitter, settings, tasks = on_main_rank(prepare)
    work = partial(_fit_one, fitter, output / IN_PROGRESS, samples, plot)
    finished = run_batch(work, tasks, workers=workers, description="Fitting light curves")
    on_main_rank(lambda: _finish(output, finished, settings))
    return store.load_fits(output)


def _tasks(files: Sequence[Path], metadata: Path | None) -> list[Task]:
    sources = find_sources(files, ignore=metadata)
    facts = read_metadata(metadata) if metadata else {}
    if metadata and (absent := [source.name for source in sources if source.name not in facts]):
        if len(absent) == len(sources):
            raise InputError(f"{metadata} names none of the supernovae, such as {absent[0]}.")
        log.warning("%s has no row for %s.", metadata, _some(absent))
    return [(source, facts.get(source.name, {})) for source in sources]


def _begin(output: Path, fitter: LightCurveFitter, samples: bool, force: bool) -> dict[str, Any]:
    """Load the model before workers are forked, and make or check the folder of progress."""
    salt = fitter.salt
    settings = asdict(fitter) | {"samples": samples, "version": __version__}
    settings |= {"model_digest": _digest(salt.templates, salt.peak_flux), "snfit_data": None}
    settings = json.loads(json.dumps(settings, default=str))
    folder = output / IN_PROGRESS
    if (record := folder / "settings.json").exists():
        earlier = json.loads(record.read_text())
        changed = [key for key in settings if earlier.get(key) != settings[key]]
        if changed and not force:
            raise InputError(
                f"{output} holds an unfinished batch with another {changed[0]} "
                f"({earlier.get(changed[0])}). Resume with that, or pass --force to start again."
            )
        if changed:
            shutil.rmtree(folder)
        else:
            log.info("Resuming: %d are already fitted.", len(list(folder.glob("*.fit.npz"))))
    write_text(record, json.dumps(settings))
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


def _finish(output: Path, roots: Sequence[Path], settings: Mapping[str, Any]) -> None:
    """Write the results beside the progress, and only then move them over any earlier ones."""
    fits = [store.read_store(root.with_suffix(".fit.npz"))[0] for root in roots]
    folder = output / IN_PROGRESS
    _log_flags(fits)
    if all("failed" in fit.flags for fit in fits):
        if len(list(folder.glob("*.fit.npz"))) == len(fits):  # so nothing earlier is there
            shutil.rmtree(folder)
        raise InputError(f"None of the {len(fits)} light curves could be fitted.")
    store.write_store(folder / store.STORE, fits, settings)
    store.write_csv(folder / "fits.csv", fits)
    tables = TABLES if any(fit.usable for fit in fits) else []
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
    _log_tables(fits, output)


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


def _log_flags(fits: Sequence[Fit]) -> None:
    unusable = [fit for fit in fits if not fit.usable]
    for fit in unusable[:20]:
        log.warning("%s: %s", fit.name, fit.message)
    flagged = defaultdict(list)
    for fit in fits:
        for flag in fit.flags:
            flagged[flag].append(fit.name)
    for flag in filter(flagged.__contains__, FLAGS):
        names = "" if flag == "dropped_bands" else f": {_some(flagged[flag])}"
        log.info("%d flagged %s (%s)%s", len(flagged[flag]), flag, FLAGS[flag], names)


def _log_tables(fits: Sequence[Fit], output: Path) -> None:
    usable = [fit for fit in fits if fit.usable]
    if absent := [fit.name for fit in usable if np.isnan(fit.z_cmb)]:
        log.warning("The tables take z_hel for the unknown z_cmb of %s.", _some(absent))
    if absent := [fit.name for fit in usable if np.isnan(fit.host_mass)]:
        log.info("The tables have no host-mass step: %d masses are unknown.", len(absent))
    log.info("Fitted %d of %d light curves: %s", len(usable), len(fits), output / "fits.csv")


def _some(names: Sequence[str], shown: int = 12) -> str:
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
