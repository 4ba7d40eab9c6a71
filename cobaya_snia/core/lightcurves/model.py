"""The SALT2 and SALT3 models (Guy et al. 2007, 2010; Kenworthy et al. 2021), integrated once.

    F = x0 ∫ [M0(p, λ) + x1 M1(p, λ)] 10^(-0.4 c CL(λ)) 10^(-0.4 A(λo)) R(λo) dλo / (1 + z),

at the phase p = (t - t0) / (1 + z) and λ = λo / (1 + z), for the Milky Way's extinction A and a
band's response R. At fixed redshift it is linear in x0 and x0 x1, a polynomial in c, and piecewise
cubic in phase. So each filter becomes a small table, and no fit ever touches a spectrum.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array, Indices
from .colour import TERMS, colour_coefficients, colour_terms, colour_terms_and_slopes
from .grids import POWERS, kernels, locate, neighbours, spread
from .photometry import ZERO_POINT, Band, Photometry

MAX_WING = 1e-3  # of a filter's response, outside the model's wavelengths
PER_MAG = 0.4 * math.log(10)  # d ln(flux) for each magnitude

# (point,) values, from the points' phases, the bands' wavelengths, and each point's band
ErrorMap = Callable[[Array, Array, Indices], Array]

_DIFFERENTIATE = np.diag([1.0, 2.0, 3.0], k=-1)


@dataclass(frozen=True)
class Tweaks:
    """What SNANA's INFO file adds to a model. Ranges are of a band's mean wavelength, in Å."""

    rest_range: tuple[float, ...] = (0.0, math.inf)  # where the model is valid
    floor: float = 0.0  # mag, under its error
    observed_error: tuple[float, ...] = (0.0, 0.0, 0.0)  # mag added in quadrature, from, to
    rest_error: tuple[float, ...] = (0.0, 0.0, 0.0)
    snana: bool = False  # it has such a file, and takes SNANA's rule for errors near zero flux
    linear_errors: bool = False  # its error maps are bilinear. snfit's cubics can dip below zero

    def variance(self, observed: Array, z: float) -> Array:
        """The relative variance to add to the model's own, in bands at `observed`."""
        pairs = [(self.observed_error, observed), (self.rest_error, observed / (1 + z))]
        added = sum(size**2 * ((low <= wave) & (wave <= high)) for (size, low, high), wave in pairs)
        return PER_MAG**2 * np.asarray(added)


