"""A stream's factors on the compiled core."""

from collections.abc import Sequence

from .._inputs.problem import Problem
from .._native import core, thread_count
from .._types import Planes
from .compiled import update_factors
from .history import History

# An expanding window saves its factors this often, so that a failed update can be undone.
_ROWS_PER_CHECKPOINT = 64


class Factors:
    """They are rebuilt from the history unless they have taken exactly its rows."""

    def __init__(self) -> None:
        self._history: History | None = None
        self._streams: dict[bool, core.Stream] = {}  # by whether they have an intercept

    def advance(
        self, history: History, new: Problem, fields: Sequence[str]
    ) -> tuple[Planes, History]:
        """The results for the new rows, and the history to keep."""
        streams = self._streams if self._history is history else {}
        self._history, self._streams = None, streams
        first, history = history.rows, history.appended(new.panel)
        threads = thread_count(new.options.threads, new.panel.y.size * new.panel.x.shape[2] ** 2)
        window = new.timeline.window

        def run(problem: Problem, fields: Sequence[str]) -> Planes:
            intercept = problem.options.intercept
            if intercept not in streams:
                stream = streams[intercept] = core.Stream(problem, fields)
                if history.heads is not None:
                    stream.load(history.heads[int(intercept != new.options.intercept)])
                stream.replay(history._replace(rows=first).panel, threads)
            return streams[intercept].advance(history.panel, first, threads)

        planes = update_factors(run, new, fields)
        if window is not None:
            # Keep the block of the last row and the one before.
            history = history.without_first(((history.rows - 1) // window - 1) * window)
        elif history.rows >= _ROWS_PER_CHECKPOINT:
            heads = [streams[intercept].save() for intercept in sorted(streams)]
            history = history.without_first(history.rows, heads)
        self._history = history
        return planes, history
