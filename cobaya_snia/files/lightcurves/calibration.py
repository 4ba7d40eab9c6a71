"""Filters and magnitude systems: snfit's own, those of SNANA's kcor files, and sncosmo's."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError, check_choice, import_extra
from ...core.lightcurves.model import Salt
from ...core.lightcurves.photometry import ZERO_POINT, Band
from .kcor import read_kcor
from .salt import load_salt
from .snfit_data import SnfitData, is_snfit

DUST_LAWS = {"ccm89": "ccm89", "f99": "fitzpatrick99"}
R_V = 3.1
HC = 1.9864458571489284e-08  # erg Å
AB_FLUX = 3631e-23 * 2.99792458e18  # f_λ λ², in erg Å / s / cm²
# snfit's m_B puts BD+17 4708 (CALSPEC stisnic_002) at B = 9.907. This is that B less the AB one.
B_MINUS_AB = 0.136463
# snfit's two models of MegaCam: JLA's, and the earlier one of SNLS3.
MEGACAM = ("MEGACAMPSF", "MEGACAM")
_SAME_CURVE = 1e-3  # the share of a filter's area that may differ, as from a shift of about 1 Å

Standard = Callable[[Any, Array], Array]  # f_λ of magnitude 0 in a bandpass, at wavelengths in Å


class Calibration:
    """Turns names into the model and bands of a fit, reading each file once.

    A name whose instrument is in capitals, such as `SDSS::g`, is snfit's and is never taken from
    sncosmo, whose CSP and HST filters would move x1 or c by up to 2σ. Any other is sncosmo's, or a
    file of wavelengths in Å and transmissions. `snfit_data` is searched for `fitmodel.card`.
    `kcor_files` has each survey's kcor file, or under an empty name, that of all of them.
    """

    def __init__(
        self,
        model: str = "salt2.4",
        snfit_data: Path | None = None,
        dust: str = "ccm89",
        kcor_files: Mapping[str, str] | None = None,
    ):
        check_choice("dust", dust, DUST_LAWS)
        self.sncosmo = import_extra("sncosmo", "lightcurves")
        self._dust = getattr(import_extra("extinction", "lightcurves"), DUST_LAWS[dust])
        self._model = model
        self.kcor_files = kcor_files or {}
        self.kcors = {path: read_kcor(path) for path in self.kcor_files.values()}
        self.snfit_data, self.snfit = snfit_data, SnfitData(snfit_data)
        self._filter = cache(self._read_filter)
        self._local = cache(self._find_local)
        self._band = lru_cache(maxsize=128)(self._read_band)

    @cached_property
    def salt(self) -> Salt:
        """snfit's SALT2.4 and B band are the same files as sncosmo's, so either serves."""
        name = "STANDARD::B" if self.snfit.entries else "standard::b"
        b_band = self._tabulate(name, self._bandpass(name, None), _ab(B_MINUS_AB))
        installed = self.snfit.entries.get("SALT2")
        local = self._model.lower() == "salt2.4" and installed and installed.name == "salt2-4"
        return load_salt(str(installed) if local else self._model, b_band)

    def band(
        self, name: str, system: str, radius: float | None = None, magnitude: float = 0.0
    ) -> Band:
        """A filter in a system. MegaCam's depend on the `radius`, in cm, in the focal plane.

        `magnitude` is what the photometry gives to the system's source of magnitude 0. The system
        of a kcor file's band is that file, which gives the star and its magnitude.
        """
        return self._band(name, system, radius, magnitude)

    def may_vary(self, name: str, system: str) -> bool:
        """Whether a kcor file's band depends on the place, or may if snfit's data are missing."""
        if system not in self.kcors or not self.kcors[system][name].names_megacam:
            return False
        return not self.snfit.entries or bool(self._local(name, system))

    def spelling(self, name: str) -> str:
        """A filter's one name, which is empty if there is no such filter. Nothing is loaded."""
        if is_snfit(name) or _is_file(name):
            return name
        registry, key = self.sncosmo.bandpasses._BANDPASSES, (name.lower(), None)
        registered = key in registry._loaders or key in registry._instances
        return name.lower() if registered or _is_megacam(name) else ""

    def _read_band(self, name: str, system: str, radius: float | None, magnitude: float) -> Band:
        if system not in self.kcors:
            bandpass = self._bandpass(name, radius)
            return self._tabulate(name, bandpass, self._zero_source(name, system), magnitude)
        kcor = self.kcors[system][name]
        if radius is not None and (local := self._local(name, system)):
            bandpass = self._bandpass(local, radius)
        else:
            bandpass = self.sncosmo.Bandpass(*kcor.transmission)
        return self._tabulate(name, bandpass, _star(kcor.star, 0.0), kcor.magnitude)

    def _find_local(self, name: str, path: str) -> str:
        """JLA's name for a kcor file's band, if that is MegaCam's at the centre, unchanged."""
        kcor = self.kcors[path][name]
        wave, stored = kcor.transmission[:, kcor.transmission[1] > 0]
        for instrument in MEGACAM if kcor.names_megacam else ():
            with suppress(InputError):  # snfit has no such filter
                centre = _transmission(self._bandpass(f"{instrument}::{name[-1]}", 0), wave)
                misfit = np.abs(centre * stored.sum() - stored * centre.sum()).sum()
                if misfit < _SAME_CURVE * stored.sum() * centre.sum():
                    return f"{MEGACAM[0]}::{name[-1]}"
        return ""

    def _tabulate(self, name: str, bandpass: Any, source: Standard, magnitude: float = 0.0) -> Band:
        """On the grids that sncosmo integrates over: 5 Å for models, and 1 Å for standards."""
        low, high = bandpass.minwave(), bandpass.maxwave()
        fine, fine_step = self.sncosmo.utils.integration_grid(low, high, 1.0)
        wave, step = self.sncosmo.utils.integration_grid(low, high, 5.0)
        with_ends = np.concatenate([[low], fine, [high]])
        curve = np.array([with_ends, _transmission(bandpass, with_ends)])
        transmission = curve[1, 1:-1]
        counts = source(bandpass, fine) * fine * fine_step / HC
        unit = transmission @ counts * 10 ** (0.4 * (magnitude - ZERO_POINT))
        # Moving a filter by δ gives ∫ T(λ - δ) N(λ) dλ, whose derivative is ∫ T dN/dλ dλ.
        star_slope = transmission[1:-1] @ (counts[2:] - counts[:-2]) / (transmission @ counts)
        return Band(
            name=name,
            wave=wave,
            response=_transmission(bandpass, wave) * wave * step / HC / unit,
            extinction=self._dust(wave, R_V, R_V),
            transmission=curve,
            mean_wave=float(fine @ transmission / transmission.sum()),
            snfit=is_snfit(name),
            standard_slope=float(star_slope / (2 * fine_step)),
        )

    def _zero_source(self, name: str, system: str) -> Standard:
        """The source of magnitude 0 in one of snfit's systems, or sncosmo's."""
        if is_snfit(name) and system in self.snfit.entries:
            return _star(*self.snfit.standard(system, name))

        def from_sncosmo(bandpass: Any, wave: Array) -> Array:
            try:  # its cache would keep every MegaCam filter that it ever saw
                found = self.sncosmo.get_magsystem(system)
                flux = found._refspectrum_bandflux(bandpass)
            except Exception as error:  # sncosmo raises plain Exceptions
                raise InputError(f"no magnitude system {system!r} for {name}: {error}") from error
            star = getattr(found, "_refspectrum", None)  # the others are taken as flat, like AB
            shape = np.interp(wave, star.wave, star.flux) if star else wave**-2.0
            photons = _transmission(bandpass, wave) * wave * (wave[1] - wave[0]) / HC
            return shape * flux / (shape @ photons)

        return from_sncosmo

    def _bandpass(self, name: str, radius: float | None) -> Any:
        found = self._filter(name)
        if not hasattr(found, "at"):
            return found
        if radius is None or not found.minpos() <= radius < found.maxpos():
            raise InputError(
                f"{name} needs X_FOCAL_PLANE and Y_FOCAL_PLANE, within the camera, in the file or "
                "in --metadata"
            )
        return found.at(radius)

    def _read_filter(self, name: str) -> Any:
        if is_snfit(name):
            return self.snfit.bandpass(name)
        try:
            if _is_file(name):
                wave, transmission = np.loadtxt(name, usecols=(0, 1), unpack=True)
                return self.sncosmo.Bandpass(wave, transmission)
            if _is_megacam(name):
                return self.sncosmo.bandpasses._BANDPASS_INTERPOLATORS.retrieve(name)
            return self.sncosmo.get_bandpass(name)
        except Exception as error:
            raise InputError(f"cannot load the filter {name!r}: {error}") from error


def _star(spectrum: Array, magnitude: float) -> Standard:
    return lambda _, wave: np.interp(wave, *spectrum) * 10 ** (0.4 * magnitude)


def _ab(offset: float) -> Standard:
    """3631 Jy, made brighter by `offset` magnitudes."""
    return lambda _, wave: AB_FLUX / wave**2 * 10 ** (0.4 * offset)


def _is_megacam(name: str) -> bool:
    return name.lower().startswith("megacampsf::")


def _is_file(name: str) -> bool:
    return bool(Path(name).suffix) and Path(name).is_file()


def _transmission(bandpass: Any, wave: Array) -> Array:
    """What calling the bandpass gives, many times faster than its splines do."""
    if not hasattr(bandpass, "transmissions"):
        return np.interp(wave, bandpass.wave, bandpass.trans)
    parts = (np.interp(wave, part.x, part.y) for part in bandpass.transmissions)
    return math.prod(parts, start=bandpass.prefactor)
