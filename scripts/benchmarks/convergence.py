"""Whole runs of `cobaya-run`, from a cold start to R - 1 < 0.01 or 10,000 effective samples."""

import os
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from cobaya.yaml import yaml_dump, yaml_load_file

from .common import Row, Usage, command, ours, six_matrix_jla, stock_jla_step

SOURCE = Path(__file__).resolve().parents[2]


def converge(info: dict[str, Any], seed: int) -> tuple[Usage, int]:
    """The run's cost with an empty cache, and the steps that it took."""
    ((sampler, options),) = info["sampler"].items()
    with TemporaryDirectory() as folder, TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        if "cobaya_snia.Supernovae" in info["likelihood"]:
            command("cobaya-snia", "simulate", "--size", 5000, folder=folder)
        Path(folder, "scripts").symlink_to(SOURCE / "scripts")
        seeded = {"sampler": {sampler: (options or {}) | {"seed": seed}}, "output": "run"}
        Path(folder, "input_run.yaml").write_text(yaml_dump(info | seeded))
        usage = command("cobaya-run", "input_run.yaml", folder=folder)
        chain = Path(folder, "run.1.txt")
        return usage, int(np.loadtxt(chain, usecols=0).sum()) if sampler == "mcmc" else 0


def measure() -> Iterator[Row]:
    jla = {"dataset_file": six_matrix_jla()}
    runs = [converge(ours({"JLA": jla}, sampler={"mcmc": None}), seed) for seed in range(1, 9)]
    steps = mean(steps for _, steps in runs)
    yield Row(
        "wCDM on JLA with default settings, mean of 8 seeds",
        mean(usage.seconds for usage, _ in runs),
        steps * stock_jla_step(),
        "200",
        f"the peer is estimated as the same {steps:,.0f} steps of sn.jla; "
        f"{max(usage.megabytes for usage, _ in runs):.0f} MB",
    )
    for file in sorted(SOURCE.glob("yaml/*.yaml")):
        info = yaml_load_file(str(file))
        if "cobaya_snia.JLA" in info["likelihood"]:
            info["likelihood"]["cobaya_snia.JLA"] = jla | (
                info["likelihood"]["cobaya_snia.JLA"] or {}
            )
        usage, steps = converge(info, 1)
        taken = f"{steps:,} steps; " if steps else ""
        yield Row(f"yaml/{file.name}", usage.seconds, note=f"{taken}{usage.megabytes:.0f} MB")
