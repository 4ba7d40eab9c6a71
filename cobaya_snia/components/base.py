"""What every Cobaya class of the package shares: it checks its run, and stops on a mistake."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from logging import Logger
from types import TracebackType
from typing import Any

from cobaya.log import LoggedError, exception_handler, is_debug
from cobaya.model import Model

from ..core.errors import InputError
from .context import current_model
from .names import refuse_unused
from .overlap import refuse_overlap, with_kept
from .resuming import Resumable


def mistake(log: Logger, message: object) -> LoggedError:
    """The error to raise. Unless the run has `debug` on, it ends without a traceback."""
    if sys.excepthook is exception_handler and not is_debug():
        sys.excepthook = _handle_briefly
    return LoggedError(log, "%s", message)


@contextmanager
def reported(log: Logger) -> Iterator[None]:
    """Turn an `InputError` from the layers below into a `mistake`."""
    try:
        yield
    except InputError as error:
        raise mistake(log, error) from None


class Component(Resumable):
    """A mixin, to go before Cobaya's base class, for the parts of a cosmological model."""

    log: Logger

    def initialize_with_params(self: Any) -> None:
        """The first of ours checks the whole model, before Cobaya's vaguer errors can arise."""
        model = current_model()
        ours = [each for each in model.components if isinstance(each, Component)] if model else []
        if model and ours and ours[0] is self:
            with reported(self.log):
                likelihoods = with_kept(model)
                refuse_overlap(likelihoods, model)
                refuse_unused(model)
            for each in ours:
                with reported(each.log):
                    each._check_run(model, likelihoods)

    def _check_run(self, model: Model, likelihoods: dict[str, Any]) -> None:
        """Raise an `InputError` if this cannot join them. They include those that `post` keeps."""


def _handle_briefly(
    kind: type[BaseException], error: BaseException, traceback: TracebackType | None
) -> None:
    """Cobaya's own handler, which also ends the other MPI ranks, but prints every traceback."""
    exception_handler(kind, error, None if kind is LoggedError else traceback)
