"""Cobaya runs as the analyses need them: a batch of chains that resumes, and a user's model."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from glob import escape
from pathlib import Path
from typing import Any, cast

import numpy as np
from cobaya.input import load_input_dict
from cobaya.model import Model, get_model
from cobaya.output import FileLock
from cobaya.run import run
from cobaya.sampler import Sampler
from cobaya.yaml import (
    DefaultsLoader,
    InputImportError,
    InputSyntaxError,
    yaml_dump,
    yaml_load_file,
)

from ..components.posterior import OneAtATime, posterior_of
from ..components.standing import refuse_unblinding
from ..components.supernovae.likelihood import SupernovaLikelihood
from ..core.errors import InputError
from ..core.inference.posterior import Posterior
from ..files.cache import sharing
from ..files.chains import Info
from ..files.output import refuse_overwrite, write_text
from ..files.resume import claim
from .attempts import Attempts, quiet_cobaya
from .parallel import is_main_rank, on_main_rank

log = logging.getLogger(__name__)

RunInput = str | Path | Mapping[str, Any]
SAMPLER = "cobaya_snia.Sampler"
RECORD = "settings.json"  # the ending of the file that says what a run of a batch was made from
_MODEL_BLOCKS = ("theory", "likelihood", "params", "prior", "auto_params", "packages_path")
_MERGE = "tag:yaml.org,2002:merge"
_PROBES = 256  # points from the prior at which a run is compared with its record


class ChainsFailed(InputError):
    """Some runs of a batch failed, and the others are finished. `reasons` has why, by name."""

    reasons: dict[str, str]


def run_chains(
    inputs: Mapping[str, Info],
    folder: str | Path,
    *,
    labels: Mapping[str, str] | None = None,
    workers: int | None = None,
    force: bool = False,
    meanwhile: Callable[[], object] = lambda: None,
) -> dict[str, Path]:
    """Run each Cobaya input on one worker, as FOLDER/NAME, and return these roots by name.

    All are checked before any runs, and messages call them by their `labels`. A finished run is
    kept and any other is resumed, unless its settings, data or code have changed: then, or with
    `force`, it starts afresh. Each leaves its input as ROOT.yaml. One that fails stops no other.
    `meanwhile` is as in `run_batch`.
    """
    roots = {name: Path(folder, name) for name in inputs}
    # The first run on each set of data reads it here, and the workers inherit what it read.
    readers: dict[str, str] = {}
    for name, info in inputs.items():
        readers.setdefault(repr(info["likelihood"]), name)
    first = {name: inputs[name] for name in readers.values()}
    rest = {name: info for name, info in inputs.items() if name not in first}
    attempts = Attempts(titles := labels or {name: name for name in inputs})
    with sharing():
        settings = attempts.run(_check, first, "Reading the data", workers=1)
        settings |= attempts.run(_check, rest, "Checking", workers=workers, meanwhile=meanwhile)
        attempts.warn()
        if attempts.errors:
            raise InputError(f"Nothing has been run, because of these.\n{attempts.failures()}")
        on_main_rank(
            lambda: refuse_unblinding(
                {titles[n]: each["input"]["likelihood"] for n, each in settings.items()}
            )
        )
        due = on_main_rank(lambda: _unfinished({roots[n]: settings[n] for n in roots}, force))
        tasks = {name: (root, inputs[name]) for name, root in roots.items() if root in due}
        attempts.run(_run_chain, tasks, "Chains", workers=workers, meanwhile=meanwhile)
        attempts.warn()
    if attempts.errors:
        error = ChainsFailed(f"These runs failed.\n{attempts.failures()}")
        error.reasons = attempts.errors
        raise error
    return roots


def _check(info: Any) -> dict[str, Any]:
    """Build a run without starting it, and return all that its results depend on."""
    filled, sampler = run(info, output=False, test=True)
    return {"input": filled, "values": _values(cast(Sampler, sampler).model)}


def _values(model: Model) -> list[float]:
    """The posterior at fixed points, which shows a change in any file or code that it rests on."""
    rng = np.random.default_rng(0)
    found: list[float] = []
    with suppress(Exception, SystemExit):  # the run will meet it too, while the others go on
        posterior = posterior_of(model).rough
        usual = np.array([model.prior.reference(1000, random_state=rng) for _ in range(3)])
        columns = ["minuslogpost", *model.parameterization.derived_params()]
        found += posterior.evaluate(usual, columns).ravel().tolist()
        if not isinstance(posterior.background, OneAtATime):
            wide = posterior.priors.from_normal(rng.standard_normal((_PROBES, model.prior.d())))
            found += posterior.log_prob(wide).tolist()
    return found


def _unfinished(settings: Mapping[Path, Any], force: bool) -> list[Path]:
    """Clear away each run of other settings, and return those that are left to do."""
    records = {root: Path(f"{root}.{RECORD}") for root in settings}
    work = {root: [f"{escape(root.name)}.*"] for root in settings}
    for root, record in records.items():
        refuse_overwrite(root.parent, work[root], force or record.exists())
        if root.parent.is_dir():
            with quiet_cobaya(str(root)):
                FileLock(f"{root}.input.yaml").clear_lock()  # it refuses one that is running
    due = []
    for root, record in records.items():
        done = Path(f"{root}.done")
        is_damaged = done.exists() and done.read_text() != _sizes(root)
        claim(record, settings[root], work[root], force=True, keep=not (force or is_damaged))
        due += [root] * (not done.exists())
    if len(due) < len(settings):
        log.info("Runs that are finished and unchanged: %d", len(settings) - len(due))
    return due


def _run_chain(task: tuple[Path, Any]) -> None:
    root, info = task
    info = info | {"output": str(root)}
    write_text(Path(f"{root}.yaml"), yaml_dump(info))
    run(info, resume=True, force=False)
    write_text(Path(f"{root}.done"), _sizes(root))


def _sizes(root: Path) -> str:
    """A finished run's chain and evidence, in bytes, to show if they are later lost or cut."""
    paths = (Path(f"{root}.{ending}") for ending in ("1.txt", "logZ"))
    return "".join(f"{path.stat().st_size}\n" for path in paths if path.exists())


