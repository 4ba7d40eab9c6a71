"""From typing a command to its first sample."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cobaya.yaml import yaml_dump

from cobaya_snia.files.supernovae.releases import RELEASES

from .common import Row, camb_wcdm, command, ours, six_matrix_jla

TRIVIAL = {"likelihood": {"unit": "lambda x: -x * x"}, "params": {"x": {"prior": [-5, 5]}}}


def first_sample(info: dict[str, Any], repeats: int = 3) -> float:
    with TemporaryDirectory() as folder:
        sampler = {"sampler": {"mcmc": {"max_samples": 1, "seed": 1}}}
        Path(folder, "run.yaml").write_text(yaml_dump(info | sampler))
        runs = [command("cobaya-run", "-f", "run.yaml", folder=folder) for _ in range(repeats)]
    return min(run.seconds for run in runs)


def measure() -> Iterator[Row]:
    help_time = min(command("cobaya-snia", "--help").seconds for _ in range(3))
    yield Row("cobaya-snia --help", help_time, target="under 0.5 s")
    jla = {"dataset_file": six_matrix_jla()}
    with TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        yield Row(
            "JLA: first sample, empty cache",
            first_sample(ours({"JLA": jla}), repeats=1),
            first_sample(camb_wcdm({"sn.jla": jla}), repeats=1),
            "at most 3 s longer",
            "the peer is sn.jla on CAMB",
        )
        for name in RELEASES:
            yield Row(
                f"{name}: first sample, second run",
                first_sample(ours({name: jla if name == "JLA" else None})),
                first_sample(TRIVIAL),
                "0.67",
                "the peer is a trivial Cobaya run",
            )
