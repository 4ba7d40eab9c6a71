"""One supernova's light curve as a Cobaya likelihood."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from cobaya.likelihood import Likelihood
from cobaya.tools import resolve_packages_path

from ..core.errors import InputError
from ..core.lightcurves.best_fit import find_best_fit
from ..core.lightcurves.colour import COLOUR_RANGE, peak_magnitude
from ..core.lightcurves.minimum import BestFit
from ..core.lightcurves.results import LABELS, PARAMETERS
from ..core.lightcurves.window import Window
from ..files.download import Download
from ..files.lightcurves.bands import check_used
from ..files.lightcurves.calibration import Calibration
from ..files.lightcurves.facts import Facts
from ..files.lightcurves.kcor import by_survey, check_served
from ..files.lightcurves.places import placed_curve
from ..files.lightcurves.snfit_data import INSTALL, JLA_CURVES, SNFIT_FOLDER, installed_snfit_data
from ..files.lightcurves.sources import find_source
from ..files.supernovae.releases import JLA_SITE
from .installable import Installable
from .mistakes import mistake, reported

_CURVES = Download(f"{JLA_SITE}/jla_light_curves.tgz", JLA_CURVES, ("lc-*.list",))
_CALIBRATION = Download(f"{JLA_SITE}/salt2-4_data.tgz", SNFIT_FOLDER, ("fitmodel.card",))
_X0_REACH = 100  # its prior's upper limit, in units of the best fit


class LightCurve(Installable, Likelihood):
    """The SALT χ² of one light curve, with the covariance frozen at its best fit."""

    _sources = (_CURVES, _CALIBRATION)

    supernova: str | None
    file: str | None
    model: str
    filters: dict[str, str] | None
    calibration: str | None
    snfit_data: str | None
    dust: str
    phases: list[float]
    wavelengths: list[float]
    z_hel: float | None
    mwebv: float | None

    @classmethod
    def get_modified_defaults(cls, defaults: Any, input_options: Any = None) -> Any:
        """Priors, starting points and proposals around the best fit.

        A failure waits for `initialize` to report it, since `cobaya-install` comes here too.
        """
        with suppress(InputError):
            fit = _best_fit(defaults | dict(input_options or {}), resolve_packages_path())
            lower, upper = fit.likelihood.limits(fit.parameters[0])
            upper[1] = _X0_REACH * max(fit.parameters[1], fit.errors[1])
            columns = zip(PARAMETERS, lower, upper, fit.parameters, fit.errors, strict=False)
            for name, *numbers in columns:
                low, high, best, error = (float(f"{number:.10g}") for number in numbers)
                defaults["params"][name] = {
                    "prior": {"min": low, "max": high},
                    "ref": {"dist": "norm", "loc": best, "scale": error},
                    "proposal": error / 2,
                    "latex": LABELS[name],
                }
        return defaults

    def initialize(self) -> None:
        """Read and fit the curve, and freeze its points and covariance there."""
        with reported(self.log):
            fit = _best_fit(vars(self), self.packages_path or resolve_packages_path())
        self._likelihood = fit.likelihood
        self.log.info(
            "Froze the covariance of %d points at t0 = %.3f, x0 = %.4g, x1 = %.3f, c = %.4f.%s",
            len(fit.likelihood.points),
            *fit.parameters,
            f" Dropped {', '.join(fit.dropped_bands)}." if fit.dropped_bands else "",
        )

    def initialize_with_params(self) -> None:
        """Refuse a run that lacks any of t0, x0, x1 and c."""
        if missing := [name for name in PARAMETERS[:4] if name not in self.input_params]:
            raise mistake(
                self.log,
                f"Give {', '.join(missing)} under params. Their defaults come from the data, "
                "and so need the packages path in COBAYA_PACKAGES_PATH or Cobaya's settings.",
            )

    def get_can_support_params(self) -> list[str]:
        """t0 in the curve's days, x0, x1 and c."""
        return list(PARAMETERS[:4])

    def logp(self, _derived: dict[str, float] | None = None, **params: float) -> float:
        """-χ² / 2, with no normalisation. The derived `mb` is snfit's m_B."""
        t0, x0, x1, c = (params[name] for name in PARAMETERS[:4])
        if not COLOUR_RANGE[0] <= c <= COLOUR_RANGE[1]:
            raise mistake(self.log, f"c = {c:g}: keep its prior within {list(COLOUR_RANGE)}.")
        if x0 <= 0:
            return -float("inf")
        if _derived is not None:
            peak_flux = self._likelihood.model.salt.peak_flux
            _derived["mb"] = float(peak_magnitude(peak_flux, x0, x1, c))
        return -0.5 * self._likelihood.chi2((t0, x0, x1, c))


def _best_fit(options: Mapping[str, Any], packages: str | None) -> BestFit:
    name, file = options["supernova"], options["file"]
    if not file:
        if name is None:
            raise InputError("Give a light-curve `file`, or the name of a JLA `supernova`.")
        folder = Path(packages or "<packages>", "data", _CURVES.folder)
        if _CURVES.missing(folder):
            raise InputError(f"{folder} is missing. Run {INSTALL}.")
        file = folder / f"lc-{name}.list"
    snfit_data = installed_snfit_data(options["snfit_data"], packages)
    kcor_files = by_survey(options.get("calibration") or ())
    calibration = Calibration(str(options["model"]), snfit_data, options["dust"], kcor_files)
    known = {key: options[key] for key in ("z_hel", "mwebv") if options[key] is not None}
    source = find_source(Path(file), None if name is None else str(name))
    filters = options["filters"] or {}
    check_used(source.labels(), filters)
    check_served(source.labels(), kcor_files)
    curve = placed_curve(source, calibration, filters, Facts(known))
    window, salt = Window(options["phases"], options["wavelengths"]), calibration.salt
    try:
        return find_best_fit(salt, curve, window)[0]
    except InputError as error:
        raise InputError(f"{file}: {error}.") from error
