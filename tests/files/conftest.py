"""A small made-up sample, and a way to put text in a file."""

import numpy as np
import pytest

from cobaya_snia.core.supernovae.sample import Sample


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def sample():
    rng = np.random.default_rng(1)
    z = np.linspace(0.05, 0.9, 6)
    roots = rng.normal(size=(6, 3, 5)) * np.array([0.06, 0.2, 0.02])[:, None]
    return Sample(
        names=np.array(["sn1", "SN 2011fé", "#3", '=a"b,c', "007", "NA"]),
        z_cmb=z,
        z_hel=z + 0.001,
        values=rng.normal([22, 0, 0], [1, 1, 0.1], (6, 3)),
        errors=roots @ roots.transpose(0, 2, 1),
        surveys=np.array(["low z", "low z", "1", "1", "HST", "HST"]),
        massive_host=np.array([0.0, 1, 1, 0, 1, 0]),
        label="made-up sample",
    )
