"""Which of a curve's bands and points a fit uses."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..arrays import Array, Mask
from ..errors import InputError
from .minimum import BestFit, settle
from .model import FluxModel, Salt
from .photometry import Photometry
from .shape import fit_shape

MIN_POINTS = 4
MAX_POINTS = 2000
MAX_OFFSET = 1.0  # rest-frame days, of a fit's peak from the one that placed its window
END_MARGIN = MAX_OFFSET + 1  # leaves the posterior a day before a point leaves the model
WORTH = 3.0  # χ² that a point on the window's edge may add
MAX_WINDOWS = 14  # enough to halve a week down to minutes
# JLA's fits keep or drop SDSS's u, i and z as if their means were 2.5 to 3 Å redder than ours.
SNFIT_MEAN_SHIFT = 2.75


@dataclass(frozen=True)
class Window:
    """The rest-frame phases, in days, and mean wavelengths of filters, in Å, that a fit uses.

    The phases count from the window's centre, which can be `MAX_OFFSET` from the fitted peak.
    """

    phases: tuple[float, float] = (-15.0, 45.0)
    wavelengths: tuple[float, float] = (3000.0, 7000.0)

    def __post_init__(self) -> None:
        for option, pair in vars(self).items():
            if np.shape(pair) != (2,) or not pair[0] < pair[1]:
                raise InputError(f"{option}: {pair} is not a lower and an upper limit.")

    def usable_bands(self, salt: Salt, curve: Photometry) -> Mask:
        """(band,): which of the curve's bands lie in the window, and within the model."""
        low, high = np.multiply(self.wavelengths, 1 + curve.z_hel)
        means = np.array([band.mean_wave + SNFIT_MEAN_SHIFT * band.snfit for band in curve.bands])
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


def can_fit(rows: Mask) -> bool:
    """Whether these points are neither too few nor too many."""
    return bool(MIN_POINTS <= rows.sum() <= MAX_POINTS)


def peak_by_shape(model: FluxModel, curve: Photometry, window: Window, guess: float) -> float:
    """The t0 nearest to `guess` that the shape gives, so that a recalibrated fit keeps its points.

    It sees the whole rise, or else a late guess could lose the points that would correct it.
    """
    wide = replace(window, phases=(min(window.phases[0], model.salt.phase[0]), window.phases[1]))
    t0, x1 = guess, 0.0
    for _ in range(2):  # the second choice of points hardly depends on the guess
        t0, x1 = fit_shape(model, curve.take(wide.select(curve, t0)), t0, x1)
    return t0


def fit_about(
    model: FluxModel, curve: Photometry, window: Window, parameters: Array, centre: float
) -> BestFit | None:
    """The fit of the window about `centre`, unless it peaks elsewhere, as a sparse curve may."""
    rows = window.select(curve, centre)
    if not can_fit(rows):
        return None
    fit = settle(model, curve.take(rows), parameters)
    return fit if abs(fit.parameters[0] - centre) < MAX_OFFSET * (1 + curve.z_hel) else None


def follow_peak(
    model: FluxModel, curve: Photometry, window: Window, parameters: Array, rows: Mask
) -> BestFit:
    """Refit until the window about the fit's own peak holds the points that it fitted, as snfit.

    There may be no such fit: a point on the edge can pull the peak away while it is in, and let
    it back once it is out. Bisection finds that edge, and `_better_side` chooses.
    `rows` serve if the first window holds too few points or too many.
    """
    fits: dict[bytes, BestFit] = {}
    centre, early, late = parameters[0], -np.inf, np.inf  # the edge lies between the last two
    pulls_later = pulls_earlier = None  # the fits of the windows about `early` and `late`
    for _ in range(MAX_WINDOWS):
        chosen = window.select(curve, centre)
        if can_fit(chosen):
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
