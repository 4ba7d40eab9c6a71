"""Default priors, starting points and labels of the supernova nuisance parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...core.supernovae.evolution import Evolution
from ...core.supernovae.likelihood import offset_columns
from ...core.supernovae.sample import MAG, STRETCH, Sample
from ..parameters import flat

DERIVED = {"sn_chi2": r"Q_\mathrm{SN}", "sn_logdet": r"\ln\det C"}


@dataclass(frozen=True)
class Nuisance:
    """Which parameters a sample has, and roughly where they lie."""

    alpha: float | None = 0.14  # None for a standardised sample
    offset: float = 24.1
    offset_names: Sequence[str] = ("M1", "M2")
    size: int = 740

    @classmethod
    def of(cls, sample: Sample) -> Self:
        is_stretch = sample.values[:, STRETCH].std() < 0.3  # SALT2's x1 has a spread of 1
        z = sample.z_cmb
        return cls(
            None if sample.standardised else 1.4 if is_stretch else 0.14,
            round(float(np.median(sample.values[:, MAG] - 5 * np.log10(z + z * z / 2))), 2),
            offset_columns(sample)[0],
            len(sample),
        )

    def defaults(self, statistic: str, evolution: Evolution, offsets: str) -> dict[str, Any]:
        params = {}
        precision = min(1.0, (740 / self.size) ** 0.5)
        if self.alpha is not None:
            # The bayesian statistic shrinks both coefficients.
            alpha, beta = (0.9 * self.alpha, 2.65) if statistic == "bayesian" else (self.alpha, 3.1)
            starts = evolution.uniform(alpha, beta).tolist()
            for name, start in zip(evolution.names, starts, strict=True):
                symbol, _, index = name.partition("_")
                scale = self.alpha if symbol == "alpha" else 1.75
                width = 0.045 * scale * precision * {"": 1, "0": 1, "1": 3}.get(index, 2)
                limit = 50 if index == "1" else 15
                subscript = index.replace("bin", r"\mathrm{bin}\,")
                latex = f"\\{symbol}_{{{subscript}}}" if index else f"\\{symbol}"
                params[name] = flat(-limit, limit, round(start, 4), round(width, 6), latex)
        if offsets == "sample":
            for name in self.offset_names:
                limits = round(self.offset - 5), round(self.offset + 5)
                params[name] = flat(*limits, self.offset, 0.01, rf"\mathcal{{M}}_{name[1]}")
        return params | {name: {"derived": True, "latex": tex} for name, tex in DERIVED.items()}
