"""snfit's staged best fit (Dai & Wang 2016, section 2.2), with a search for rival minima."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..arrays import Array, Mask
from ..errors import InputError
from .likelihood import Likelihood, Surface
from .minimum import BestFit, full_hessian, minimise, settle
from .model import FluxModel, Salt
from .photometry import Photometry

MIN_POINTS = 4
MAX_POINTS = 2000
END_MARGIN = 1.0  # rest-frame days, for t0 to move in before a point leaves the model
MAX_DRIFT = 5.0  # rest-frame days, of the first two stages from the first guess
WORTH = 3.0  # χ² that a point on the window's edge may add
MAX_WINDOWS = 14  # enough to halve a week down to minutes

_LOOSE = 0.03  # of χ² still to gain, in a stage that only starts a fit


@dataclass(frozen=True)
class Window:
    """The rest-frame phases, in days, and mean wavelengths of filters, in Å, that a fit uses."""

    phases: tuple[float, float] = (-15.0, 45.0)
    wavelengths: tuple[float, float] = (3000.0, 7000.0)

    def __post_init__(self) -> None:
        for option, pair in vars(self).items():
            if np.shape(pair) != (2,) or not pair[0] < pair[1]:
                raise InputError(f"{option}: {pair} is not a lower and an upper limit.")

    def usable_bands(self, salt: Salt, curve: Photometry) -> Mask:
        """(band,): which of the curve's bands lie in the window, and within the model."""
        low, high = np.multiply(self.wavelengths, 1 + curve.z_hel)
        means = np.array([band.mean_wave + band.window_shift for band in curve.bands])
        covered = [salt.covers(band, curve.z_hel) for band in curve.bands]
        return (means >= low) & (means <= high) & np.array(covered, dtype=bool)

    def within(self, salt: Salt) -> Self:
        """Cut short of the model's last phase, where its flux drops to zero."""
        first, last = self.phases
        return replace(self, phases=(first, min(last, salt.phase[-1] - END_MARGIN)))

    def select(self, curve: Photometry, t0: float) -> Mask:
        """(point,): which lie in the window of phases, for a peak at `t0`."""
        phase = curve.phase(t0)
        return (phase >= self.phases[0]) & (phase <= self.phases[1])


def find_best_fit(salt: Salt, curve: Photometry, window: Window) -> tuple[BestFit, Surface | None]:
    """Fit with x1 = 0, free x1, then iterate the model's covariance and the phase window.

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
    if not MIN_POINTS <= rows.sum() <= MAX_POINTS:
        raise InputError(
            f"the fitted phases and bands hold {rows.sum()} of its points, and a fit takes "
            f"{MIN_POINTS} to {MAX_POINTS}"
        )
    points = curve.take(rows)
    plain = Likelihood.frozen(model, points, points.covariance)
    staged = minimise(plain, start, _LOOSE, hold_x1=True).parameters
    staged = minimise(plain, staged, _LOOSE).parameters
    # Without the model's errors, one precise point that it cannot match can drag the fit away.
    if abs(staged[0] - start[0]) < MAX_DRIFT * (1 + curve.z_hel):
        start = staged
    fit = _choose_points(model, curve, window, start, rows)

    scan = None if _is_pinned(fit) else fit.scan()
    if scan and (rival := _deeper_minimum(fit, scan)):
        fit = _choose_points(model, curve, window, rival.parameters, rows)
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


def _choose_points(
    model: FluxModel, curve: Photometry, window: Window, parameters: Array, rows: Mask
) -> BestFit:
    """Refit until the window about the fit's own peak holds the points that it fitted.

    There may be no such fit: a point on the edge can pull the peak away while it is in, and let
    it back once it is out. Bisection finds that edge, and `_better_side` chooses.
    `rows` serve if the first window holds too few points or too many.
    """
    fits: dict[bytes, BestFit] = {}
    centre, early, late = parameters[0], -np.inf, np.inf  # the edge lies between the last two
    pulls_later = pulls_earlier = None  # the fits of the windows about `early` and `late`
    for _ in range(MAX_WINDOWS):
        chosen = window.select(curve, centre)
        if MIN_POINTS <= chosen.sum() <= MAX_POINTS:
            rows = chosen
        elif fits:
            break
        if (key := rows.tobytes()) not in fits:
            fits[key] = settle(model, curve.take(rows), parameters)
        fit = fits[key]
        parameters, peak = fit.parameters, fit.parameters[0]
        if (window.select(curve, peak) == rows).all():
            return fit
        if peak > centre:
            early, pulls_later = centre, fit
        else:
            late, pulls_earlier = centre, fit
        centre = peak if early < peak < late else (early + late) / 2
    if pulls_later and pulls_earlier:
        return _better_side([pulls_later, pulls_earlier], centre)
    return replace(fit, converged=False)


def _better_side(sides: list[BestFit], edge: float) -> BestFit:
    """Keep the points on the edge, unless they are outliers that say little of the peak.

    n of them are left out if they add more than n `WORTH` + (Δt0 / σ)² to χ², where they move
    the peak by Δt0 and give it an error σ. A peak over σ from the `edge` has not converged.
    """
    few, many = sorted(sides, key=lambda fit: len(fit.likelihood.points))
    added, error = len(many.likelihood.points) - len(few.likelihood.points), many.errors[0]
    allowed = added * WORTH + ((many.parameters[0] - few.parameters[0]) / error) ** 2
    best = few if many.chi2 - few.chi2 > allowed else many
    return best if abs(best.parameters[0] - edge) < error else replace(best, converged=False)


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
