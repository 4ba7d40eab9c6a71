"""A stored run goes on with the settings that it was made with, whatever today's defaults are.

Cobaya fills the input with today's defaults, and refuses to resume if the result differs from
ROOT.updated.yaml. So that file supplies the defaults instead, except for what ROOT.input.yaml
shows that the user chose: to change or remove one of those is still a difference. An option that
the stored run lacks is left out of the input, and takes its ordinary default on the instance.
"""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, cast
from weakref import WeakKeyDictionary

from cobaya import mpi
from cobaya.output import Output, OutputReadOnly
from cobaya.parameterization import expand_info_param
from cobaya.tools import deepcopy_where_possible
from cobaya.typing import empty_dict
from cobaya.yaml import InputImportError, yaml_dump, yaml_load, yaml_load_file

from .context import Filling, Running, current_filling, current_input, current_run

Info = Mapping[str, Any]

_KINDS = ("theory", "likelihood")
_NOT_SETTINGS = {"version", "params", "input_params", "output_params"}


@dataclass(frozen=True)
class Stored:
    """The input of a run that has output."""

    updated: Info  # every setting
    chosen: Info  # those that the user gave, or none if that is no longer known

    def options(self, kind: str, name: str) -> dict[str, Any]:
        """The options of one block that were left to their defaults."""
        skipped = _NOT_SETTINGS | _block(self.chosen, kind, name).keys()
        block = _block(self.updated, kind, name)
        return deepcopy({key: value for key, value in block.items() if key not in skipped})

    def params(self, info: Info) -> dict[str, Any]:
        """The `params` of `info`, with all that was left to defaults, in the stored order.

        That includes the `ref` and `proposal` that were guessed for a prior of the user's.
        """
        given, now, then = info.get("params") or {}, _named(info), _named(self.chosen)
        found = {}
        for name, stored in self.updated["params"].items():
            if name not in now and name not in then:
                found[name] = stored
            elif "prior" in now.get(name, ()):
                guessed = {"ref", "proposal"} - {*now[name], *then.get(name, ())}
                kept = {key: v for key, v in expand_info_param(stored).items() if key in guessed}
                found[name] = kept | now[name]
            elif name in given:
                found[name] = given[name]
        return found | {name: entry for name, entry in given.items() if name not in found}

    def describes(self, info: Info) -> bool:
        """Whether `info` has the same components, with no option changed or removed."""
        for kind in _KINDS:
            if set(info.get(kind) or ()) != set(self.updated.get(kind) or ()):
                return False
            for name in info.get(kind) or ():
                chosen = _block(self.chosen, kind, name)
                old = {**_block(self.updated, kind, name), **chosen}
                new = _block(info, kind, name)
                keys = sorted({*chosen, *new} - _NOT_SETTINGS)
                if _as_stored(old, keys) != _as_stored(new, keys):
                    return False
        return True


def _block(info: Info, kind: str, name: str) -> Info:
    block = (info.get(kind) or {}).get(name)
    return block if isinstance(block, Mapping) else {}


def _named(info: Info) -> dict[str, Any]:
    """The parameters that an input gives, inside a component's block or under `params`."""
    blocks = [*(_block(info, kind, name) for kind in _KINDS for name in info.get(kind) or ()), info]
    listed = (block.get("params") or {} for block in blocks)
    return {
        name: expand_info_param(each[name] if isinstance(each, Mapping) else None)
        for each in listed
        for name in each
    }


def _as_stored(block: Info, keys: list[str]) -> Any:
    return yaml_load(yaml_dump({key: block.get(key) for key in keys}))


def _is_filled(info: Info) -> bool:
    """Whether an input is itself an updated.yaml, to which Cobaya adds its version."""
    return "version" in info


@mpi.from_root  # which will soon rewrite these files
def _read(root: str, sampler: str) -> Stored | None:
    """A minimiser has files of its own. Its first run goes with the chain of the same root."""
    return _first_stored(root, ["minimize", None] if sampler == "minimize" else [None])


def minimised_chain(run: Running) -> Stored | None:
    """The chain beside which a minimiser writes, whether or not it has the same settings."""
    if (
        run.output
        and run.sampler == "minimize"
        and Path(run.output.add_suffix("1.txt", ".")).exists()
    ):
        return _first_stored(f"{run.output.folder}/{run.output.prefix}", [None])
    return None


