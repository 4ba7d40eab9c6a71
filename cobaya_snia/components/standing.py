"""A run's standing: forecasts and blinded runs say so wherever they show."""

from collections.abc import Mapping
from typing import Any

from cobaya.model import Model

from ..core.errors import InputError
from .context import likelihoods_after_post
from .values import listed

WORDS = {"fiducial": "forecast", "blind": "blinded"}


def is_set(options: Mapping[str, Any], option: str) -> bool:
    """Whether `fiducial` or `blind` is in use. An empty mapping and a 0 both count."""
    return options.get(option) is not None and options[option] is not False


def word_of(options: Mapping[str, Any]) -> str | None:
    """The word by which a likelihood's options blind it, if they do."""
    return str(options["blind"]) if is_set(options, "blind") else None


def standing(blocks: Mapping[str, Any]) -> list[str]:
    """Any of "forecast" and "blinded", for the `likelihood` block of a run's updated yaml."""
    own = ours(blocks).values()
    return [word for option, word in WORDS.items() if any(is_set(each, option) for each in own)]


def ours(blocks: Mapping[str, Any]) -> dict[str, Any]:
    """This package's among filled blocks. Another's `fiducial` or `blind` means something else."""
    return {name: block for name, block in blocks.items() if "independent" in (block or ())}


def measured_supernovae(blocks: Mapping[str, Any]) -> list[Any]:
    """Those of the filled blocks, ours or Cobaya's, that hold supernovae and are no forecast."""
    own = ours(blocks)
    others = [
        b for name, b in blocks.items() if name not in own and "SN" in listed((b or {}).get("type"))
    ]
    return others + [b for b in own.values() if "blind" in b and not is_set(b, "fiducial")]


def refuse_unblinding(runs: Mapping[str, Mapping[str, Any]]) -> None:
    """For each run's label, its filled `likelihood` block. Their supernovae need one word or none.

    Samples share supernovae, so a blinded run beside an unblinded one would show the shift.
    """
    first: dict[frozenset[str], str] = {}
    for label, blocks in runs.items():
        if measured := measured_supernovae(blocks):
            first.setdefault(frozenset(filter(None, map(word_of, measured))), label)
    if len(first) > 1:
        raise InputError(
            f"{' and '.join(first.values())} are not blinded alike, so together they would show "
            "the hidden shift. Give all their supernovae the same `blind`."
        )


def blocks_of(model: Model) -> dict[str, Any]:
    """The filled blocks of a run's likelihoods that hold data, with any that `post` keeps."""
    blocks = likelihoods_after_post() or model.info()["likelihood"]
    return {name: block for name, block in blocks.items() if name != "one"}


def marked(label: str, options: Mapping[str, Any]) -> str:
    """The name of a likelihood's data, with its standing."""
    return label + "".join(f" ({word})" for name, word in WORDS.items() if is_set(options, name))


def bare(label: str) -> str:
    """The name of the data, without their standing."""
    for word in WORDS.values():
        label = label.removesuffix(f" ({word})")
    return label
