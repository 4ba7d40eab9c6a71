"""What every Cobaya class of the package shares: it checks its run, and gives it a start."""

from collections.abc import Mapping
from logging import Logger
from typing import Any

from cobaya.model import Model
from cobaya.theory import Theory

from .context import current_model
from .mistakes import reported
from .names import refuse_unused
from .overlap import refuse_overlap, with_kept
from .resuming import Resumable
from .starts import fill_guesses


class Component(Resumable):
    """A mixin, to go before Cobaya's base class, for the parts of a cosmological model."""

    log: Logger
    _current_state: dict[str, Any]
    _last: tuple | None = None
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

    def check_cache_and_compute(
        self: Any,
        params: dict[str, float],
        dependency_params: Any = None,
        want_derived: bool = False,
        cached: bool = True,
    ) -> bool:
        """Cobaya's, but it remembers one point: its own search costs as much as our arithmetic."""
        if self.timer or not self.stop_at_error or type(self).calculate is not Component.calculate:
            self._last = None
            return Theory.check_cache_and_compute(self, params, dependency_params, True, cached)
        for name in self._input_params_extra:
            params[name] = self.provider.get_param(name)
        point = params, dependency_params
        if point != self._last or not cached:
            self._last, state = None, {"params": params}
            if not self._compute(state, params):
                return False
            self._last, self._current_state = point, state
        return True

    def calculate(self, state: dict, want_derived: bool = True, **params: float) -> bool:
        return self._compute(state, params)

    def _compute(self, state: dict, params: dict[str, float]) -> bool:
        """Fill Cobaya's `state` for one point, and say whether the point is allowed."""
        raise NotImplementedError

    def _check_run(self, model: Model, likelihoods: dict[str, Any]) -> None:
        """Raise an `InputError` if this cannot join them. They include those that `post` keeps."""
