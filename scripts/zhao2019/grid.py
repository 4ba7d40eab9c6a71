"""The runs of yaml/zhao2019/grid.yaml, each named MODEL_DATASET after its entries there."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cobaya.input import merge_info
from cobaya.yaml import yaml_load_file

GRID = Path(__file__).parents[2] / "yaml" / "zhao2019" / "grid.yaml"
JLA = "cobaya_snia.JLA"
MODELS = {"cpl": "CPL", "jbp": "JBP", "ba": "BA", "wang": "Wang"}
STATISTICS = {"chi2": "χ²", "bayesian": "Bayesian", "hierarchical": "Hierarchical"}
PAPERS_STATISTICS = ("chi2", "bayesian")
BINNINGS = (3, 4, 5)
COMBINED = ("chi2_constant", "bayesian_constant", "bayesian_linear", "hierarchical_linear")


def inputs(dataset: str | None = None, ess: int | None = None) -> dict[str, Any]:
    """Cobaya's input for each run, as `cobaya-grid-create` would write it."""
    grid = yaml_load_file(str(GRID))
    defaults = grid["defaults"]
    if dataset:
        defaults["likelihood"][JLA]["dataset_file"] = dataset
    if ess:
        defaults["sampler"]["cobaya_snia.Sampler"]["ess"] = ess
    return {
        f"{model}_{data}": merge_info(defaults, grid["models"][model], grid["datasets"][data])
        for model, data in _pairs(grid)
    }


def roots_in(folder: Path) -> dict[str, Path]:
    """Where `cobaya-grid-run` leaves each run's chains."""
    return {
        f"{model}_{data}": folder / f"base_{model}" / data / f"base_{model}_{data}"
        for model, data in _pairs(yaml_load_file(str(GRID)))
    }


def title(case: str) -> str:
    """The name in print of a case such as chi2_constant."""
    statistic, evolution = case.split("_")
    return f"{STATISTICS[statistic]}, {evolution}"


def _pairs(grid: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for group in grid["groups"].values():
        yield from ((model, data) for model in group["models"] for data in group["datasets"])
