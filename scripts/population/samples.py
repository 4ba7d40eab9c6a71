"""The example tables as blocks of a run's yaml, and those runs."""

import logging
from pathlib import Path

import numpy as np
from cobaya.model import get_model
from cobaya.run import run
from cobaya.tools import resolve_packages_path

from cobaya_snia.core.supernovae.unity.observations import SELECTION
from cobaya_snia.files.tables import read_table

EXAMPLES = Path(resolve_packages_path()) / "examples"
NO_MORE_SCATTER = {"scatter": {"lensing": 0, "pecz": 0}}
CANDELS = "106"  # the dust mocks have far more of HST's supernovae than the real sample


def union3(limits=True):
    """Union3's 2087 raw fits and 517 modes, with or without UNITY's magnitude limits."""
    files = {"table": "union3_table.txt", "covariance": "union3_modes.npz"}
    unread = {} if limits else {"columns": dict.fromkeys(SELECTION)}
    return {"path": str(EXAMPLES / "union3"), "cuts": "none"} | files | unread | NO_MORE_SCATTER


def snana_mocks(kind):
    """The G10, C11 or dust mocks, which have neither velocities nor lensing."""
    for path in sorted((EXAMPLES / "mocks" / kind).iterdir()):
        options = {"table": str(path)} | NO_MORE_SCATTER
        if kind == "dust":
            surveys = read_table(path, {"IDSURVEY": []}).text("IDSURVEY").tolist()
            options["surveys"] = sorted(set(surveys) - {CANDELS})
        yield options


def dovekie():
    return {"table": str(EXAMPLES / "tables/DES-Dovekie_Metadata.csv"), "statistic": "population"}


def info(options, name="Supernovae"):
    """Flat ΛCDM, with default priors."""
    return {
        "theory": {"cobaya_snia.Background": None},
        "likelihood": {f"cobaya_snia.{name}": options},
        "sampler": {"cobaya_snia.Sampler": {"ess": 20_000, "seed": 1}},
        "debug": logging.ERROR,
    }


def likelihood(options):
    return get_model(info(options)).likelihood["cobaya_snia.Supernovae"]


def posterior(options, name="Supernovae"):
    """The sampled parameters' names, means and covariance."""
    sample = run(info(options, name))[1].products()["sample"]
    return list(sample.sampled_params), sample.mean(), sample.cov()


def omegam(options):
    """The mean and error of Ωm."""
    names, means, covariance = posterior(options)
    return np.array([means, np.sqrt(covariance.diagonal())])[:, names.index("omegam")]
