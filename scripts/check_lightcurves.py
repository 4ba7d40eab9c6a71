"""Light-curve comparisons that are too slow for the tests. docs/lightcurves.md quotes them.

    python scripts/check_lightcurves.py [jla] [coverage] [chains] [surveys] [--examples DIR]

COBAYA_PACKAGES_PATH must hold JLA's light curves, snfit_data and jla_release/jla_lcparams.txt.
"""

import argparse
import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from cobaya_snia import LightCurveFitter, fit_lightcurves
from cobaya_snia.analyses.parallel import run_batch
from cobaya_snia.analyses.simulation.lightcurves import simulated_curves
from cobaya_snia.core.lightcurves.marginals import peak
from cobaya_snia.core.lightcurves.results import PARAMETERS, Fit
from cobaya_snia.core.supernovae.simulation import simulate_survey

PACKAGES = Path(os.environ["COBAYA_PACKAGES_PATH"])
CURVES = PACKAGES / "data/jla_light_curves"
TABLE_2 = {  # Dai & Wang (2016)
    *["Lancaster", "Patuxent", "Torngasek", "SDSS11206", "SDSS14318", "SDSS16619"],
    *["SDSS16737", "SDSS16793", "SDSS19067", "SDSS21510", "SDSS21669"],
}


def fit(path: Path, workers: int | None, **options: Any) -> list[Fit]:
    with TemporaryDirectory() as folder:
        return fit_lightcurves(path, folder, samples=False, workers=workers, **options)


def frame(fits: list[Fit]) -> pd.DataFrame:
    values = [[*f.best_fit, *np.sqrt(f.hessian_covariance.diagonal())] for f in fits]
    columns = [*PARAMETERS, *(f"{name}_err" for name in PARAMETERS)]
    return pd.DataFrame(values, [f.name for f in fits], columns)


def jla(arguments: argparse.Namespace) -> None:
    """All 740 best fits against the published table, and the flags against the paper's."""
    fits = fit(CURVES, arguments.workers)
    ours = frame(fits)
    table = pd.read_csv(PACKAGES / "data/jla_release/jla_lcparams.txt", sep=r"\s+", index_col=0)
    mb = ours.mb - table.biascor + 5 * np.log10((1 + table.zcmb) / (1 + table.zhel))
    shifts = pd.DataFrame(
        {
            "x1/σ": (ours.x1 - table.x1) / table.dx1,
            "c/σ": (ours.c - table.color) / table.dcolor,
            "mb": mb - table.mb,
        }
    )
    close = shifts.abs() < [0.1, 0.1, 0.002]
    print(f"Within 0.1σ in x1 and c: {close.iloc[:, :2].all(axis=1).sum()} of {len(fits)}")
    print(f"Within 0.002 in mb: {close.mb.sum()}. Both: {close.all(axis=1).sum()}. The rest:")
    print(shifts[~close.all(axis=1)].round(3))
    ratios = pd.DataFrame({"x1": ours.x1_err / table.dx1, "c": ours.c_err / table.dcolor})
    print("Our errors over the published ones:\n", ratios.quantile([0.05, 0.5, 0.95]).round(3))
    for each in fits:
        if each.suspect or each.name in TABLE_2:
            print(f"{each.name:12}{'Table 2' if each.name in TABLE_2 else '':9}", *each.flags)


def coverage(arguments: argparse.Namespace) -> None:
    """How often the central 68% of each marginal pdf holds the truth, on simulated curves."""
    fitter = LightCurveFitter()
    curves, truths = zip(*simulated_curves(simulate_survey(2000, 1, modes=0), fitter), strict=True)
    fits = run_batch(fitter.fit, curves, workers=arguments.workers, description="Simulated curves")
    pairs = [(each, truth) for each, truth in zip(fits, truths, strict=True) if each.usable]
    error = np.sqrt(0.6827 * 0.3173 / len(pairs))
    print(f"{len(pairs)} usable fits of {len(fits)}; coverage should be 0.683 ± {error:.3f}")
    for index, name in enumerate(PARAMETERS):
        ranks, pulls = [], []
        for each, truth in pairs:
            grid, pdf = each.pdf(name)
            ranks.append(np.interp(truth[index], grid, (pdf.cumsum() - pdf / 2) / pdf.sum()))
            spread = np.sqrt(each.posterior_covariance[index, index])
            pulls.append((each.marginal_mean[index] - truth[index]) / spread)
        covered = np.mean(np.abs(np.array(ranks) - 0.5) < 0.6827 / 2)
        print(f"{name}: coverage {covered:.3f}, pulls {np.mean(pulls):+.3f} ± {np.std(pulls):.3f}")


