"""A stream's factors on the compiled core."""

import functools
from typing import Any

import numpy as np

from .._adapters import adapter_of
from .._clocks.halts import idle_ticks, slots_after_halts
from .._clocks.stream_time import FARTHEST_TICKS, LastTime
from .._clocks.times import DATE_FAMILIES
from .._clocks.windows import Timeline
from .._inputs.problem import Problem
from .._native import core, default_threads
from .._solvers.core_grouper import CoreGrouper
from .._types import Arrays, Data
from .history import History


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

    def start_updater(self, y_row: Data, x_row: Data) -> "core.FastUpdater":
        """After `advance`: what takes more rows like this one by itself, until `stop_updater`."""
        history, stream, self._history = self._history, self._stream, None
        read_ticks = functools.partial(_read_instant_like, history and history.last)
        return core.FastUpdater(stream, history, y_row, x_row, read_ticks)

    def stop_updater(self, updater: "core.FastUpdater", history: History) -> History:
        """From the history that it started with, to the one that it leaves."""
        is_sound = updater.stop()
        history = history.after_updates(*updater.progress())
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


def _read_instant_like(last: LastTime | None, time: Any) -> int | None:
    """The ticks of a usual date of the last one's kind. None leaves it to `stamp`."""
    if last is None or last.tick != 1 or not (instant := adapter_of(time).read_instant(time)):
        return None
    ticks, is_zoned = instant
    return ticks if DATE_FAMILIES[is_zoned] == last.family and abs(ticks) < FARTHEST_TICKS else None
