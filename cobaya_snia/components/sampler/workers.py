"""Evaluating the sampler's batches: over the MPI ranks, with a journal and a word on progress."""

import time
from collections.abc import Sequence
from logging import Logger

import numpy as np
from cobaya import mpi

from ...core.arrays import Array
from ...core.inference.posterior import Posterior
from ...core.inference.sampler.importance import LEADING
from ...files.journal import Journal
from ..posterior import OneAtATime

_QUIET = 2.0  # seconds before the first word on progress, and between later ones at least


class Workers:
    """The main rank calls it, as an `Evaluate`, while the others `serve`."""

    def __init__(self, posterior: Posterior, names: Sequence[str], log: Logger) -> None:
        self.posterior, self._names, self._log = posterior, names, log
        self.is_slow = isinstance(posterior.background, OneAtATime)
        self._at_once = 128 if self.is_slow else 4096
        self.journal, self._stage, self.count = Journal(None, ""), "Starting", 0
        self._started = time.monotonic()
        self._next_word = _QUIET

    def __call__(self, points: Array, rough: bool = False) -> Array:
        starts = range(0, len(points), self._at_once)
        return np.vstack([self._part(points[i : i + self._at_once], rough) for i in starts])

    def _part(self, points: Array, rough: bool) -> Array:
        key = self.journal.key(points, rough)
        if (table := self.journal.recall(key)) is None:
            table = np.vstack(self._share(mpi.share((points, rough))))
            self.journal.record(key, table)
        self.count += len(points)
        if (elapsed := time.monotonic() - self._started) > self._next_word:
            self._next_word = elapsed + np.clip(elapsed / 5, _QUIET, 60)
            self._log.info("%s; %s points in %.0f s", self._stage, f"{self.count:,}", elapsed)
        return table

    def _share(self, request: tuple[Array, bool]) -> list[Array]:
        points, rough = request
        posterior, names = (
            (self.posterior.rough, LEADING) if rough else (self.posterior, self._names)
        )
        own = np.array_split(points, mpi.size())[mpi.rank()]
        return mpi.gather(posterior.evaluate(own, names))

    def tell(self, stage: str) -> None:
        self._stage = stage

    def serve(self) -> None:
        while (request := mpi.share()) is not None:
            self._share(request)

    def close(self) -> None:
        mpi.share(None)
