"""Dark-energy equations of state.

A model is any class with a method `w(self, z, ...)`, whose other arguments are its parameters.
Its density, X(z) = exp[3 ∫ (1 + w) dln(1+z)], is then integrated numerically. The built-in
models also give that integral in closed form, which is what makes them fast: ln X is the first
of their `log_density_terms`, plus each parameter times its own term.
"""

import inspect
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError


class LCDM:
    """A cosmological constant."""

    def w(self, z: Array) -> Array:
        return 0 * z - 1

    def log_density_terms(self, z: Array) -> list[Array]:
        return [0 * z]


class WCDM:
    """A constant equation of state."""

    def w(self, z: Array, w: float) -> Array:
        return 0 * z + w

    def log_density_terms(self, z: Array) -> list[Array]:
        return [3 * np.log1p(z)] * 2


class CPL:
    """Chevallier & Polarski (2001) and Linder (2003)."""

    def w(self, z: Array, w: float, wa: float) -> Array:
        return w + wa * z / (1 + z)

    def log_density_terms(self, z: Array) -> list[Array]:
        constant = 3 * np.log1p(z)
        return [constant, constant, constant - 3 * z / (1 + z)]


class JBP:
    """Jassal, Bagla & Padmanabhan (2005)."""

    def w(self, z: Array, w: float, wa: float) -> Array:
        return w + wa * z / (1 + z) ** 2

    def log_density_terms(self, z: Array) -> list[Array]:
        constant = 3 * np.log1p(z)
        return [constant, constant, 1.5 * (z / (1 + z)) ** 2]


class BA:
    """Barboza & Alcaniz (2008)."""

    def w(self, z: Array, w: float, wa: float) -> Array:
        return w + wa * z * (1 + z) / (1 + z**2)

    def log_density_terms(self, z: Array) -> list[Array]:
        constant = 3 * np.log1p(z)
        return [constant, constant, 1.5 * np.log1p(z**2)]


class Wang:
    """Wang (2008): `wa` is w at z = 0.5, so a cosmological constant is (-1, -1)."""

    def w(self, z: Array, w: float, wa: float) -> Array:
        return (w * (1 - 2 * z) + 3 * wa * z) / (1 + z)

    def log_density_terms(self, z: Array) -> list[Array]:
        _, constant, slope = CPL().log_density_terms(z)
        return [constant, constant - 3 * slope, 3 * slope]


MODELS: dict[str, type] = {
    "lcdm": LCDM,
    "wcdm": WCDM,
    "cpl": CPL,
    "jbp": JBP,
    "ba": BA,
    "wang": Wang,
}


def dark_energy_model(name: str | type) -> type:
    """The class of a built-in model, or of a user's, given itself or as `module.Class`."""
    if isinstance(name, type):
        model = name
    elif isinstance(name, str) and name in MODELS:
        model = MODELS[name]
    elif isinstance(name, str) and "." in name.strip("."):
        module, _, attribute = name.rpartition(".")
        try:
            model = getattr(import_module(module), attribute)
        except (ImportError, AttributeError) as error:
            raise InputError(f"dark_energy: cannot import {name!r}: {error}.") from error
    else:
        raise InputError(
            f"dark_energy: {name!r} is not one of {', '.join(MODELS)}, "
            "nor the dotted path of a class."
        )
    if not isinstance(model, type) or not callable(getattr(model, "w", None)):
        raise InputError(f"dark_energy: {name!r} must be a class with a method w(self, z, ...).")
    return model


def model_parameters(model: type) -> dict[str, float | None]:
    """The arguments of a model's w(z) after z, with their default values, or None."""
    _, *arguments = inspect.signature(model().w).parameters.values()
    if any(each.kind is not each.POSITIONAL_OR_KEYWORD for each in arguments):
        raise InputError(
            f"dark_energy: name each parameter of {model.__name__}.w, as in w(self, z, w, wa)."
        )
    return {each.name: None if each.default is each.empty else each.default for each in arguments}


def equation_of_state(model: Any, z: Array, values: Any, batch: tuple[int, ...] = ()) -> Array:
    """w of a model instance, as (redshifts, *batch).

    It need not be written for arrays, and it gets copies of them, which it may change in place.
    """
    if batch:
        first = equation_of_state(model, z, [value[0] for value in values])
        with suppress(Exception):  # whatever it is, the points will meet it one at a time
            found = model.w(*map(np.copy, (z[:, None], *values)))
            w = np.broadcast_to(found, (len(z), *batch)).astype(float)
            if np.isfinite(w).all() and np.allclose(w[:, 0], first, rtol=1e-12, atol=1e-12):
                return w
        points = np.reshape(values, (-1, *batch)).T
        return np.column_stack([equation_of_state(model, z, point) for point in points])
    try:
        w = model.w(z.copy(), *values)
    except (TypeError, ValueError):  # `if z < 1` and `math.exp(z)` refuse arrays
        w = np.vectorize(model.w, otypes=[float])(z, *values)
    if not np.isfinite(w).all():
        raise InputError(
            f"dark_energy: {type(model).__name__}.w is not finite everywhere up to "
            f"z = {z.max():.4g}, with parameters {list(map(float, values))}."
        )
    return w + 0 * z
