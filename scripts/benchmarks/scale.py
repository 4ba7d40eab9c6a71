"""Large simulated surveys, against one of JLA's size. Each runs in a process of its own."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cobaya_snia.core.supernovae.sample import MAG, Blocks
from cobaya_snia.core.supernovae.simulation import simulate_survey
from cobaya_snia.files.supernovae.datasets import write_dataset

from .common import Row, command, ours, per_call, running_chain, visited

# The size, the number of shared modes, whether they are written as a matrix, and the targets
SURVEYS = [
    (740, 12, True, ""),
    (7_400, 12, True, "1"),
    (100_000, 0, False, "0.5, under 1 GB"),
    (100_000, 200, False, "0.5, under 3 GB"),
]


def write(folder: str, size: int, modes: int, dense: bool) -> None:
    sample = simulate_survey(size, modes=modes).sample
    if dense:
        shifts = sample.systematics.shifts[MAG]
        sample = replace(sample, systematics=Blocks({(MAG, MAG): shifts @ shifts.T}))
    write_dataset(Path(folder), sample, "survey")


def call(folder: str) -> float:
    info = ours({"Supernovae": {"dataset_file": f"{folder}/survey.dataset"}})
    chain = running_chain(info, 2000)
    return per_call(chain.model, visited(chain, 500))


def measure() -> Iterator[Row]:
    small = None
    for size, modes, dense, target in SURVEYS:
        with TemporaryDirectory() as folder:
            task = ("python", "-m", __name__)
            here = Path(__file__).parents[1]
            command(*task, json.dumps(["write", folder, size, modes, dense]), folder=here)
            usage = command(*task, json.dumps(["call", folder]), folder=here)
        seconds = float(usage.output.split()[-1])
        yield Row(
            f"{size:,} simulated, {'dense' if dense else f'{modes} modes'}: call",
            seconds,
            small,
            target,
            f"a chain of 2000 samples takes {usage.seconds:.1f} s and {usage.megabytes:,.0f} MB",
        )
        small = small or seconds


if __name__ == "__main__":
    name, *arguments = json.loads(sys.argv[1])
    print({"write": write, "call": call}[name](*arguments))
