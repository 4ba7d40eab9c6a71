"""`statistic: population` from a cold cache, against calls of Cobaya's `sn.jla` on CAMB."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cobaya.model import get_model
from cobaya.yaml import yaml_dump_file
from population.samples import union3

from cobaya_snia.core.supernovae.flux_limited import simulate_searches
from cobaya_snia.core.supernovae.sample import Sample
from cobaya_snia.files.samples import write_table

from .common import Row, command, cpu_time, ours, per_call, running_chain, stock_jla_call, visited

SIZES = (1000, 100_000)


def mock(folder: str, size: int) -> dict[str, str]:
    """The options that read a simulated flux-limited survey."""
    data, path = simulate_searches(size).observations, Path(folder, f"mock{size}.txt")
    columns = data.z_cmb, data.z_hel, data.values, data.errors, data.surveys, data.massive
    write_table(path, Sample(np.arange(size).astype(str), *columns), total_errors=False)
    return {"table": str(path)}


def measure() -> Iterator[Row]:
    call, info = stock_jla_call(), ours({"Supernovae": union3()}, "lcdm")
    with TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        yaml_dump_file(f"{folder}/run.yaml", info | {"sampler": {"cobaya_snia.Sampler": None}})
        for cache, target in ("cold", "1, under 1.5 GB"), ("warm", ""):
            usage = command("cobaya-run", "run.yaml", "-f", "-o", "run", folder=folder)
            what = f"cobaya-run on Union3's raw fits and 517 modes, {cache} cache"
            yield Row(
                what, usage.seconds, 1000 * call, target, f"1000 calls; {usage.megabytes:.0f} MB"
            )

        chains = [running_chain(each, 1000) for each in (info, ours({"Union3": None}, "lcdm"))]
        raw, release = (per_call(chain.model, visited(chain, 300)) for chain in chains)
        yield Row("The same: call", raw, release, "1", "the peer is our `Union3`, of 22 distances")

        peer, note = 100 * call, "100 calls"
        for size in SIZES:
            given = ours({"Supernovae": mock(folder, size)})
            seconds = cpu_time(lambda given=given: get_model(given))
            yield Row(f"Reading and fitting {size:,} simulated", seconds, peer, "1", note)
            peer, note = seconds * SIZES[1] / size, "the peer is the row above, times 100"
