"""Cobaya runs as the analyses need them: a batch of chains that resumes, and a user's model."""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from typing import Any

from cobaya.input import load_input_dict
from cobaya.log import LoggedError
from cobaya.model import Model, get_model
from cobaya.output import FileLock
from cobaya.run import run
from cobaya.yaml import InputSyntaxError, yaml_load_file

from ..components.posterior import posterior_of
from ..components.supernovae.likelihood import SupernovaLikelihood
from ..core.errors import InputError
from ..core.inference.posterior import Posterior
from ..files.chains import Info
from ..files.resume import claim
from .parallel import is_main_rank, on_main_rank, run_batch

RunInput = str | Path | Mapping[str, Any]
_MODEL_BLOCKS = ("theory", "likelihood", "params", "prior", "auto_params", "packages_path")


def run_chains(
    inputs: Mapping[str, Info],
    folder: str | Path,
    *,
    workers: int | None = None,
    force: bool = False,
) -> dict[str, Path]:
    """Run each Cobaya input on one worker, as FOLDER/NAME, and return these roots by name.

    A run that has written its evidence is finished, and any other is resumed. A folder of other
    inputs is refused before anything runs. `force` starts them all afresh, unless one is running.
    """
    roots = {name: Path(folder, name) for name in inputs}

    def unfinished() -> list[tuple[Path, Info]]:
        for root in roots.values() if force and Path(folder).is_dir() else ():
            with quiet_cobaya(str(root)):
                FileLock(f"{root}.input.yaml").clear_lock()
        claim(Path(folder, "settings.json"), inputs, [f"{escape(n)}.*" for n in inputs], force)
        return [(root, inputs[n]) for n, root in roots.items() if not Path(f"{root}.logZ").exists()]

    run_batch(_run_chain, on_main_rank(unfinished), workers=workers, description="Chains")
    return roots


def _run_chain(task: tuple[Path, Any]) -> None:
    root, info = task
    with quiet_cobaya(str(root)):
        run(info, output=str(root), resume=True, force=False)


def read_input(run_input: RunInput) -> Info:
    """The contents of a Cobaya yaml file, or a copy of a mapping."""
    if isinstance(run_input, Mapping):
        return dict(load_input_dict(dict(run_input)))
    if not Path(run_input).is_file():
        raise InputError(f"{run_input} is not a file. Give the yaml file of a Cobaya run.")
    try:
        info = yaml_load_file(str(run_input))
    except (InputSyntaxError, UnicodeError) as error:
        raise InputError(f"{run_input} is not valid yaml: {error}") from error
    if not isinstance(info, dict) or not info.get("likelihood"):
        raise InputError(f"{run_input} has no likelihood block, so it is not a Cobaya run.")
    return info


def load_posterior(info: RunInput) -> Posterior:
    """The posterior of a Cobaya yaml file or mapping, for emcee, nautilus or your own code.

    It has the sampled parameters' `names` and (d, 2) `bounds`. `log_prob(points)` takes an (n, d)
    array to Cobaya's `logpost` of each row.
    """
    return posterior_of(_model(info, "The run"))


def _model(run_input: RunInput, name: str) -> Model:
    info = read_input(run_input)
    blocks: Any = {key: info[key] for key in _MODEL_BLOCKS if info.get(key)}
    with quiet_cobaya(name if isinstance(run_input, Mapping) else str(run_input), is_main_rank()):
        return get_model(blocks)


def load_model(run_input: RunInput, name: str = "The run") -> tuple[Model, SupernovaLikelihood]:
    """The model of a run, and its one supernova likelihood. `name` is a mapping's, in errors."""
    name = name if isinstance(run_input, Mapping) else str(run_input)
    model = _model(run_input, name)
    found = [like for like in model.likelihood.values() if isinstance(like, SupernovaLikelihood)]
    if len(found) != 1:
        raise InputError(
            f"{name} needs exactly one supernova likelihood of cobaya_snia, such as "
            f"cobaya_snia.JLA. Its likelihoods are: {', '.join(model.likelihood)}."
        )
    return model, found[0]


@contextmanager
def quiet_cobaya(name: str, warnings: bool = False) -> Iterator[None]:
    """Silence Cobaya, undo what it does to logging, and raise its errors as `InputError`s."""
    root = logging.root
    level, hook, handlers = root.level, sys.excepthook, root.handlers[:]
    root.handlers[:] = [logging.StreamHandler(sys.stdout)]  # Cobaya adopts it, filter and all
    root.handlers[0].addFilter(lambda record: warnings and record.levelno == logging.WARNING)
    try:
        yield
    except LoggedError as error:
        raise InputError(f"{name}: {error}") from error
    finally:
        root.setLevel(level)
        sys.excepthook, root.handlers[:] = hook, handlers