def _first_stored(root: str, infixes: list[str | None]) -> Stored | None:
    for infix in infixes:
        files = OutputReadOnly(root, infix)
        try:
            if updated := files.get_updated_info():
                chosen = yaml_load_file(files.file_input) if Path(files.file_input).exists() else {}
                return Stored(updated, {} if _is_filled(chosen) else chosen)
        except InputImportError:  # it names a class made on the fly, and Cobaya compares nothing
            break
    return None


_found: WeakKeyDictionary[Output, Stored | None] = WeakKeyDictionary()


def stored_run(run: Running) -> Stored | None:
    """The run that this one resumes, minimises or repeats, if there is one."""
    if run.output and run.output not in _found:
        stored = _read(f"{run.output.folder}/{run.output.prefix}", run.sampler)
        if stored and not (run.output.is_resuming() or stored.describes(run.info)):
            stored = None
        _found[run.output] = stored
        if stored and stored.chosen and _is_filled(run.info) and not run.allow_changes:
            # Cobaya would overwrite ROOT.input.yaml with every setting, as if all were chosen.
            for key in ("version", "params", *_KINDS):
                run.info.pop(key, None)
            run.info.update(
                {k: stored.chosen[k] for k in ("params", *_KINDS) if k in stored.chosen}
            )
    return _found.get(run.output)


def _defaults(own: Callable[..., Any], defaults: Any, input_options: Info = empty_dict) -> Any:
    """A class's `own` modified defaults, or those of the stored run that is being continued."""
    run, filling = current_run(), current_filling()
    stored = stored_run(run) if run and run.info is current_input() else None
    if not stored or not filling or not _block(stored.updated, filling.kind, filling.name):
        return own(defaults, input_options)
    kept = stored.options(filling.kind, filling.name)
    return _as_it_was(own(defaults, kept | dict(input_options)), stored, filling) | kept


def _as_it_was(defaults: Info, stored: Stored, filling: Filling) -> dict[str, Any]:
    """Today's defaults, less the options and parameters that the stored run does not have."""
    place = filling.kind, filling.name
    known = {*_block(stored.updated, *place), *_block(filling.copy, *place), *_NOT_SETTINGS}
    params = defaults.get("params") or {}
    # The stored entries go in as input, since defaults that several classes declare must agree.
    filling.copy["params"] = deepcopy_where_possible(stored.params(filling.copy))
    return {key: value for key, value in defaults.items() if key in known} | {
        "params": {name: info for name, info in params.items() if name in stored.updated["params"]}
    }


@cache
def _parsed(cls: Any) -> Info:
    return cast(Any, super(Resumable, cls)).get_defaults()


class Resumable:
    """A mixin, to go before Cobaya's base class, that keeps a class's stored runs usable."""

    # Cobaya compares the merged `params` block, so a component's copy of its defaults need not be.
    _at_resume_prefer_new: ClassVar[list[str]] = ["version", "params"]

    def __init_subclass__(cls) -> None:
        """Cobaya's call of `get_modified_defaults` goes through `_defaults`, just once."""
        super().__init_subclass__()
        written, this = vars(cls).get("get_modified_defaults"), cast(Any, cls)

        def wrapped(asked: Any, defaults: Any, input_options: Info = empty_dict) -> Any:
            parent: Any = super(this, asked)
            own = written.__get__(None, asked) if written else parent.get_modified_defaults
            return (partial(_defaults, own) if asked is cls else own)(defaults, input_options)

        this.get_modified_defaults = classmethod(wrapped)

    @classmethod
    def get_defaults(cls: Any, return_yaml: bool = False, *args: Any, **keywords: Any) -> Any:
        """Cobaya's, which would parse our yaml again for each of its many calls."""
        parent: Any = super()
        if return_yaml or not cls.__module__.startswith("cobaya_snia."):
            return parent.get_defaults(return_yaml, *args, **keywords)
        return deepcopy(_parsed(cls))

    def __init__(self: Any, info: Info = empty_dict, *args: Any, **keywords: Any) -> None:
        # A stored list of inputs would have to equal those that the class takes today.
        info = {key: value for key, value in info.items() if key != "input_params"}
        if not keywords.get("standalone", True):
            defaults = self.get_defaults(input_options=info)
            if missing := defaults.keys() - info.keys() - _NOT_SETTINGS:
                defaults = self.get_modified_defaults(defaults, info)
                info |= {key: defaults[key] for key in missing}
        super().__init__(info, *args, **keywords)  # type: ignore[call-arg]
