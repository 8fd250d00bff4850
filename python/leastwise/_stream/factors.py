"""A stream's factors on the compiled core."""

import functools
from typing import Any

from .._clocks import DATE_FAMILIES, FARTHEST_TICKS, Moment
from .._containers import container_of
from .._inputs.problem import Problem
from .._native import core, thread_count
from .._types import Data, Planes
from .history import History


class Factors:
    """They are rebuilt from the history unless they have taken exactly its rows."""

    def __init__(self) -> None:
        self._history: History | None = None
        self._stream: core.Stream | None = None

    def advance(self, before: History, after: History, model: Problem) -> tuple[Planes, History]:
        """The results for the rows that `after` adds, and the history to keep.

        `model` has the options, the lengths of time, and a panel of the right width.
        """
        stream = self._stream if self._history is before else None
        self._history = None
        _, targets, regressors = model.panel.sizes
        numbers = (after.rows - before.rows) * targets * regressors**2
        threads = thread_count(model.options.threads, numbers)
        if stream is None:
            stream = self._stream = core.Stream(model, model.options.rolling_fields)
            if before.heads is not None:
                stream.load(before.heads)
            stream.replay(after._replace(rows=before.rows), threads)
        planes = stream.advance(after, before.rows, threads)
        if after.is_full:
            expands = model.timeline.window is None
            after = after.trimmed(model.timeline, stream.save() if expands else None)
        self._history = after
        return planes, after

    def start_ticker(self, y_row: Data, x_row: Data) -> "core.Ticker":
        """After `advance`: what takes more rows like this one by itself, until `stop_ticker`."""
        history, stream, self._history = self._history, self._stream, None
        read_ticks = functools.partial(_read_instant_like, history and history.last)
        return core.Ticker(stream, history, y_row, x_row, read_ticks)

    def stop_ticker(self, ticker: "core.Ticker", history: History) -> History:
        """From the history that it started with, to the one that it leaves."""
        is_sound = ticker.stop()
        history = history.after_ticks(*ticker.progress())
        self._history = history if is_sound else None
        return history


def _read_instant_like(last: Moment | None, time: Any) -> int | None:
    """The ticks of a usual date of the last one's kind. None leaves it to `stamp`."""
    if last is None or last.tick != 1 or not (instant := container_of(time).read_instant(time)):
        return None
    ticks, is_zoned = instant
    return ticks if DATE_FAMILIES[is_zoned] == last.family and abs(ticks) < FARTHEST_TICKS else None