@dataclass(frozen=True, eq=False)
class Salt:
    """A trained model. Its grids are evenly spaced, in rest-frame days and Å."""

    phase: Array
    wave: Array
    templates: Array  # (wave, phase, 2): M0 and M1
    colour_law: Callable[[Array], Array]
    colour_dispersion: Callable[[Array], Array]
    variances: tuple[ErrorMap, ErrorMap, ErrorMap]  # V0, V01 and V1
    error_scale: ErrorMap | None  # SALT2's S, whose variances are relative; SALT3's are absolute
    b_band: Band  # defines m_B
    amplitude: float = 1.0  # the unit of x0
    tweaks: Tweaks = Tweaks()

    def covers(self, band: Band, z: float) -> bool:
        """Whether so little of a filter lies outside the model that it can count as dark."""
        low, high = self.tweaks.rest_range
        if not low <= band.mean_wave / (1 + z) <= high:
            return False
        rest = band.wave / (1 + z)
        if rest[0] >= self.wave[0] and rest[-1] <= self.wave[-1]:
            return True
        outside = (rest < self.wave[0]) | (rest > self.wave[-1])
        return bool(band.response[outside].sum() <= MAX_WING * band.response.sum())

    @cached_property
    def colours(self) -> Array:
        """(order, wave, TERMS): Taylor series in λ of 10^(-0.4 c CL), for `colour_terms`."""
        step = self.wave[1] - self.wave[0]
        places = (self.wave + side * step / 2 for side in (-1, 0, 1))
        below, at, above = (colour_coefficients(self.colour_law(wave)) for wave in places)
        return np.array([at, above - below, 2 * (above + below - 2 * at)])

    def weights(self, bands: Sequence[Band], z: float, mwebv: float) -> Array:
        """`spread`'s weights on the model's wavelengths: of each band's flux, then of its mean.

        The means, with neither dust nor colour, scale the model's errors. sncosmo takes them in
        steps of 5 Å in the rest frame.
        """
        scale = self.amplitude / (1 + z)
        places = [band.wave / (1 + z) for band in bands]
        weights = [scale * b.response * np.exp(-PER_MAG * mwebv * b.extinction) for b in bands]
        for band in bands:
            low, high = band.transmission[0, 0] / (1 + z), band.transmission[0, -1] / (1 + z)
            steps = math.ceil((high - low) / 5)
            places.append(rest := low + np.arange(0.5, steps) * ((high - low) / steps))
            photons = rest * np.interp(rest * (1 + z), *band.transmission)
            weights.append(photons / photons.sum())
        return spread(self.wave, places, weights)

    def tabulate(self, weights: Array, colours: Array | None = None) -> Array:
        """(band and cell, power, template, column): weighted sums of spectra, as cubics in phase.

        There is a column for each of `colours`, or without them, just one.
        """
        count, templates = len(self.phase), self.templates.reshape(len(self.wave), -1)
        bands, columns = len(weights), 1 if colours is None else colours.shape[-1]
        sums, outermost = np.empty((bands, 2 * count, columns)), np.empty((bands, 16, columns))
        for band, passes in enumerate(weights[:, 0, :, 0] != 0):
            part = slice(passes.argmax(), len(passes) - passes[::-1].argmax())
            own = weights[band, :, part]
            own = (
                own[..., :1]
                if colours is None
                else np.einsum("rno,onk->rnk", own, colours[:, part])
            )
            sums[band], outermost[band] = templates[part].T @ own[0], self._ends[part].T @ own[1]
        table = sums.reshape(bands, count, -1).take(neighbours(count), axis=1)
        table[:, [1, -2]] = outermost.reshape(bands, 2, 4, -1)  # these cells are bilinear
        return (kernels(count) @ table).reshape(-1, 4, 2, columns)

    @cached_property
    def _ends(self) -> Array:
        return self.templates[:, neighbours(len(self.phase))[[1, -2]]].reshape(len(self.wave), -1)

    @cached_property
    def peak_flux(self) -> Array:
        """(2, TERMS): what `colour.peak_magnitude` needs to turn x0, x1 and c into m_B."""
        cell, offset = locate(self.phase, np.zeros(1))
        cubic = self.tabulate(self.weights([self.b_band], z=0, mwebv=0), self.colours)[cell[0]]
        return np.tensordot(offset**POWERS, cubic, axes=1) * 10 ** (-0.4 * ZERO_POINT)


