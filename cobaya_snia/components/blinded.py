"""The marks by which each file of a blinded run says so, in a form that its readers accept.

Chains and best fits have a derived parameter that is always 1. The other files get a comment.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cobaya import mpi
from cobaya.log import get_logger
from cobaya.model import Model

from .context import current_filling, current_input, current_run
from .mistakes import mistake
from .resuming import minimised_chain, stored_run
from .standing import WORDS, standing, word_of

BLINDED = WORDS["blind"]


def mark_chains(options: Mapping[str, Any]) -> None:
    """Add the parameter to the input that is being filled, if these options of a likelihood blind.

    It goes under the run's `params`, since a likelihood's own would have to be its outputs. A
    stored run that lacks the column goes on without it. One that was blinded otherwise is refused
    here, before `--allow-changes` has Cobaya overwrite the yaml that says so.
    """
    if not (filling := current_filling()):
        return
    run = current_run()
    run = run if run and run.info is current_input() else None
    stored = run and stored_run(run)
    earlier = stored or (run and minimised_chain(run))
    before = earlier and earlier.updated["likelihood"].get(filling.name)
    if before and word_of(before) != word_of(options):
        raise mistake(
            get_logger(filling.name),
            "blind: the stored run was blinded otherwise, so its samples are of other data. "
            "Restore this option, or choose a new `output`.",
        )
    if word_of(options) and (not stored or BLINDED in stored.updated["params"]):
        mark = {"derived": "lambda: 1", "latex": rf"\mathrm{{{BLINDED}}}"}
        filling.copy["params"] = {**(filling.copy.get("params") or {}), BLINDED: mark}


def comment(model: Model) -> str:
    """A line for a yaml file or a table, which is empty unless the run is blinded."""
    is_blinded = BLINDED in standing(model.info()["likelihood"])
    return f"# This run is {BLINDED}: its cosmology has a hidden shift.\n" * is_blinded


def mark_checkpoints(sampler: Any, model: Model) -> None:
    """Have a blinded `mcmc` add the comment to its .covmat, .checkpoint and .progress."""
    if not hasattr(sampler, "write_checkpoint") or not (line := comment(model)):
        return
    cobayas = sampler.write_checkpoint

    def write_checkpoint() -> None:
        cobayas()
        if mpi.is_main_process() and sampler.output:
            names = sampler.covmat_filename, sampler.checkpoint_filename, sampler.progress_filename
            for path in (Path(name()) for name in names):
                if path.exists() and line not in path.read_text(encoding="utf-8"):
                    with path.open("a", encoding="utf-8") as file:
                        file.write(line)

    sampler.write_checkpoint = write_checkpoint
