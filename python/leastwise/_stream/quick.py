"""Once a row has passed the checks, rows like it can skip them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._adapters import OpenedRow, RowOpener, adapter_of
from .._clocks.one_time import clock_of
from .._clocks.stream_time import FARTHEST_TICKS, LastTime
from .._clocks.times import DATE_FAMILIES, is_date_text
from .._clocks.windows import Span, Windows
from .._inputs.options import Options
from .._inputs.schema import Schema
from .._native import core
from .._types import Arrays, Data
from .history import History

# From y_row, x_row, weights and time: the results, or None for a row that needs the checks.
Take = Callable[[Data, Data, Data, Data], Arrays | None]


class Row(NamedTuple):
    """The arguments of an update, but for the time."""

    y: Data
    x: Data
    weights: Data


class QuickUpdates:
    """Takes rows like `row`, without the stream's lock. Any other is left to the checks."""

    def __init__(
        self,
        stream: "core.Stream",
        history: History,
        windows: Windows,
        row: Row,
        schema: Schema,
        options: Options,
    ) -> None:
        self.history = history  # before those rows
        self.schema, self.options = schema, options
        openers = [adapter_of(part).row_opener(part) for part in row]
        y, x, weights = (opened and opened.values for opened in map(_open, openers, row))
        read_time = _TimeReader(windows, history.last).read
        self.updater = core.FastUpdater(stream, history, y, x, weights, read_time)
        self.take: Take = self.updater.take
        if any(openers):
            self.take = _LabelledRows(openers, self.take).take

    def latest_history(self) -> History:
        return self.history.after_updates(*self.updater.progress())


class _LabelledRows:
    """Takes off labels that are as before, and finds any date that names the row."""

    def __init__(self, openers: list[RowOpener | None], take_numbers: Take) -> None:
        self._openers, self._take_numbers = openers, take_numbers

    def take(self, y_row: Data, x_row: Data, given: Data, time: Data) -> Arrays | None:
        y, x, weights = map(_open, self._openers, (y_row, x_row, given))
        if y is None or x is None or weights is None:
            return None
        for name in y.name, x.name, weights.name:
            if _is_no_date(name):
                continue
            if adapter_of(name).read_instant(name) is None:
                return None
            if time is None:
                time = name
            elif type(time) is not type(name) or time != name:
                return None
        return self._take_numbers(y.values, x.values, weights.values, time)


def _open(opener: RowOpener | None, part: Data) -> OpenedRow | None:
    return OpenedRow(part) if opener is None else opener(part)


def _is_no_date(name: object) -> bool:
    if isinstance(name, str):
        return not is_date_text(name)
    return name is None or type(name) in (int, np.int64)


class _TimeReader:
    """For the usual times of the last one's kind. It leaves the others to `stamp`."""

    def __init__(self, windows: Windows, last: LastTime | None) -> None:
        # A bare offset from UTC may change from row to row.
        is_usual = last is not None and last.tick == 1 and not isinstance(last.zone, int)
        self._family = last.family if last and is_usual else None
        zone = last.zone if last and isinstance(last.zone, str) else None
        window, halflife = windows.window, windows.halflife
        self._clock = clock_of(window, zone) if isinstance(window, Span) else None
        self._decay_clock = None
        if isinstance(halflife, Span):
            self._decay_clock = clock_of(halflife.for_decay(), zone)

    def read(self, time: Any) -> tuple[int, int, int] | None:
        """Its ticks, and its places on the window's clock and on the half-life's."""
        if instant := adapter_of(time).read_instant(time):
            ticks, is_zoned = instant
            family = DATE_FAMILIES[is_zoned]
        elif type(time) in (np.int32, np.int64):
            ticks, family = int(time), "integers"
        else:
            return None
        if family != self._family or abs(ticks) >= FARTHEST_TICKS:
            return None
        clock, decay_clock = self._clock, self._decay_clock
        return ticks, clock(ticks) if clock else 0, decay_clock(ticks) if decay_clock else 0