def read_yaml(given: RunInput, what: str) -> Any:
    """The contents of the yaml file of `what`, as Cobaya reads it, or a copy of a mapping."""
    if isinstance(given, Mapping):
        return dict(load_input_dict(dict(given)))
    if not Path(given).is_file():
        raise InputError(f"{given} is not a file. Give the yaml file of {what}.")
    # Cobaya's check for repeated keys trips on `<<: *anchor`, which saves a grid much repetition.
    usual = DefaultsLoader.yaml_constructors
    DefaultsLoader.yaml_constructors = usual | {_MERGE: DefaultsLoader.construct_scalar}
    try:
        return yaml_load_file(str(given))
    except (InputSyntaxError, InputImportError, UnicodeError) as error:
        raise InputError(f"{given} is not valid yaml: {error}") from error
    finally:
        DefaultsLoader.yaml_constructors = usual


def read_input(run_input: RunInput) -> Info:
    """The contents of a Cobaya yaml file, or a copy of a mapping."""
    info = read_yaml(run_input, "a Cobaya run")
    if not isinstance(info, dict) or not info.get("likelihood"):
        name = name_of(run_input, "The run")
        raise InputError(f"{name} has no likelihood block, so it is not a Cobaya run.")
    return info


def name_of(given: RunInput, otherwise: str) -> str:
    """What messages call an input: its path, if it is a file."""
    return otherwise if isinstance(given, Mapping) else str(given)


def model_blocks(info: Info) -> Any:
    """The part of a Cobaya input that defines its posterior."""
    return {key: info[key] for key in _MODEL_BLOCKS if info.get(key)}


def sampler_block(given: Info, ess: int | None, seed: int | None) -> Info:
    """A `sampler` block, by default ours with a fixed seed, with these options where given."""
    chosen = {name: value for name, value in [("ess", ess), ("seed", seed)] if value is not None}
    if list(given or [SAMPLER]) != [SAMPLER]:
        if chosen or len(given) > 1 or given.keys() & {"ess", "seed", "minimize", "evaluate"}:
            raise InputError(
                f"sampler: name one that gives a chain, as in `{SAMPLER}: {{ess: 10000}}`. "
                "--ess and --seed are for that one."
            )
        return given
    if not isinstance(options := given.get(SAMPLER) or {}, Mapping):
        raise InputError(f"sampler: {options!r} is not a block of options, as in {{ess: 10000}}.")
    return {SAMPLER: {"seed": 0, **options, **chosen}}


def load_posterior(info: RunInput) -> Posterior:
    """The posterior of a Cobaya yaml file or mapping, for emcee, nautilus or your own code.

    It has the sampled parameters' `names` and (d, 2) `bounds`. `log_prob(points)` takes an (n, d)
    array to Cobaya's `logpost` of each row.
    """
    return posterior_of(build_model(info))


def build_model(run_input: RunInput, name: str = "The run", warnings: bool = True) -> Model:
    """The Cobaya model of a yaml file or mapping. `name` is a mapping's, in errors."""
    blocks = model_blocks(read_input(run_input))
    with quiet_cobaya(name_of(run_input, name), warnings and is_main_rank()):
        return get_model(blocks)


def model_and_supernovae(
    run_input: RunInput, name: str = "The run"
) -> tuple[Model, SupernovaLikelihood]:
    """The model of a run, and its one supernova likelihood. `name` is a mapping's, in errors."""
    name = name_of(run_input, name)
    model = build_model(run_input, name)
    found = [like for like in model.likelihood.values() if isinstance(like, SupernovaLikelihood)]
    if len(found) != 1:
        raise InputError(
            f"{name} needs exactly one supernova likelihood of cobaya_snia, such as "
            f"cobaya_snia.JLA. Its likelihoods are: {', '.join(model.likelihood)}."
        )
    return model, found[0]
