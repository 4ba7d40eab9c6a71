"""The SALT2 and SALT3 models (Guy et al. 2007, 2010; Kenworthy et al. 2021), integrated once.

At fixed redshift a flux is linear in x0 and x0 x1, a polynomial in c, and piecewise cubic in
phase. So each filter becomes a small table, and no fit ever touches a spectrum. Interpolation is
snfit's: Keys' cubic convolution, linear in the outermost cells, and zero beyond them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array, Indices
from .colour import TERMS, colour_coefficients, colour_terms, colour_terms_and_slopes
from .photometry import ZERO_POINT, Band, Photometry

MAX_WING = 1e-3  # of a filter's response, outside the model's wavelengths

# Row k gives the weights of four neighbouring nodes in the coefficient of u^k, for 0 <= u < 1.
_CUBIC = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
_LINEAR = np.array([[0, 1, 0, 0], [0, -1, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
_POWERS = np.arange(4)
_DIFFERENTIATE = np.diag([1.0, 2.0, 3.0], k=1)


@dataclass(frozen=True)
class Tweaks:
    """What SNANA's INFO file adds to a model. Ranges are of a band's mean wavelength, in Å."""

    rest_range: tuple[float, ...] = (0.0, math.inf)  # where the model is valid
    floor: float = 0.0  # mag, under its error
    observed_error: tuple[float, ...] = (0.0, 0.0, 0.0)  # mag added in quadrature, from, to
    rest_error: tuple[float, ...] = (0.0, 0.0, 0.0)

    def variance(self, model: Array, observed: Array, z: float) -> Array:
        """The relative variance to add to the `model`'s own, in bands at `observed`."""
        pairs = [(self.observed_error, observed), (self.rest_error, observed / (1 + z))]
        added = sum(size**2 * ((low <= wave) & (wave <= high)) for (size, low, high), wave in pairs)
        per_mag = (0.4 * math.log(10)) ** 2
        return np.maximum(per_mag * self.floor**2 - model, per_mag * added)


@dataclass(frozen=True, eq=False)
class Salt:
    """A trained model. Its grids are evenly spaced, in rest-frame days and Å."""

    phase: Array
    wave: Array
    templates: Array  # (wave, phase, 2): M0 and M1
    colour_law: Callable[[Array], Array]
    colour_dispersion: Callable[[float], float]
    variances: tuple[Callable, Callable, Callable]  # V0, V01 and V1 at (phases, one wavelength)
    error_scale: Callable | None  # SALT2's S, whose variances are relative; SALT3's are absolute
    b_band: Band  # defines m_B
    amplitude: float = 1.0  # the unit of x0
    tweaks: Tweaks = Tweaks()

    def covers(self, band: Band, z: float) -> bool:
        """Whether so little of a filter lies outside the model that it can count as dark."""
        low, high = self.tweaks.rest_range
        if not low <= band.mean_wave / (1 + z) <= high:
            return False
        rest = band.wave / (1 + z)
        outside = (rest < self.wave[0]) | (rest > self.wave[-1])
        return bool(band.response[outside].sum() <= MAX_WING * band.response.sum())

    def integrate(self, band: Band, z: float, mwebv: float) -> Array:
        """(cell, power, template, TERMS): the flux in a band, as cubics in phase."""
        rest = band.wave / (1 + z)
        dimmed = band.response * 10 ** (-0.4 * mwebv * band.extinction) * self.amplitude / (1 + z)
        return self._sum(rest, dimmed[:, None] * colour_coefficients(self.colour_law(rest)))

    def average(self, band: Band, z: float) -> Array:
        """(cell, power, template): the means over a band, with neither dust nor colour.

        They scale the model's errors, and sncosmo takes them in steps of 5 Å in the rest frame.
        """
        low, high = band.transmission[0, [0, -1]] / (1 + z)
        steps = math.ceil((high - low) / 5)
        rest = low + (np.arange(steps) + 0.5) * (high - low) / steps
        photons = rest * np.interp(rest * (1 + z), *band.transmission)
        return self._sum(rest, photons[:, None] / photons.sum())[..., 0]

    def _sum(self, rest: Array, weights: Array) -> Array:
        """The templates at wavelengths `rest`, summed with each column of `weights`."""
        cell, offset = _locate(self.wave, rest)
        powers = np.vander(offset, 4, increasing=True)
        nodes = np.clip(cell[:, None] + _POWERS - 2, 0, len(self.wave) - 1)
        first, last = nodes[0, 0], nodes[-1, -1] + 1
        count = len(self.phase)
        neighbours = np.clip(np.arange(count + 1)[:, None] + _POWERS - 2, 0, count - 1)

        def in_phase(cubic: bool) -> Array:
            shares = np.einsum("np,npk->nk", powers, _kernels(len(self.wave), cubic)[cell])
            on_nodes = _four_per_row(shares, nodes - first, last - first).T @ weights
            by_phase = self.templates[first:last].reshape(last - first, -1).T @ on_nodes
            return by_phase.reshape(count, -1)[neighbours]

        table = in_phase(cubic=True)
        table[[1, -2]] = in_phase(cubic=False)[[1, -2]]  # the outermost phases are bilinear
        return (_kernels(count) @ table).reshape(count + 1, 4, 2, -1)

    @cached_property
    def peak_flux(self) -> Array:
        """What `colour.peak_magnitude` needs to turn x0, x1 and c into m_B."""
        cell, offset = _locate(self.phase, np.zeros(1))
        cubic = self.integrate(self.b_band, z=0, mwebv=0)[cell[0]]
        return np.tensordot(offset**_POWERS, cubic, axes=1) * 10 ** (-0.4 * ZERO_POINT)


