"""What every Cobaya class of the package shares: it checks its run, and gives it a start."""

from collections.abc import Mapping
from logging import Logger
from typing import Any

from cobaya.model import Model

from .context import current_model
from .mistakes import reported
from .names import refuse_unused
from .overlap import refuse_overlap, with_kept
from .resuming import Resumable
from .starts import fill_guesses


class Component(Resumable):
    """A mixin, to go before Cobaya's base class, for the parts of a cosmological model."""

    log: Logger
    _usual: Mapping[str, tuple[float, float]] = {}  # beyond `parameters.USUAL`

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
            fill_guesses(model)

    def _check_run(self, model: Model, likelihoods: dict[str, Any]) -> None:
        """Raise an `InputError` if this cannot join them. They include those that `post` keeps."""
