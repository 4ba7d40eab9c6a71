"""The tuned likelihood: within 0.01 of the exact -2 ln L where it is used, and exact elsewhere."""

from collections import deque

import numpy as np

from ...arrays import Array
from ..likelihood import Distances, Kernel, Numbers, Value
from .linear_model import LinearModel, Series
from .patch import Patch, build_patch


class Tuned:
    """A `Kernel` that builds a patch once it has been called often enough to pay for one."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.series = Series(kernel.redshifts)
        self.redshifts = np.concatenate([self.series.nodes, kernel.redshifts])
        self.patch: Patch | None = None
        self.exact_calls = 0
        self._recent: deque[tuple[Array, Numbers]] = deque(maxlen=4000)
        self._next_build = 50 if len(kernel.names) > 2 else 20

    def evaluate(self, distances: Distances, coefficients: Numbers, offsets: Numbers = ()) -> Value:
        """As `Kernel.evaluate`."""
        at_nodes = distances(self.series.nodes)
        self._recent.append((at_nodes, coefficients))
        if self.patch and (value := self.patch.evaluate(at_nodes, coefficients, offsets)):
            return value
        value = self.kernel.evaluate(distances, coefficients, offsets)
        self.exact_calls += 1
        if self.exact_calls >= self._next_build:
            self._rebuild()
        return value

    def _rebuild(self) -> None:
        """Move the patch to the recent calls. Each try waits longer, which bounds the waste."""
        self._next_build = 2 * self.exact_calls + 50 * len(self.kernel.names)
        latest = list(self._recent)[len(self._recent) // 2 if self.patch else 0 :]
        self._recent.clear()
        at_nodes, coefficients = (np.array(each) for each in zip(*latest, strict=True))
        anchor, centre = np.exp(np.log(at_nodes).mean(0)), np.median(coefficients, axis=0)
        if self.patch and self.patch.is_centred_on(anchor, centre):
            return
        model = LinearModel(self.kernel, self.series, anchor, centre)
        self.patch = build_patch(model, np.ptp(coefficients, axis=0) > 0) or self.patch