class FluxModel:
    """A model seen through one supernova's filters. Parameters are (t0, x0, x1, c).

    Its methods take the points to predict: the curve that it was built for, or part of it.
    """

    def __init__(self, salt: Salt, curve: Photometry):
        self.salt = salt
        used = np.unique(curve.band)
        bands, z = [curve.bands[index] for index in used], curve.z_hel
        self._coloured = np.concatenate([salt.integrate(band, z, curve.mwebv) for band in bands])
        self._plain = np.concatenate([salt.average(band, z) for band in bands])
        self._first_row = np.searchsorted(used, np.arange(len(curve.bands))) * (len(salt.phase) + 1)

    def _rows(self, points: Photometry, t0: float | Array) -> tuple[Indices, Array]:
        """Each point's cubic in the tables, and the powers of its place in that cell."""
        cell, offset = _locate(self.salt.phase, (points.time - t0) / (1 + points.z_hel))
        powers = np.ones((*offset.shape, 4))
        powers[..., 1] = offset
        powers[..., 2] = squared = offset * offset
        powers[..., 3] = squared * offset
        return cell + self._first_row[points.band], powers

    def basis(self, points: Photometry, t0: Array) -> Array:
        """(t0, point, template, TERMS): to contract with (x0, x0 x1) and `colour_terms(c)`."""
        rows, powers = self._rows(points, t0[:, None])
        table = self._coloured.reshape(-1, 2 * TERMS)
        picker = _four_per_row(powers, 4 * rows[..., None] + _POWERS, len(table))
        return (picker @ table).reshape(len(t0), len(points), 2, TERMS)

    def flux(self, points: Photometry, parameters: Array) -> Array:
        t0, x0, x1, c = parameters
        return self.basis(points, np.array([t0]))[0] @ colour_terms(c) @ [x0, x0 * x1]

    def jacobian(self, points: Photometry, parameters: Array) -> Array:
        """(point, 4): the flux's derivatives. The flux is x0 times the second column."""
        t0, x0, x1, c = parameters
        rows, powers = self._rows(points, t0)
        cubics = self._coloured[rows].reshape(-1, TERMS) @ colour_terms_and_slopes(c)
        cubics = cubics.reshape(-1, 4, 4)  # last axis: M0, dM0/dc, M1, dM1/dc
        values = (powers[:, None] @ cubics)[:, 0]
        slopes = ((powers @ _DIFFERENTIATE)[:, None] @ cubics)[:, 0]
        jacobian = values @ [[0, 1, 0, 0], [0, 0, 0, x0], [0, x1, x0, 0], [0, 0, 0, x0 * x1]]
        cell_days = (self.salt.phase[1] - self.salt.phase[0]) * (1 + points.z_hel)
        jacobian[:, 0] = -x0 / cell_days * (slopes[:, 0] + x1 * slopes[:, 2])
        return jacobian

    def relative_covariance(self, points: Photometry, t0: float, x1: float) -> Array:
        """Model error, colour dispersion and zero-point error (Dai & Wang 2016, Eqs. 4, 5)."""
        salt, phase = self.salt, points.phase(t0)
        variance, scale, colour, zero_point, observed = np.ones((5, len(points)))
        for index in np.unique(points.band):
            band, mine = points.bands[index], points.band == index
            wave = band.mean_wave / (1 + points.z_hel)
            v0, v01, v1 = (surface(phase[mine], wave)[:, 0] for surface in salt.variances)
            variance[mine] = v0 + 2 * x1 * v01 + x1**2 * v1
            if salt.error_scale:
                scale[mine] = salt.error_scale(phase[mine], wave)[:, 0]
            colour[mine] = salt.colour_dispersion(wave) ** 2
            zero_point[mine], observed[mine] = band.zero_point_error**2, band.mean_wave

        rows, powers = self._rows(points, t0)
        mean, variation = (powers[:, None] @ self._plain[rows])[:, 0].T
        total = mean + x1 * variation
        if salt.error_scale:
            scale *= mean
        variance[variance < 0] = 1e-4  # snfit's rules, here and for a negative flux
        diagonal = np.divide(
            variance * scale**2, total**2, out=np.full(len(points), 1e4), where=total > 0
        )
        diagonal += salt.tweaks.variance(diagonal + colour, observed, points.z_hel)
        return np.diag(diagonal) + (points.band[:, None] == points.band) * (colour + zero_point)

    def covariance(self, points: Photometry, parameters: Array) -> Array:
        """The total covariance of the fluxes, measurement noise included."""
        t0, x0, x1, _ = parameters
        flux = x0 * self.jacobian(points, parameters)[:, 1]
        return points.covariance + np.outer(flux, flux) * self.relative_covariance(points, t0, x1)


def _locate(grid: Array, values: Array) -> tuple[Indices, Array]:
    """The cell of each value and its place there. The first and last cells are off the grid."""
    position = (values - grid[0]) / (grid[1] - grid[0]) + 1
    position = np.minimum(np.maximum(position, 0), len(grid))
    cell = position.astype(np.intp)
    return cell, position - cell


@cache
def _kernels(nodes: int, cubic: bool = True) -> Array:
    """(cell, power, neighbour): the interpolation rule of each of `_locate`'s cells."""
    kernels = np.zeros((nodes + 1, 4, 4))
    kernels[[1, -2]] = _LINEAR
    kernels[2:-2] = _CUBIC if cubic else _LINEAR
    return kernels


def _four_per_row(values: Array, columns: Indices, width: int) -> csr_array:
    starts = np.arange(0, values.size + 1, 4)
    return csr_array((values.ravel(), columns.ravel(), starts), shape=(len(starts) - 1, width))
