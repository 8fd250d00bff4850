"""A stream's time, which must go on from one call to the next."""

import datetime
from typing import Any, NamedTuple

import numpy as np

from .._containers import DATE_FAMILIES, NANOSECONDS, Labels, Time, container_of
from .._types import Indices
from .arrivals import Times
from .checks import check_count
from .clocks import Span, read_span
from .groups import one_group
from .problem import Timeline
from .timeline import check_halflife, measure_lengths

UNTIMED = -(2**63)  # in place of the ticks of a row that has no time
_NEAR = 2**62  # nanoseconds from 1970 that leave room for more


class Moment(NamedTuple):
    given: Any
    ticks: int
    family: str  # as in Time
    tick: int  # the stream's one unit, in nanoseconds
    # If it counts days or months: the name of the zone that it began in, or else the latest offset
    # from UTC in seconds.
    zone: str | int | None = None
    has_window_before: bool = True  # whether it keeps all of the window that ends the time before


def read_instant_like(last: Moment | None, time: Any) -> int | None:
    """The ticks of a usual date of the last one's kind. None leaves it to `Lengths.stamp`."""
    if last is None or last.tick != 1 or not (instant := container_of(time).read_instant(time)):
        return None
    ticks, is_zoned = instant
    return ticks if DATE_FAMILIES[is_zoned] == last.family and abs(ticks) < _NEAR else None


class Stamps(NamedTuple):
    """For each row, in the stream's unit. The clocks are those of its Timeline."""

    times: Indices
    clock: Indices | None = None
    decay_clock: Indices | None = None


class Lengths(NamedTuple):
    window: int | Span | None
    halflife: float | Span | None

    @classmethod
    def read(cls, window: Any, halflife: Any) -> "Lengths":
        return cls(
            read_span("window", window)
            or (None if window is None else check_count("window", window)),
            read_span("halflife", halflife) or check_halflife(halflife),
        )

    @property
    def needs_clock(self) -> bool:
        return isinstance(self.window, Span) or isinstance(self.halflife, Span)

    @property
    def reads_wall_clock(self) -> bool:
        window, halflife = self
        return (isinstance(window, Span) and window.on_wall) or (
            isinstance(halflife, Span) and halflife.unit == "mo"
        )

    def as_arguments(self) -> dict[str, Any]:
        return {
            name: own.text if isinstance(own, Span) else own for name, own in self._asdict().items()
        }

    def stamp(
        self, times: Times | None, rows: int, last: Moment | None
    ) -> tuple[Timeline, Stamps, Moment | None]:
        """The timeline and stamps of new rows, and the time of the last one that has any."""
        time = None if times is None else _in_unit_of(times, last)
        zone = None
        if time is not None and time.wall is not None and self.reads_wall_clock:
            time, zone = _in_zone(time, last and last.zone)

        def time_for(name: str) -> Time:
            if time is None:
                raise ValueError(
                    f"{name}={self.as_arguments()[name]!r} needs time=, or rows that are "
                    "labelled with dates"
                )
            return time

        timeline = measure_lengths(self.window, self.halflife, time_for, one_group(rows))
        if times is None or time is None:
            return timeline, Stamps(np.full(rows, UNTIMED)), last
        moment = Moment(times.labels[rows - 1], int(time.ticks[-1]), time.family, time.tick, zone)
        return timeline, Stamps(time.ticks, timeline.clock, timeline.decay_clock), moment


def check_later(times: Labels, ticks: int, last: Moment | None) -> None:
    if last is not None and ticks <= last.ticks:
        raise ValueError(
            f"the time {times[0]} is not after the stream's last_time, {last.given}. Leave out the "
            "rows that it has had, or correct one with revise()"
        )


def _in_zone(time: Time, zone: str | int | None) -> tuple[Time, str | int]:
    """On the wall clock that the stream began with; and the `Moment.zone` to go on with."""
    if isinstance(zone, str) or (zone is None and time.zone is not None):
        name = str(zone or time.zone)
        return (time if time.zone == name else time.on_clocks_of(name)), name
    assert time.wall is not None
    first, last = ((time.wall() - time.ticks)[[0, -1]] * time.tick // NANOSECONDS["s"]).tolist()
    # Bare offsets name no zone. Those within an hour of the last are its summer or winter time.
    if zone is None or (time.zone is None and abs(first - zone) <= 3600):
        return time, last
    return time.on_clocks_of(datetime.timezone(datetime.timedelta(seconds=zone))), zone


def _in_unit_of(times: Times, last: Moment | None) -> Time:
    """The first rows set the unit: nanoseconds, unless those could soon overflow."""
    labels, time = times
    if last is not None and time.family != last.family:
        raise ValueError(
            f"time holds {time.family}, such as {labels[0]}, but the stream has had {last.family}"
        )
    if time.kind == "integers":
        return time
    reach = max(abs(int(time.ticks[0])), abs(int(time.ticks[-1]))) * time.tick
    is_near = reach < _NEAR and time.months is None
    tick = last.tick if last else 1 if is_near or time.tick == 1 else NANOSECONDS["us"]
    if (converted := time.in_unit(tick)) is None:
        raise ValueError(
            f"the time {labels[len(labels) - 1]} is too far from 1970, or too fine, for this "
            f"stream, which counts in {'nanoseconds' if tick == 1 else 'microseconds'}"
        )
    return converted
