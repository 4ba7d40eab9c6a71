"""SALT models, from sncosmo's registry or from a folder."""

import gzip
import re
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array, Indices
from ...core.errors import InputError, import_extra
from ...core.lightcurves.model import ErrorMap, Salt, Tweaks
from ...core.lightcurves.photometry import Band
from ..tables import read_text

# sncosmo's own `salt2` is a later training, and a name here must not change its meaning.
MODELS = {"salt2.4": ("salt2", "2.4"), "salt3": ("salt3", "2.0")}

_SHARED = {
    "m0file": "template_0",
    "m1file": "template_1",
    "clfile": "color_correction",
    "cdfile": "color_dispersion",
}
_FILES = {
    "salt2": _SHARED
    | {
        "errscalefile": "lc_dispersion_scaling",
        "lcrv00file": "lc_relative_variance_0",
        "lcrv11file": "lc_relative_variance_1",
        "lcrv01file": "lc_relative_covariance_01",
    },
    "salt3": _SHARED
    | {
        "lcrv00file": "lc_variance_0",
        "lcrv11file": "lc_variance_1",
        "lcrv01file": "lc_covariance_01",
    },
}


def load_salt(model: str, b_band: Band) -> Salt:
    """`model` is one of `MODELS`, sncosmo's NAME:VERSION, or a folder of SALT2 or SALT3 files."""
    sncosmo = import_extra("sncosmo", "lightcurves")
    folder, scale, tweaks = Path(model).expanduser(), 1.0, Tweaks()
    try:
        if model.lower() in MODELS or (":" in model and not folder.is_dir()):
            name, version = MODELS.get(model.lower()) or model.split(":", 1)
            source = sncosmo.get_source(name, version=version)
        elif folder.is_dir():
            stamps = [(file, file.stat().st_mtime_ns) for file in sorted(folder.glob("salt*"))]
            source = _read_folder(sncosmo, folder.resolve(), *stamps)
            scale, tweaks = _read_info(folder, source)
        else:
            raise ValueError(f"it is not {', '.join(MODELS)}, sncosmo's NAME:VERSION, or a folder")
        if not isinstance(source, sncosmo.SALT2Source):
            raise ValueError("it is not a SALT model")
    except Exception as error:  # sncosmo raises plain Exceptions
        raise InputError(f"model: cannot load {model}: {error}.") from error

    # sncosmo has no public way to its grids and error surfaces.
    phase, wave, surfaces = source._phase, source._wave, source._model
    if max(np.ptp(np.diff(grid)) / np.ptp(grid) for grid in (phase, wave)) > 1e-9:
        raise InputError(f"model: the phases and wavelengths of {model} are not evenly spaced.")
    templates = [surfaces[key](phase, wave).T for key in ("M0", "M1")]
    errors = {
        key: _error_map(surfaces[key], tweaks.linear_errors)
        for key in surfaces.keys() - {"M0", "M1"}
    }
    return Salt(
        phase=phase,
        wave=wave,
        templates=np.ascontiguousarray(np.stack(templates, axis=-1)),
        colour_law=source.colorlaw,
        colour_dispersion=source._colordisp,
        variances=(errors["LCRV00"], errors["LCRV01"], errors["LCRV11"]),
        error_scale=errors.get("errscale"),
        b_band=b_band,
        amplitude=scale,
        tweaks=tweaks,
    )


def _error_map(surface: Any, linear: bool) -> ErrorMap:
    """sncosmo's bicubic `surface`, or straight lines between its nodes."""
    from scipy.interpolate import RectBivariateSpline  # slow to import

    if linear:
        phase, wave, values = surface.__getnewargs__()  # what it gives to pickle
        return partial(_on_lines, RectBivariateSpline(phase, wave, values, kx=1, ky=1))
    return partial(_on_cubics, surface)


def _on_lines(spline: Any, phase: Array, waves: Array, band: Indices) -> Array:
    return spline.ev(phase, waves[band])


def _on_cubics(surface: Any, phase: Array, waves: Array, band: Indices) -> Array:
    return surface(phase, waves)[np.arange(len(band)), band]


@lru_cache(maxsize=1)
def _read_folder(sncosmo: Any, folder: Path, *_stamps: object) -> Any:
    """SNANA's copies of a model are gzipped, and name SALT3's variances differently."""
    kind = "salt3" if any(folder.glob("salt3_template_0.dat*")) else "salt2"
    with ExitStack() as stack:
        files = {}
        for argument, part in _FILES[kind].items():
            names = [f"{kind}_{part}.dat", f"{kind}_{part.replace('lc_', 'lc_model_')}.dat"]
            found = [path for name in names for path in sorted(folder.glob(f"{name}*"))]
            if not found:
                raise ValueError(f"it has no {names[0]}")
            opener: Any = gzip.open if found[0].suffix == ".gz" else open
            files[argument] = stack.enter_context(opener(found[0], "rt"))
        return (sncosmo.SALT3Source if kind == "salt3" else sncosmo.SALT2Source)(**files)


def _read_info(folder: Path, source: Any) -> tuple[float, Tweaks]:
    """SNANA's INFO file: the unit of x0 under MAG_OFFSET, which leaves m_B alone, and the rest."""
    path = min(folder.glob("SALT[23].INFO*"), default=None)
    lines = dict(re.findall(r"(?m)^\s*(\w+):([^#\n]*)", read_text(path))) if path else {}

    def numbers(key: str, *default: float) -> tuple[float, ...]:
        values = tuple(map(float, lines[key].split())) if key in lines else default
        if default and len(values) != len(default):
            raise ValueError(f"{key} in {path} needs {len(default)} numbers")
        return values

    refused = [key for key in ("MAGSHIFT", "WAVESHIFT", "LAMSHIFT") if key in lines]
    refused += [key for key in ("ERRMAP_INTERP_OPT", "ERRMAP_KCOR_OPT") if numbers(key) == (0,)]
    refused += ["COLOR_OFFSET"] * any(numbers("COLOR_OFFSET"))
    if refused:
        raise ValueError(f"{refused[0]} in {path} changes the fit, and cannot be applied")
    # SNANA takes the colour law from here, and sncosmo from its file.
    if numbers("COLORLAW_VERSION") == (1,) and (law := numbers("COLORCOR_PARAMS")):
        stated = type(source._colorlaw)(law[:2], law[3:])
        if not np.allclose(stated(source._wave), source._colorlaw(source._wave), 1e-3, 1e-3):
            raise ValueError(f"COLORCOR_PARAMS in {path} is not the law in its color_correction")
    low, high = numbers("RESTLAMBDA_RANGE", 0, np.inf)
    return 10 ** (-0.4 * numbers("MAG_OFFSET", 0)[0]), Tweaks(
        rest_range=(max(low, numbers("RESTLAM_FORCEZEROFLUX", 0, 0)[1]), high),
        floor=numbers("MAGERR_FLOOR", 0)[0],
        observed_error=numbers("MAGERR_LAMOBS", 0, 0, 0),
        rest_error=numbers("MAGERR_LAMREST", 0, 0, 0),
        snana=path is not None,
        linear_errors=numbers("ERRMAP_INTERP_OPT") == (1,),
    )
