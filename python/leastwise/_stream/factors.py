"""A stream's factors on the compiled core."""

import functools
from typing import Any

from .._adapters import adapter_of
from .._clocks.stream_time import FARTHEST_TICKS, LastTime
from .._clocks.times import DATE_FAMILIES
from .._inputs.problem import Problem
from .._native import core, default_threads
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


def _read_instant_like(last: LastTime | None, time: Any) -> int | None:
    """The ticks of a usual date of the last one's kind. None leaves it to `stamp`."""
    if last is None or last.tick != 1 or not (instant := adapter_of(time).read_instant(time)):
        return None
    ticks, is_zoned = instant
    return ticks if DATE_FAMILIES[is_zoned] == last.family and abs(ticks) < FARTHEST_TICKS else None