def chains(_: argparse.Namespace) -> None:
    """Default-length posteriors against long runs of Cobaya's mcmc, and their own noise."""
    from cobaya import run

    fitter = LightCurveFitter()
    for name in ["03D4ag", "SDSS16737"]:
        curve = fitter.read(CURVES / f"lc-{name}.list")
        ours = fitter.fit(curve)
        mcmc = {"seed": 1, "max_samples": 60_000, "Rminus1_stop": 0, "learn_every": 1000}
        info = {"likelihood": {"cobaya_snia.LightCurve": {"supernova": name}}, "debug": 30}
        sample = run(info | {"sampler": {"mcmc": mcmc}})[1].samples(skip_samples=0.2)
        values, weights = sample[list(PARAMETERS)].to_numpy(), sample["weight"].to_numpy()
        spread = np.sqrt(np.cov(values.T, aweights=weights).diagonal())
        shift = (ours.marginal_mean - np.average(values, axis=0, weights=weights)) / spread
        print(f"{name}: means less Cobaya's, in σ: {shift.round(3)}")
        widths = np.sqrt(ours.posterior_covariance.diagonal()) / spread
        print(f"  widths over Cobaya's: {widths.round(3)}")
        repeats = [LightCurveFitter(seed=seed).fit(curve) for seed in range(20)]
        for label, estimates in {
            "means": [each.marginal_mean for each in repeats],
            "pdf peaks": [[peak(*each.pdf(key)) for key in PARAMETERS] for each in repeats],
            "mean-likelihood peaks": [each.mean_likelihood for each in repeats],
        }.items():
            print(
                f"  scatter of {label} over seeds, in σ: {(np.std(estimates, 0) / spread).round(3)}"
            )


def surveys(arguments: argparse.Namespace) -> None:
    """Foundation, DES and ZTF against the fits that DES-SN5YR and ZTF's first release publish."""
    curves = arguments.examples / "light_curves"
    des = pd.read_csv(arguments.examples / "tables/DES-SN5YR_HD+MetaData.csv", index_col="CID")
    des = des.rename(columns={"x1ERR": "x1_err", "cERR": "c_err"})
    ztf_table = curves / "ztf_dr1/salt2_fits.csv"
    ztf = pd.read_csv(ztf_table, index_col="name")
    as_des = partial(fit, model="salt3", dust="f99", wavelengths=(3500, 8000))
    for folder, fitter, table in [
        ("Foundation_DJ17", as_des, des),
        ("DES-SN5YR_Foundation", as_des, des),
        ("DES3YR_DES_COMBINED_TEXT", as_des, des),
        ("ztf_dr1/lightcurves", partial(fit, metadata=ztf_table), ztf),
    ]:
        fits = fitter(curves / folder, arguments.workers)
        ours = frame([each for each in fits if each.usable])
        shared = ours.index.intersection(table.index)
        print(f"{folder}: fitted {len(ours)} of {len(fits)}; {len(shared)} have published values")
        for name in ["x1", "c"]:
            shift = ours[name][shared] - table[name][shared]
            scatter = 1.4826 * (shift - shift.median()).abs().median()
            error = table[f"{name}_err"][shared].median()
            print(
                f"  {name}: shift {shift.median():+.3f} ± {scatter:.3f}; typical error {error:.3f}"
            )


if __name__ == "__main__":
    checks = {check.__name__: check for check in [jla, coverage, chains, surveys]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(checks))
    parser.add_argument("--examples", type=Path, default=PACKAGES / "examples")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    for name in arguments.checks or checks:
        print(f"\n{checks[name].__doc__}")
        checks[name](arguments)
