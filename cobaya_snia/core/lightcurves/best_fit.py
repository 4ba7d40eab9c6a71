"""snfit's staged best fit (Dai & Wang 2016, section 2.2), with a search for rival minima."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .likelihood import Likelihood, Surface
from .minimum import BestFit, full_hessian, minimise
from .model import FluxModel, Salt
from .photometry import Photometry
from .window import MAX_POINTS, MIN_POINTS, Window, can_fit, fit_about, follow_peak, peak_by_shape

MAX_DRIFT = 5.0  # rest-frame days, of the first two stages from the first guess

_LOOSE = 0.03  # of χ² still to gain, in a stage that only starts a fit


def find_best_fit(salt: Salt, curve: Photometry, window: Window) -> tuple[BestFit, Surface | None]:
    """Fit with x1 = 0, free x1, then iterate the model's covariance in the window of phases.

    The curve's shape places the window. It follows the fit's own peak where that fails, and in
    snfit's own filters, so that those give snfit's results.
    Also returns the scan around the fit, which found no deeper minimum, if one was needed.
    """
    window, usable = window.within(salt), window.usable_bands(salt, curve)
    if not usable[curve.band].any():
        raise InputError("the model and the wavelength window cover none of its bands")
    dropped = tuple(band.name for band, keep in zip(curve.bands, usable, strict=True) if not keep)
    curve = curve.take(usable[curve.band])
    model = FluxModel(salt, curve)

    start = _first_guess(model, curve)
    rows = window.select(curve, start[0])
    if not can_fit(rows):
        raise InputError(
            f"the fitted phases and bands hold {rows.sum()} of its points, and a fit takes "
            f"{MIN_POINTS} to {MAX_POINTS}"
        )
    as_snfit = all(curve.bands[index].snfit for index in np.unique(curve.band))
    centre = None if as_snfit else peak_by_shape(model, curve, window, start[0])

    def refine(parameters: Array) -> BestFit:
        fit = None if centre is None else fit_about(model, curve, window, parameters, centre)
        return fit or follow_peak(model, curve, window, parameters, rows)

    points = curve.take(rows)
    plain = Likelihood.frozen(model, points, points.covariance)
    staged = minimise(plain, start, _LOOSE, hold_x1=True).parameters
    staged = minimise(plain, staged, _LOOSE).parameters
    # Without the model's errors, one precise point that it cannot match can drag the fit away.
    if abs(staged[0] - start[0]) < MAX_DRIFT * (1 + curve.z_hel):
        start = staged
    fit = refine(start)

    scan = None if _is_pinned(fit) else fit.scan()
    if scan and (rival := _deeper_minimum(fit, scan)):
        fit = refine(rival.parameters)
        scan = fit.scan()
        if rival := _deeper_minimum(fit, scan):  # each one's covariance favours the other
            fit, scan = replace(rival, converged=False), rival.scan()
    return replace(fit, hessian=full_hessian(fit), dropped_bands=dropped), scan


def _first_guess(model: FluxModel, curve: Photometry) -> Array:
    """Slide an average supernova over the brightest season, keeping a stated peak that is near."""
    days = 1 + curve.z_hel
    weight = 1 / (curve.variance + (0.1 * curve.flux) ** 2)  # no single point can dominate
    order = np.argsort(curve.time)
    time, signal = curve.time[order], np.cumsum((curve.flux * np.sqrt(weight))[order])
    before, after = np.interp([time - 15 * days, time + 15 * days], time, signal, left=0)
    centre = time[np.argmax(after - before)]

    nearby = np.abs(curve.phase(centre)) < 100
    if nearby.sum() > 4 * MAX_POINTS:
        raise InputError(f"it has {nearby.sum()} points, and a fit takes {MAX_POINTS}: bin them")
    points, weight = curve.take(nearby), weight[nearby]
    t0 = np.append(centre + days * np.arange(-45.0, 30.0, 2.0), np.nan_to_num(curve.peak_guess))
    c = np.array([-0.2, 0.0, 0.2, 0.5, 1.0])
    shapes = model.average_flux(points, t0, c)
    overlap = np.maximum((weight * points.flux) @ shapes, 0)
    x0 = overlap / np.maximum(weight @ shapes**2, 1e-100)
    gain = x0 * overlap
    row = gain.max(axis=1).argmax()
    if abs(t0[row] - curve.peak_guess) < 10 * days:
        row = -1
    column = gain[row].argmax()
    if not x0[row, column] > 0:
        raise InputError("it has no positive flux in the fitted bands")
    return np.array([t0[row], x0[row, column], 0.0, c[column]])


def _is_pinned(fit: BestFit) -> bool:
    """Whether a good fit to many points, on the rise and the fall, leaves no room for a rival."""
    points = fit.likelihood.points
    phase = points.phase(fit.parameters[0])
    is_good = len(points) >= 20 and fit.chi2 < 2 * len(points)
    is_sharp = fit.errors[0] < 0.5 * (1 + points.z_hel)
    return bool(is_good and is_sharp and phase.min() < -2 and phase.max() > 10)


def _deeper_minimum(fit: BestFit, scan: Surface) -> BestFit | None:
    """The best of the scan's other minima in t0, if it beats the fit under the same covariance."""
    profile = scan.chi2.min(axis=1)
    padded = np.pad(profile, 1, constant_values=np.inf)
    promising = (profile < padded[:-2]) & (profile <= padded[2:]) & (profile < fit.chi2 + 10)
    promising[len(profile) // 2] = False  # the fit itself
    rivals = [
        minimise(fit.likelihood, scan.parameters(row)) for row in np.flatnonzero(promising).tolist()
    ]
    best = min(rivals, key=lambda rival: rival.chi2, default=fit)
    return best if best.chi2 < fit.chi2 - 0.01 else None
