"""The settings of a light-curve fit, with the model and filters that they name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.errors import InputError, check_choice
from ...core.lightcurves.model import Salt
from ...core.lightcurves.photometry import Photometry
from ...core.lightcurves.posterior import fit_curve
from ...core.lightcurves.results import Fit
from ...core.lightcurves.window import Window
from ...files.lightcurves.calibration import Calibration
from ...files.lightcurves.facts import FACTS, Facts
from ...files.lightcurves.kcor import by_survey
from ...files.lightcurves.places import placed_curve
from ...files.lightcurves.snfit_data import installed_snfit_data
from ...files.lightcurves.sources import find_source

MAX_ESS = 100_000


@dataclass(frozen=True)
class LightCurveFitter:
    """Reads and fits single curves. It pickles in a few bytes, and loads its model once."""

    model: str = "salt2.4"
    filters: Mapping[str, str] = field(default_factory=dict)
    snfit_data: Path | None = field(default_factory=installed_snfit_data)
    dust: str = "ccm89"
    window: Window = field(default_factory=Window)
    ess: int | None = 4000  # None gives best fits only
    seed: int = 0
    kcor_files: Any = ()  # one or more [SURVEY=]FILE, or a mapping, which is what it becomes

    def __post_init__(self) -> None:
        object.__setattr__(self, "kcor_files", by_survey(self.kcor_files))
        if self.ess is not None and not 100 <= self.ess <= MAX_ESS:
            raise InputError(f"ess: {self.ess} is not between 100 and {MAX_ESS}.")
        if self.seed < 0:
            raise InputError(f"seed: {self.seed} is negative.")

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "calibration"}

    @cached_property
    def calibration(self) -> Calibration:
        """The reader of its model and filters."""
        return Calibration(str(self.model), self.snfit_data, self.dust, self.kcor_files)

    @property
    def salt(self) -> Salt:
        """The SALT model."""
        return self.calibration.salt

    def read(self, path: Path | str, name: str | None = None, **known: float) -> Photometry:
        """A file's only or named supernova. `known` overrides z_hel, z_cmb, mwebv or host_mass."""
        for key in known:
            check_choice("read", key, FACTS)
        source = find_source(Path(path), name)
        return placed_curve(source, self.calibration, self.filters, Facts(known))

    def fit(self, curve: Photometry) -> Fit:
        """The best fit, the posterior's summary and the flags. A hopeless curve is flagged."""
        return fit_curve(self.salt, curve, self.window, self.ess, self.seed)[0]
