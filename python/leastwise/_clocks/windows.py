"""Which rows each window holds, and how fast they decay."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

from .._groups import Grouping
from .._types import Indices
from .spans import Span, measure
from .times import Time


class Timeline(NamedTuple):
    """Which rows each fit holds, and which fits are reported.

    Clocks are indexed by position and never go back in a group. Without one, a tick is a row.
    """

    grouping: Grouping
    window: int | None = None  # in ticks of `clock`
    clock: Indices | None = None
    halflife: float | None = None  # in ticks of `decay_clock`
    decay_clock: Indices | None = None
    times: Indices | None = None  # only for resid_oos, and only where some rows share one
    kept: Indices | None = None  # the positions to report, ascending; None for all,
    slots: Indices | None = None  # and the place of each in the results


class Windows(NamedTuple):
    """The arguments `window` and `halflife`, checked. Each is a Span, or else counts rows."""

    window: int | Span | None = None
    halflife: float | Span | None = None

    @property
    def rows(self) -> int | None:
        """How many a window holds, if that is fixed."""
        return None if isinstance(self.window, Span) else self.window

    @property
    def needs_clock(self) -> bool:
        return isinstance(self.window, Span) or isinstance(self.halflife, Span)

    def as_arguments(self) -> dict[str, Any]:
        lengths = self._asdict().items()
        return {name: span.text if isinstance(span, Span) else span for name, span in lengths}

    def timeline(self, time: Time | None, grouping: Grouping) -> Timeline:
        (window, halflife), clock, decay_clock = self, None, None
        if isinstance(window, Span):
            clock, ticks = _on_clock("window", window, time, grouping)
            window = min(math.ceil(ticks), 2**64 - 1)
        if isinstance(halflife, Span):
            decay_clock, ticks = _on_clock("halflife", halflife, time, grouping)
            halflife = float(ticks)
        return Timeline(grouping, window, clock, halflife, decay_clock)


EXPANDING = Windows()


def require_time(argument: str, time: Time | None) -> Time:
    if time is None:
        raise ValueError(f"{argument} needs time=, or an index that holds dates")
    return time


def _on_clock(
    name: str, span: Span, time: Time | None, grouping: Grouping
) -> tuple[Indices, Fraction]:
    time = require_time(f"{name}={span.text!r}", time)
    if span.unit == "ns" and time.kind != "integers":
        # A whole number of ticks gives the same bits whatever the unit that they came in.
        time = time.in_unit(math.gcd(span.length, time.tick)) or time
    if name == "halflife":  # days decay by elapsed time, also where clocks are put back
        span = span._replace(on_wall=span.unit == "mo")
    return measure(name, span, time, grouping)
