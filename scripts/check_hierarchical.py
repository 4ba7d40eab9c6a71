"""Measure the bias and coverage of each statistic on mocks of a real sample.

    python scripts/check_hierarchical.py [--mocks 1000] [--dataset JLA/jla.dataset]

The true populations narrow smoothly with redshift, as the sample's do, which is not the form
that `hierarchical` fits. The exit status says whether `hierarchical` met its targets.
"""

import argparse
import sys
from functools import partial

import numpy as np
from cobaya.tools import resolve_packages_path
from scipy.optimize import minimize

from cobaya_snia import JLA, Cosmology, InputError
from cobaya_snia.analyses.parallel import is_main_rank, run_batch
from cobaya_snia.analyses.report import Table
from cobaya_snia.core.supernovae.evolution import Evolution
from cobaya_snia.core.supernovae.likelihood import STATISTICS
from cobaya_snia.core.supernovae.mocks.draw import Mocks
from cobaya_snia.core.supernovae.mocks.fit import Fitter
from cobaya_snia.core.supernovae.mocks.study import Analysis, flat_lcdm
from cobaya_snia.core.supernovae.population import Population
from cobaya_snia.core.supernovae.sample import Sample

OMEGAM, ALPHA = 0.3, 0.14
CASES = [  # the evolution fitted, the true β at z = 0 and its slope, and the truths to check
    ("constant", 3.1, 0, {"alpha": ALPHA, "beta": 3.1, "omegam": OMEGAM}),
    ("linear", 3.1, 0, {"beta_1": 0}),
    ("linear", 3.4, -1, {"beta_1": -1, "omegam": OMEGAM}),
]
LARGEST_BIAS, COVERAGE = 0.2, (0.63, 0.73)


def smooth_population(sample: Sample) -> Population:
    """For each survey, the best mean and logarithmic width that are linear in redshift."""
    means, widths = np.empty((2, len(sample), 2))
    for rows in (sample.surveys == name for name in np.unique(sample.surveys)):
        z = sample.z_cmb[rows]
        design = np.vander((z - z.mean()) / z.std() * (len(z) >= 30), 2)
        for column in (1, 2):
            values, noise = sample.values[rows, column], sample.errors[rows, column, column]
            start = [0, values.mean(), 0, np.log(values.std())]
            best = minimize(_deviance, start, (design, values, noise), "Nelder-Mead").x
            means[rows, column - 1] = design @ best[:2]
            widths[rows, column - 1] = np.exp(design @ best[2:])
    return Population(means, widths)


def _deviance(
    terms: np.ndarray, design: np.ndarray, values: np.ndarray, noise: np.ndarray
) -> float:
    variance = noise + np.exp(2 * design @ terms[2:])
    return np.sum((values - design @ terms[:2]) ** 2 / variance + np.log(variance))


def fit_mock(analysis: Analysis, fitter: Fitter, mocks: Mocks, number: int) -> np.ndarray:
    fit = fitter.fit(analysis.kernel_for(mocks.draw(0, number)))
    return np.array([fit.point, fit.errors])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mocks", type=int, default=1000)
    parser.add_argument("--dataset", default="JLA/jla.dataset", help="JLA's `dataset_file`")
    parser.add_argument("--statistics", nargs="+", default=STATISTICS, choices=STATISTICS)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    sample = JLA.read({"dataset_file": options.dataset, "path": None}, resolve_packages_path())
    population, z = smooth_population(sample), sample.z_cmb
    standardised = Cosmology(omegam=OMEGAM).distance_modulus(z, sample.z_hel) - 19.05

    rows, passed = [], True
    for statistic in options.statistics:
        for kind, beta, slope, truths in CASES:
            weights = np.array([np.ones_like(z), np.full_like(z, ALPHA), -beta - slope * z])
            mocks = Mocks(sample, population, weights, standardised)
            analysis = Analysis(mocks.draw(1, 0), Evolution(kind), statistic)
            fitter = Fitter(flat_lcdm(analysis.kernel))
            work, what = partial(fit_mock, analysis, fitter, mocks), f"{statistic}, {kind}"
            fits = run_batch(work, range(options.mocks), workers=options.workers, description=what)
            for name, truth in truths.items():
                values, errors = np.array(fits)[:, :, fitter.posterior.names.index(name)].T
                bias = (values.mean() - truth) / values.std()
                covered = np.mean(abs(values - truth) < errors)
                found = f"{values.mean():.4f} ± {values.std():.4f}"
                rows.append([what, name, f"{truth:g}", found, f"{bias:+.2f}σ", f"{covered:.1%}"])
                if statistic == "hierarchical":
                    passed &= abs(bias) < LARGEST_BIAS and COVERAGE[0] <= covered <= COVERAGE[1]
    if is_main_rank():
        header = ["Fit", "Parameter", "Truth", "Mean ± scatter", "Bias", "Within 1σ"]
        print(Table(f"{options.mocks} mocks of {sample.label}", header, rows).terminal())
    return not passed


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(f"error: {error}")
