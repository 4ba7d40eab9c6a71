"""The columns that only the population likelihood reads. Each is NaN where it is not known."""

import logging
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.supernovae.sample import Sample
from ...core.supernovae.unity.observations import SELECTION, massive_chance
from ..tables import TextTable
from .columns import NO_VALUE, column
from .hosts import known, nonnegative

log = logging.getLogger(__name__)

_RANGES = {"prob_ia": (0, 1), "mag_limit": (1, 60), "mag_limit_width": (1e-3, 10)}
_K_RANGE = (-8, 8)


def with_extras(sample: Sample, table: TextTable, mass_step: float | None) -> Sample:
    """The sample with its `extras`, and with hosts that allow for the errors of their masses."""
    extras = {name: _read(table, name) for name in filter(table.has, ("prob_ia", *SELECTION))}
    used = [table.titles[name] for name in extras]
    if "prob_ia" not in extras and table.has("contamination"):
        extras["prob_ia"] = 1 - column(table, "contamination")
        used.append(table.titles["contamination"])
    if table.has("stretch") and not table.has("x1"):
        extras["stretch"] = column(table, "stretch")
    hosts = sample.massive_host
    has_errors = table.has("host_mass_err") and not table.has("massive_host")
    if hosts is not None and mass_step is not None and has_errors:
        mass = nonnegative(table, "host_mass")
        chance = massive_chance(mass, nonnegative(table, "host_mass_err"), mass_step)
        hosts = np.where(mass > 0, chance, hosts)
        used.append(table.titles["host_mass_err"])
    if used:
        log.info("%s: the population fit also reads %s.", table.path, ", ".join(used))
    return replace(sample, extras=extras, massive_host=hosts)


def _read(table: TextTable, name: str) -> Array:
    values, (low, high) = known(table, name), _RANGES.get(name, _K_RANGE)
    values[values <= NO_VALUE] = np.nan
    table.check(name, ~((values < low) | (values > high)), f"is not from {low:g} to {high:g}")
    return values
