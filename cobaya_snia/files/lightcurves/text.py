"""Light curves in text tables (CSV, ECSV, SNANA's and sncosmo's), and tables of facts on them."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ..headers import plain
from ..tables import TextTable, read_table
from .records import COLUMNS, HEADER, Record, header_values
from .snana import as_snana

NAME = {"name": ("name", "snid", "cid", "sn_name", "ztf_name", "object_id", "object")}
_TEXT = ("band", "zpsys")


@dataclass(frozen=True, eq=False)
class TextCurves:
    """A table of one supernova, or of several told apart by a name column."""

    path: Path
    header: dict[str, Any]
    columns: dict[str, Any]
    facts: dict[str, Array]  # columns, such as z, that repeat one value for each supernova
    rows: dict[str, list[int]]  # by name, which is empty if the file gives none
    snana: bool

    @classmethod
    def read(cls, path: Path) -> Self:
        facts = {key: HEADER[key] for key in ("z_hel", "z_cmb", "mwebv", "host_mass")}
        table = read_table(path, COLUMNS | NAME | facts, ["time", "band", "flux", "flux_err"])
        header = dict(table.metadata)
        if header.get("nobs", "").isdigit() and int(header["nobs"]) > len(table):
            raise InputError(f"NOBS is {header['nobs']}, but there are only {len(table)} rows")
        rows = defaultdict(list)
        stated = header.get("snid") or header.get("name", "")
        names = table.text("name") if table.has("name") else [stated] * len(table)
        for row, name in enumerate(names):
            rows[str(name)].append(row)
        # In a table of several supernovae, a bad number must fail only its own.
        columns = {
            key: table.text(key) if key in _TEXT else table.numbers(key, finite=len(rows) == 1)
            for key in filter(table.has, COLUMNS)
        }
        given = {key: _optional_numbers(table, key) for key in filter(table.has, facts)}
        return cls(path, header, columns, given, rows, plain(table.titles["flux"]) == "fluxcal")

    def record(self, name: str) -> Record:
        rows = self.rows[name]
        header = self.header | {key: values[rows[0]] for key, values in self.facts.items()}
        columns = {key: values[rows] for key, values in self.columns.items()}
        return as_snana(self.path, header, columns) if self.snana else Record(header, columns)


def read_metadata(path: Path) -> dict[str, dict[str, float]]:
    """Redshifts, dust, host masses and the like by supernova; an empty cell is unknown."""
    table = read_table(path, {"name": (*NAME["name"], "sn")} | HEADER, ["name"])
    columns = {key: _optional_numbers(table, key) for key in filter(table.has, HEADER)}
    if not columns:
        raise InputError(f"{path} has no column for any of {', '.join(list(HEADER)[:4])}.")
    facts: dict[str, dict[str, float]] = {}
    for row, name in enumerate(table.text("name").tolist()):
        values = header_values({key: column[row] for key, column in columns.items()})
        if facts.setdefault(name, values) != values:
            raise InputError(f"{table.where(row)}: an earlier row gives it other values.")
    return facts


def _optional_numbers(table: TextTable, column: str) -> Array:
    values = table.numbers(column, finite=False)
    blank = np.isin(np.char.lower(table.text(column)), ["", "nan", "n/a"])
    table.check(column, np.isfinite(values) | blank, "is neither a number nor empty")
    return values
