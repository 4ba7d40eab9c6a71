"""The figures of docs/surveys.md: our fits of Pantheon+'s photometry against the release's own.

python scripts/check_surveys.py DATA, with DATA as for survey_to_cosmology.py.
"""

import argparse
import logging
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from cobaya.run import run
from survey_to_cosmology import (
    LEFT_OUT,
    MODEL,
    SURVEYS,
    chosen_curves,
    find,
    published,
    write_metadata,
)

from cobaya_snia import LightCurveFitter, fit_lightcurves
from cobaya_snia.core.lightcurves.photometry import Photometry
from cobaya_snia.core.lightcurves.results import Fit

OTHERS = {
    "ASASSN": (18, "ASASSN", "kcor_ASASSN_v6_1.fits"),
    **{
        name: (number, "PS1_HST_COMBINED_TEXT_DS17", "kcor_PS1_HST_COMBINED_ADAMRECAL.fits")
        for name, number in [("HST", 100), ("SNAP", 101), ("CANDELS", 106)]
    },
}
# Other ways to fit a survey: its name, and what replaces the script's options.
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "SNLS, the curves' dust": ("SNLS", {"metadata": None, "dust": "ccm89"}),
    "SNLS, central filters": ("SNLS", {"filters": dict.fromkeys("griz", "kcor")}),
    "CSP, with u": ("CSP", {"filters": {}}),
}


def against_release(data: Path, folder: Path) -> None:
    """Each survey as the script fits it, and then the variants."""
    print("Survey: fitted of published; median ± robust scatter of ours less theirs")
    surveys = SURVEYS | OTHERS
    for name, (own, changes) in ({name: (name, {}) for name in surveys} | VARIANTS).items():
        files, rows = chosen_curves(data, surveys[own])
        write_metadata(rows, metadata := folder / "metadata.csv")
        options: dict[str, Any] = {
            "model": str(find(data, MODEL)),
            "calibration": find(data, surveys[own][2]),
            "dust": "f99",
            "metadata": metadata,
            "filters": LEFT_OUT if own == "CSP" else {},
            **changes,
        }
        fit_lightcurves(files, folder / name, posterior=False, workers=1, **options)
        ours = pd.read_csv(
            folder / name / "fits.FITRES", sep=r"\s+", comment="#", dtype={"CID": str}
        )
        shifts = (ours.set_index("CID")[["mB", "x1", "c"]] - rows[["mB", "x1", "c"]]).dropna()
        scatter = 1.4826 * (shifts - shifts.median()).abs().median()
        cells = [f"{key} {shifts[key].median():.4f} ± {scatter[key]:.4f}" for key in shifts]
        cells.append(f"mBERR over theirs {(ours.set_index('CID').mBERR / rows.mBERR).median():.3f}")
        print(f"{name}: {len(ours)} of {len(rows)};", ", ".join(cells))


def joined(folder: Path) -> None:
    """Ωm of the release's rows under z = 0.1, with a survey's published rows, and with our fits."""
    table = published().query("zHD > 0.01")
    table.query("zHD < 0.1").to_csv(near := folder / "near.csv", index=False)
    for name in ("PS1MD", "DES", "SNLS", *(name for name in VARIANTS if "SNLS" in name)):
        number = SURVEYS[name.partition(",")[0]][0]
        table.query(f"IDSURVEY == {number}").to_csv(far := folder / "far.csv", index=False)
        for statistic, other in product(("chi2", "population"), (far, folder / name)):
            options = {"table": [str(near), str(other)], "statistic": statistic}
            info: Any = {
                "theory": {"cobaya_snia.Background": None},
                "likelihood": {"cobaya_snia.Supernovae": options},
                "sampler": {"cobaya_snia.Sampler": {"seed": 1}},
                "debug": logging.ERROR,
            }
            sample = run(info)[1].products()["sample"].to_getdist()
            mean, error = sample.mean("omegam"), sample.std("omegam")
            whose = "published" if other == far else "ours"
            print(f"{name}, {statistic}, {whose}: Ωm = {mean:.4f} ± {error:.4f}")


def responses(data: Path, every: int, step: float) -> None:
    """Responses against refits: one by one, and as whole modes."""
    found = defaultdict(list)  # by band: (response, refit) of each curve
    for survey in SURVEYS.values():
        kcor = find(data, survey[2])
        fitter = LightCurveFitter(str(find(data, MODEL)), dust="f99", ess=None, kcor_files=kcor)
        for path in chosen_curves(data, survey)[0][::every]:
            fit = fitter.fit(curve := fitter.read(path))
            errors = np.sqrt(fit.hessian_covariance.diagonal())
            for label, response in zip(fit.bands, fit.responses, strict=False):
                refit = moved(fitter, curve, label, step)
                pair = (np.array([step * response, refit.best_fit - fit.best_fit]) / errors)[:, 2:]
                found[label].append(pair)
                if miss(*pair) > 0.02 or refit.points != fit.points:
                    print(
                        f"{fit.name} {label}, {fit.points}{refit.points - fit.points:+} points: "
                        f"{miss(*pair):.1%}, or {np.linalg.norm(pair[0] - pair[1]):.4f}σ"
                    )
    misses = [miss(*pair) for band in found.values() for pair in band]
    print(
        f"Of {len(misses)} zero points moved by {step}, the median miss is "
        f"{np.median(misses):.2%}, and {np.sum(np.less(misses, 0.02))} are within 2%"
    )
    for label, band in found.items():
        print(f"The mode of {label}, over {len(band)} curves: {miss(*np.swapaxes(band, 0, 1)):.2%}")


def moved(fitter: LightCurveFitter, curve: Photometry, label: str, step: float) -> Fit:
    """The fit with `step` mag added to one band's photometry."""
    labels = np.array([band.label for band in curve.bands])[curve.band]
    scale = 10 ** (-0.4 * step * (labels == label))
    return fitter.fit(replace(curve, flux=curve.flux * scale, noise=curve.noise * scale**2))


def miss(response: np.ndarray, refit: np.ndarray) -> float:
    """|response - refit| / |refit|, for changes of (x1, c, m_B) in units of their errors."""
    return float(np.linalg.norm(response - refit) / np.linalg.norm(refit))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--every", type=int, default=1, help="of the curves, for the refits")
    parser.add_argument("--step", type=float, default=0.01, help="of the zero points, in mag")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        against_release(arguments.data, Path(scratch))
        joined(Path(scratch))
    responses(arguments.data, arguments.every, arguments.step)
