"""A stream's factors on the compiled core."""

import numpy as np

from .._clocks.halts import idle_ticks, slots_after_halts
from .._clocks.windows import Timeline
from .._inputs.problem import Problem
from .._native import core, default_threads
from .._solvers.core_grouper import CoreGrouper
from .._types import Arrays
from .history import History
from .quick import QuickUpdates


class Factors:
    """They are rebuilt from the history unless they have taken exactly its rows."""

    def __init__(self) -> None:
        self._history: History | None = None
        self._stream: core.Stream | None = None

    def advance(self, before: History, after: History, template: Problem) -> tuple[Arrays, History]:
        """The results for the rows that `after` adds, and the history to keep.

        `template` has the options, the lengths of time, and a panel of the right width.
        """
        stream = self._stream if self._history is before else None
        self._history = None
        threads = template.options.threads or default_threads
        if stream is None:
            stream = self._stream = core.Stream(template, template.options.rolling_fields)
            if before.factors is not None:
                stream.load(before.factors)
            stream.replay(after._replace(rows=before.rows), threads)
        arrays = stream.advance(after, before.rows, threads)
        if "resid_oos" in arrays and _may_hold_halt(after, before.rows, template.timeline):
            first = after.window_start(template.timeline, before.rows - 1)
            timeline = after.timeline(template.timeline, first, before.rows)
            arrays["resid_oos"][:, slots_after_halts(timeline, CoreGrouper(threads))] = np.nan
        if after.is_full:
            expands = template.timeline.window is None
            after = after.trimmed(template.timeline, stream.save() if expands else None)
        self._history = after
        return arrays, after

    def lend(self) -> "core.Stream":
        """After `advance`, to quick updates, until `take_back`."""
        assert self._stream is not None
        self._history = None
        return self._stream

    def take_back(self, quick: QuickUpdates) -> History:
        """Stops them, and returns the history that they leave."""
        is_sound = quick.updater.stop()
        history = quick.latest_history()
        self._history = history if is_sound else None
        return history


def _may_hold_halt(history: History, first_new: int, lengths: Timeline) -> bool:
    """Whether the new rows end far enough from the last old one. Few updates do."""
    stamps, rows = history.stamps, [max(0, first_new - 1), history.rows - 1]
    if stamps.clock is not None and lengths.window is not None:
        first, last = stamps.clock[rows].tolist()
        if last - first >= lengths.window:
            return True
    if stamps.decay_clock is not None and lengths.halflife is not None:
        first, last = stamps.decay_clock[rows].tolist()
        return bool(last - first >= idle_ticks(lengths.halflife))
    return False