class FluxModel:
    """A model seen through one supernova's filters. Parameters are (t0, x0, x1, c).

    Its methods take the points to predict: the curve that it was built for, or part of it.
    """

    def __init__(self, salt: Salt, curve: Photometry):
        self.salt = salt
        self._last: tuple[Any, ...] = ()
        used = np.unique(curve.band)
        self._bands = bands = [curve.bands[index] for index in used]
        self._place = np.searchsorted(used, np.arange(len(curve.bands)))
        self._first_row = self._place * (len(salt.phase) + 1)
        weights = salt.weights(bands, curve.z_hel, curve.mwebv)
        self._weights = weights[: len(bands), 0, :, 0]
        self._coloured = salt.tabulate(weights[: len(bands)], salt.colours)
        self._mean_weights = weights[len(bands) :]
        observed = np.array([band.mean_wave for band in bands])
        self._rest = observed / (1 + curve.z_hel)
        colour = salt.colour_dispersion(self._rest) ** 2
        self._shared = np.diag(colour + [band.zero_point_error**2 for band in bands])
        if curve.mwebv_err:
            dust = [np.interp(band.mean_wave, band.wave, band.extinction) for band in bands]
            self._shared += (PER_MAG * curve.mwebv_err) ** 2 * np.outer(dust, dust)
        least = (PER_MAG * salt.tweaks.floor) ** 2 - colour
        self._errors = np.array([least, salt.tweaks.variance(observed, curve.z_hel)])

    @cached_property
    def _plain(self) -> Array:
        """The templates' means in each band, without colour. SNANA's SALT2 has no use for them."""
        return self.salt.tabulate(self._mean_weights)[..., 0]

    def _rows(self, points: Photometry, t0: float | Array) -> tuple[Indices, Array]:
        """Each point's cubic in the tables, and its place in that cell. Several t0 are a column."""
        cell, offset = locate(self.salt.phase, (points.time - t0) / (1 + points.z_hel))
        return cell + self._first_row[points.band], offset

    def basis(self, points: Photometry, t0: Array) -> Array:
        """(point, t0, template, TERMS): to contract with (x0, x0 x1) and `colour_terms(c)`."""
        rows, offset = (each.T for each in self._rows(points, t0[:, None]))
        table, columns = self._coloured.reshape(-1, 2 * TERMS), 4 * rows[..., None] + POWERS
        powers = np.stack([np.ones_like(offset), offset, offset**2, offset**2 * offset], axis=-1)
        entries = powers.ravel(), columns.ravel(), np.arange(0, powers.size + 1, 4)
        picker = csr_array(entries, shape=(rows.size, len(table)))
        return (picker @ table).reshape(len(points), len(t0), 2, TERMS)

    def average_flux(self, points: Photometry, t0: Array, c: Array) -> Array:
        """(t0, point, c): the flux at x0 = 1 and x1 = 0, to the nearest half cell in phase."""
        rows, _ = self._rows(points, t0[:, None])
        return (0.5**POWERS @ self._coloured[:, :, 0] @ colour_terms(c)).take(rows, axis=0)

    def flux(self, points: Photometry, parameters: Array) -> Array:
        """(point,): the fluxes, on `ZERO_POINT`."""
        return parameters[1] * self.jacobian(points, parameters)[:, 1]

    def jacobian(self, points: Photometry, parameters: Array) -> Array:
        """(point, 4): the flux's derivatives, which must not be changed: the last are kept."""
        t0, x0, x1, c = at = np.asarray(parameters).tolist()
        if self._last[:2] == (points, at):
            return self._last[2]
        rows, u = self._rows(points, t0)
        cubics = self._coloured.take(rows, axis=0).reshape(-1, TERMS) @ colour_terms_and_slopes(c)
        rate = -x0 / ((self.salt.phase[1] - self.salt.phase[0]) * (1 + points.z_hel))
        # From M0, dM0/dc, M1 and dM1/dc to the four columns, of which the first needs a slope.
        mix = [[rate, 1, 0, 0], [0, 0, 0, x0], [rate * x1, x1, x0, 0], [0, 0, 0, x0 * x1]]
        cubics = (cubics.reshape(-1, 4) @ np.array(mix)).reshape(-1, 4, 4)
        cubics[:, :, 0] = cubics[:, :, 0] @ _DIFFERENTIATE
        self._last = points, at, _cubic(cubics, u)
        return self._last[2]

    def log_slopes(self, points: Photometry, parameters: Array) -> tuple[Array, Array]:
        """(point,) twice: d ln(flux) per Å that its filter moves to the red, and per unit E(B-V).

        The filter's standard star keeps its magnitude.
        """
        salt, (t0, _, x1, c) = self.salt, parameters
        passes = np.flatnonzero(self._weights.any(axis=0))
        part = slice(max(passes[0] - 2, 0), passes[-1] + 3)
        weights, wave = self._weights[:, part], salt.wave[part] * (1 + points.z_hel)
        dust = -PER_MAG * np.array([np.interp(wave, b.wave, b.extinction) for b in self._bands])
        # The weights are T(λ - δ) λ exp(E(B-V) dust), of which only the first factor moves.
        shifted = weights * (1 / wave - np.array([[b.standard_slope] for b in self._bands]))
        changes = weights[:, 1:-1] * points.mwebv * (dust[:, 2:] - dust[:, :-2])
        shifted[:, 1:-1] += (changes - weights[:, 2:] + weights[:, :-2]) / (wave[2] - wave[0])
        colour = salt.colours[0, part] @ colour_terms_and_slopes(c)[:, 0]
        rows = np.concatenate([weights, shifted, weights * dust]) * colour
        sums = rows @ salt.templates[part].reshape(len(wave), -1)
        curves = (sums.reshape(-1, 2) @ [1, x1]).reshape(3, len(weights), -1)
        cell, offset = locate(salt.phase, points.phase(t0))
        ends = curves[:, self._place[points.band, None], neighbours(len(salt.phase))[cell, 1:3]]
        flux, *slopes = ends[..., 0] * (1 - offset) + ends[..., 1] * offset
        by_shift, by_ebv = np.divide(slopes, flux, out=np.zeros((2, len(flux))), where=flux > 0)
        return by_shift, by_ebv

    def relative_variance(self, points: Photometry, cases: Array) -> Array:
        """(case, point): the model's own relative error, squared, for (case, 4) parameters.

        It is (V0 + 2 x1 V01 + x1² V1) [S m0 / (m0 + x1 m1)]², where the V and S are at a band's
        mean wavelength, and m0 and m1 are the templates' means in it. SALT3 has 1 for S m0.

        snfit takes the means without colour, and gives a negative flux an error of 100 times
        itself, so the flux's error jumps as it passes zero. SNANA's SALT2 means have the flux's
        own colour, and its sign does not matter, so there the error is smooth.
        """
        salt, place = self.salt, self._place[points.band]
        t0, _, x1, c = cases.T[..., None]
        phase = (points.time - t0) / (1 + points.z_hel)
        surfaces = [*salt.variances, *filter(None, [salt.error_scale])]
        where = phase.ravel(), self._rest, np.tile(place, len(cases))
        values = [each(*where).reshape(phase.shape) for each in surfaces]
        variance = values[0] + x1 * (2 * values[1] + x1 * values[2])

        rows, u = self._rows(points, t0)
        if salt.tweaks.snana and salt.error_scale:
            coloured = self._coloured.take(rows, axis=0).reshape(len(cases), -1, TERMS)
            cubics = coloured @ colour_terms(c).swapaxes(0, 1)
            means = _cubic(cubics.reshape(*rows.shape, 4, 2), u)
        else:
            means = _cubic(self._plain.take(rows, axis=0), u)
        total = means[..., 0] + x1 * means[..., 1]
        total = np.abs(total) if salt.tweaks.snana else total
        scale = values[3] * means[..., 0] if salt.error_scale else 1
        variance[variance < 0] = 1e-4  # snfit's rule
        own = np.divide(variance * scale**2, total**2, out=np.full(u.shape, 1e4), where=total > 0)
        least, added = self._errors[:, place]
        return np.maximum(own + added, least)

    def shared_covariance(self, points: Photometry) -> Array:
        """(point, point): the relative errors that points share.

        Colour dispersion and a zero point's error move one band. An error in E(B-V) moves each
        band by its extinction, as under SNANA's default, OPT_COVAR_MWXTERR = 1.
        """
        place = self._place[points.band]
        return self._shared.take(place, axis=0).take(place, axis=1)

    def relative_covariance(self, points: Photometry, parameters: Array) -> Array:
        """(point, point): R, of the own and shared errors (Dai & Wang 2016, Eqs. 4, 5)."""
        own = self.relative_variance(points, np.atleast_2d(parameters))[0]
        return self.shared_covariance(points) + np.diag(own)

    def covariance(self, points: Photometry, parameters: Array) -> Array:
        """(point, point): C_ij = N_ij + f_i f_j R_ij, for the noise N and the model's fluxes f."""
        flux = self.flux(points, parameters)
        relative = self.relative_covariance(points, parameters)
        return points.covariance + flux[:, None] * flux * relative


def _cubic(coefficients: Array, u: Array) -> Array:
    """(..., column) from (..., power, column) at the places u."""
    return (u[..., None, None] ** POWERS @ coefficients)[..., 0, :]
