"""Simulated chains whose posteriors are known exactly."""

import numpy as np
import pytest
from cobaya.input import update_info

from cobaya_snia.files.chains import write_chains


@pytest.fixture
def gaussian_run(tmp_path):
    """Write independent draws from a Gaussian likelihood times each parameter's prior.

    A prior is [low, high], or a dict with the `loc` and `scale` of a Gaussian.
    """

    def write(priors, mean, covariance, name="run", rows=20_000, chains=2, floor=100.0, **info):
        rng = np.random.default_rng(list(name.encode()))
        mean, precision = np.array(mean, float), np.linalg.inv(covariance)
        normal = [prior if isinstance(prior, dict) else None for prior in priors.values()]
        pull = np.array([prior["scale"] ** -2 if prior else 0 for prior in normal])
        centre = np.array([prior["loc"] if prior else 0 for prior in normal])
        spread = np.linalg.inv(precision + np.diag(pull))
        x = rng.multivariate_normal(spread @ (precision @ mean + pull * centre), spread, rows)
        for index, prior in enumerate(priors.values()):
            if isinstance(prior, list):
                x = x[(prior[0] < x[:, index]) & (x[:, index] < prior[1])]
        columns = {
            "weight": np.ones(len(x)),
            **dict(zip(priors, x.T, strict=True)),
            "chi2": floor + np.einsum("ni,ij,nj->n", x - mean, precision, x - mean),
            "minuslogprior": (x - centre) ** 2 @ pull / 2,
        }
        params = {
            key: {"prior": {"dist": "norm", **prior} if isinstance(prior, dict) else prior}
            for key, prior in priors.items()
        }
        info = {"likelihood": {"simulated": {}}, "sampler": {"mcmc": {}}, **info}
        info["params"] = params | info.get("params", {})
        columns |= {f"chi2__{key}": columns["chi2"] for key in info["likelihood"]}
        parts = np.array_split(np.arange(len(x)), chains)
        tables = [{key: column[part] for key, column in columns.items()} for part in parts]
        write_chains(tmp_path / name, tables, info)
        return tmp_path / name

    return write


@pytest.fixture
def model_run(gaussian_run):
    """Independent Gaussian draws, given as name=(mean, std), under our own classes' options."""

    def write(likelihoods, draws, name="run", dark_energy="lcdm", rows=500, **options):
        info = update_info(
            {
                "theory": {"cobaya_snia.Background": {"dark_energy": dark_energy}},
                "likelihood": {f"cobaya_snia.{key}": block for key, block in likelihoods.items()},
            }
        )
        mean, std = np.transpose(list(draws.values()))
        priors = {key: [-100, 100] for key in draws}
        blocks = {key: info[key] for key in ("theory", "likelihood")}
        return gaussian_run(priors, mean, np.diag(std**2), name, rows, **blocks, **options)

    return write
