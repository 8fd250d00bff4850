"""A stream's factors on the compiled core."""

from collections.abc import Sequence

from .._inputs.problem import Problem
from .._native import core, thread_count
from .._types import Planes
from .compiled import update_factors
from .history import History


class Factors:
    """They are rebuilt from the history unless they have taken exactly its rows."""

    def __init__(self) -> None:
        self._history: History | None = None
        self._streams: list[core.Stream] = []
        self._numbers_per_row = 0

    def advance(self, before: History, after: History, model: Problem) -> tuple[Planes, History]:
        """The results for the rows that `after` adds, and the history to keep.

        `model` has the options, the lengths of time, and a panel of the right width.
        """
        streams = self._streams if self._history is before else []
        self._history, self._streams = None, streams
        if not streams:
            self._numbers_per_row = model.panel.y.shape[1] * model.panel.x.shape[2] ** 2
        first = before.rows
        threads = thread_count(model.options.threads, (after.rows - first) * self._numbers_per_row)
        if len(streams) == 1:
            planes = streams[0].advance(after, first, threads)
        else:
            planes = self._advance_each(before, after, model, threads)
        if after.is_full:
            expands = model.timeline.window is None
            after = after.trimmed(
                model.timeline, [own.save() for own in streams] if expands else None
            )
        self._history = after
        return planes, after

    def _advance_each(
        self, before: History, after: History, model: Problem, threads: int
    ) -> Planes:
        streams = self._streams

        def run(problem: Problem, fields: Sequence[str]) -> Planes:
            place = int(problem.options.centres_r2)
            if place == len(streams):
                streams.append(core.Stream(problem, fields))
                # A stream from before format 3 may lack the second, which then starts here.
                if before.heads is not None and place < len(before.heads):
                    streams[place].load(before.heads[place])
                streams[place].replay(after._replace(rows=before.rows), threads)
            return streams[place].advance(after, before.rows, threads)

        return update_factors(run, model, model.options.rolling_fields)
