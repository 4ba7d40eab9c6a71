"""One `logposterior`, and one `mcmc` step, for each kind of fit."""

from collections.abc import Iterator

from cobaya.model import get_model

from .common import (
    Row,
    ours,
    per_call,
    per_step,
    running_chain,
    six_matrix_jla,
    starting_points,
    stock_desi_call,
    stock_jla_call,
    stock_jla_step,
    visited,
)

BAYESIAN = {"statistic": "bayesian"}
# The options of each fit, and its target per call
FITS = {
    "constant, chi2": ({}, "500"),
    "constant, bayesian": (BAYESIAN, "500"),
    "constant, sampled offsets": ({"offsets": "sample"}, "500"),
    "constant, hierarchical": ({"statistic": "hierarchical"}, "30"),
    "linear": (BAYESIAN | {"evolution": "linear"}, "150"),
    "3 bins": (BAYESIAN | {"evolution": "binned", "bins": 3}, "50"),
    "5 bins": (BAYESIAN | {"evolution": "binned", "bins": 5}, "30"),
}


def supernovae(name: str, dataset: dict[str, str], targets: bool) -> Iterator[Row]:
    for fit, (options, target) in FITS.items():
        chain = running_chain(ours({name: dataset | options}), 3000)
        step = per_step(chain, 4000)
        points = visited(chain, 500)
        exact = get_model(ours({name: dataset | options | {"exact": True}}))
        error = max(2 * abs(chain.model.logpost(x) - exact.logpost(x)) for x in points[:100])
        yield Row(
            f"{name}, {fit}: call",
            per_call(chain.model, points),
            stock_jla_call(),
            target if targets else "",
            f"-2 ln L within {error:.1g} of exact",
        )
        if targets:
            step_target = "300" if fit == "constant, chi2" else ""
            yield Row(f"{name}, {fit}: step", step, stock_jla_step(), step_target)


def measure() -> Iterator[Row]:
    jla = {"dataset_file": six_matrix_jla()}
    exact = get_model(ours({"JLA": jla | {"exact": True}}))
    call = per_call(exact, starting_points(exact, 40))
    yield Row("JLA, exact path: call", call, stock_jla_call(), "8")
    yield from supernovae("JLA", jla, targets=True)
    yield from supernovae("SNLS3", {}, targets=False)

    chain = running_chain(ours(dict.fromkeys(["PantheonPlus", "BAO", "CMB"]), "cpl"), 2000)
    yield Row(
        "Pantheon+, DESI and CMB: call",
        per_call(chain.model, visited(chain, 500)),
        stock_desi_call(),
        "60",
        "the peer is sn.pantheonplus and bao.desi_dr2 on CAMB",
    )
