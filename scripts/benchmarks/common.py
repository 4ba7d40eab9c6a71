"""What the benchmark's sections share: the row that they report, and fair timers."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
from cobaya.model import Model, get_model
from cobaya.run import run

STANDIN = "JLA_standin/standin.dataset"
MPI = ("mpiexec", "-n", 2)


@dataclass(frozen=True)
class Row:
    """One measurement in seconds, beside its peer's from the same run."""

    what: str
    ours: float
    peer: float | None = None
    target: str = ""
    note: str = ""


def packages() -> Path:
    return Path(os.environ["COBAYA_PACKAGES_PATH"])


def six_matrix_jla() -> str:
    """The official JLA where it is installed, or else a stand-in of the same size."""
    official = packages() / "data/sn_data/JLA/jla_va_covmatrix.dat"
    return "JLA/jla.dataset" if official.exists() else STANDIN


def cpu_time(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


class Usage(NamedTuple):
    seconds: float  # of CPU
    megabytes: float
    output: str


def command(program: str, *arguments: object, folder: str | Path | None = None) -> Usage:
    """Run one of this environment's programs, start-up included."""
    line = [Path(sys.executable).with_name(program), *map(str, arguments)]
    with TemporaryFile("w+") as log:
        process = subprocess.Popen(line, cwd=folder, stdout=log, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(f"{program} failed:\n{output[-2000:]}")
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def ours(likelihood: dict[str, Any], dark_energy: str = "wcdm", **blocks: Any) -> dict[str, Any]:
    """Cobaya's input for our likelihoods, named without their package, on `Background`."""
    return {
        "theory": {"cobaya_snia.Background": {"dark_energy": dark_energy}},
        "likelihood": {f"cobaya_snia.{name}": options for name, options in likelihood.items()},
        **blocks,
    }


def running_chain(info: dict[str, Any], samples: int, **options: Any) -> Any:
    """Cobaya's `mcmc` after this many accepted steps, ready to take more."""
    mcmc = {"seed": 1, "max_samples": samples, "Rminus1_stop": 1e-9, **options}
    return run(info | {"sampler": {"mcmc": mcmc}})[1]


def per_step(chain: Any, samples: int) -> float:
    """The time of one `mcmc` step, with its convergence checks and every exact call."""
    chain.max_samples += samples
    return cpu_time(chain.run) / chain.n_steps_raw


def visited(chain: Any, count: int) -> list[Any]:
    """Points of the posterior, so far apart that every parameter differs between them."""
    points = chain.collection[chain.collection.sampled_params].to_numpy()
    return list(np.random.default_rng(1).permutation(points[len(points) // 2 :])[:count])


def per_call(model: Model, points: Sequence[Any], rounds: int = 5) -> float:
    """The median over rounds of the time of one `logposterior`, all parameters moving."""

    def sweep() -> None:
        for point in points:
            model.logposterior(point)

    return float(np.median([cpu_time(sweep) for _ in range(rounds)])) / len(points)


def starting_points(model: Model, count: int) -> list[Any]:
    rng = np.random.default_rng(1)
    return [model.prior.reference(random_state=rng) for _ in range(count)]


def camb_wcdm(likelihood: dict[str, Any]) -> dict[str, Any]:
    """Cobaya's input for flat wCDM on CAMB."""
    return {
        "theory": {"camb": None},
        "likelihood": likelihood,
        "params": {
            "H0": 70,
            "ombh2": 0.0224,
            "omch2": {"prior": [0.001, 0.46], "ref": [0.11, 0.02], "proposal": 0.02},
            "w": {"prior": [-3, 0], "ref": [-0.9, 0.1], "proposal": 0.1},
        },
    }


@cache
def stock_jla_call() -> float:
    """The time of one `logposterior` of Cobaya's `sn.jla` on CAMB, the usual peer."""
    model = get_model(camb_wcdm({"sn.jla": {"dataset_file": six_matrix_jla()}}))
    return per_call(model, starting_points(model, 12))


@cache
def stock_desi_call() -> float:
    """The time of one `logposterior` of Cobaya's Pantheon+ and DESI on CAMB."""
    model = get_model(camb_wcdm(dict.fromkeys(["sn.pantheonplus", "bao.desi_dr2"])))
    return per_call(model, starting_points(model, 30))


@cache
def stock_jla_step() -> float:
    """The time of one `mcmc` step of the same."""
    return per_step(
        running_chain(camb_wcdm({"sn.jla": {"dataset_file": six_matrix_jla()}}), 5), 200
    )
