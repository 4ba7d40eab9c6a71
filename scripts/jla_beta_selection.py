"""With selection modelled, is JLA's β still low beyond z = 0.7?

    python scripts/jla_beta_selection.py [--dataset JLA/jla.dataset]

It fits α and β below and above that redshift, in flat ΛCDM, and prints a Markdown table. Under
`population` the release's `biascor` is undone, unless `selection` is false.
"""

import argparse

import numpy as np
from population.samples import posterior

FITS = {
    "`chi2`, with `biascor`": {"statistic": "chi2"},
    "`hierarchical`, with `biascor`": {"statistic": "hierarchical"},
    "`population`, with `biascor` and `selection: false`": {
        "statistic": "population",
        "selection": False,
    },
    "`population`, without `biascor`": {"statistic": "population"},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="JLA/jla.dataset")
    parser.add_argument("--edge", type=float, default=0.7)
    given = parser.parse_args()
    common = {"dataset_file": given.dataset, "cuts": "none", "evolution": "binned"}
    print("| Fit | β below | β above | Difference | In σ |\n|---|---|---|---|---|")
    for label, options in FITS.items():
        names, means, covariance = posterior(common | options | {"bins": [0, given.edge, 2]}, "JLA")
        below, above = np.eye(len(names))[[names.index(f"beta_bin{n}") for n in (1, 2)]]
        found = [(u @ means, np.sqrt(u @ covariance @ u)) for u in (below, above, above - below)]
        cells = [f"{mean:.2f} ± {error:.2f}" for mean, error in found]
        print(f"| {label} | {' | '.join(cells)} | {np.divide(*found[-1]):.1f} |", flush=True)


if __name__ == "__main__":
    main()
