"""Which labels are the time, and the order of the rows along it."""

import numpy as np

from .._adapters import Axis
from .._clocks.clocks import Clocks
from .._clocks.times import Time, is_whole, read_time, read_time_in_place, time_rank
from .._groups import Grouper, Grouping, Groups
from .._labels import NO_DATE, Labels
from .._types import Indices
from .agreement import is_same_column
from .rows import RowLabels, of_column


def order_rows(
    rows: RowLabels,
    groups: Groups,
    time: Labels | None,
    grouper: Grouper,
    sorts_index: bool = False,
) -> Clocks:
    """Each group's rows in order of `time`, or else of the dates of the index.

    Those dates must ascend already. With `sorts_index` they need not, but then may not repeat.
    """
    by, grouping = groups.keys, groups.grouping
    if time is not None:
        if (times := read_time_in_place("time", time)) is None:
            odd = time[int(is_whole(time.to_numpy()).argmin()) if time.kind == "f" else 0]
            raise TypeError(
                f"time must hold datetimes or integers, or timedeltas, not such as {odd!r}"
                f"{of_column(time)}"
            )
        return Clocks(times, grouper.sort_by_time(grouping, times.ticks), grouper)
    if rows.axis.labels is None and not rows.axis.others:
        return Clocks(None, grouping, grouper)
    if by is None and len(rows.axis.levels) > 1:
        raise ValueError(
            "y has a MultiIndex, so its groups would mix. Name them with by=, "
            "or to fit all rows together pass time="
        )
    if not (found := find_dates(rows, by)):
        _check_spelled_dates(rows, by, grouping)
        return Clocks(None, grouping, grouper)

    dates, times = found
    in_order = grouper.sort_by_time(grouping, times.ticks)
    clocks = Clocks(times, in_order, grouper)
    if by is None or sorts_index:
        repeats = clocks.ties()
        if len(repeats) > 0:
            row = in_order.first_row_among(repeats)
            raise ValueError(
                f"the index repeats the date {dates[row]}. For a long table, name the groups with "
                "by=; to fit all rows together, pass time="
            )
    if in_order is not grouping and not sorts_index:
        row = grouping.first_row_among(grouping.steps_where(np.less, grouping.sort(times.ticks)))
        raise ValueError(
            f"the date index goes back in time at row {row} ({dates[row]}): "
            "sort it first, with sort_index(), or sortby() in xarray"
        )
    return clocks


def _check_spelled_dates(rows: RowLabels, by: Labels | None, grouping: Grouping) -> None:
    """Text such as 03/04/2024 has two readings, and 202403 may be a number, so neither is ever the
    time. But one reading must ascend."""
    keys = () if by is None else by.levels
    for labels in rows.axis.levels:
        stalls = []
        for dates in labels.guess_dates():
            if any(is_same_column(key, labels) for key in keys):
                break
            if labels.kind in "OU" and ((dates == NO_DATE) == labels.nulls()).all():
                rows.checked("the date index", labels)  # without a footer, a null is a lost date
            if (stall := _first_stall(dates, grouping)) is None:
                break
            stalls.append(stall)
        else:
            if stalls:
                row = max(stalls)
                raise ValueError(
                    f"the index looks like dates, but goes back in time or repeats at row {row} "
                    f"({labels[row]}). Drop any footer, parse it with pandas.to_datetime(index, "
                    "format=...) and sort it. For a long table, name the groups with by=. If it "
                    "holds no dates, drop it with reset_index(drop=True)"
                )


def _first_stall(dates: Indices, grouping: Grouping) -> int | None:
    """The first row whose date is not after the one before it in its group."""
    dates = grouping.sort(dates)
    positions = np.flatnonzero(dates != NO_DATE)
    dates = dates[positions]
    steps = np.flatnonzero(dates[1:] <= dates[:-1])
    earlier, later = positions[steps], positions[steps + 1]
    groups = np.searchsorted(grouping.edges, [earlier, later], "right")
    stalls = later[groups[0] == groups[1]]
    return grouping.first_row_among(stalls) if len(stalls) > 0 else None


def time_candidates(axis: Axis, by: Labels | None) -> list[list[Labels]]:
    """Labels that may be the time, in sets of equal claim and the strongest first.

    An index comes before other coordinates of the same kind. A key of `by` is never the time.
    """
    keys = () if by is None else by.levels
    claims: dict[tuple[int, bool], list[Labels]] = {}
    for is_index, levels in (True, axis.levels), (False, axis.others):
        for level in levels:
            if (rank := time_rank(level)) and not any(is_same_column(key, level) for key in keys):
                claims.setdefault((rank, is_index), []).append(level)
    return [claims[claim] for claim in sorted(claims, reverse=True)]


def find_dates(rows: RowLabels, by: Labels | None) -> tuple[Labels, Time] | None:
    name = "the date index"
    for levels in time_candidates(rows.axis, by):
        found = [
            (level, time)
            for level in levels
            if (time := read_time(name, rows.checked(name, level)))
        ]
        if len(found) > 1:
            names = [dates.name for dates, _ in found]
            raise ValueError(f"any of {names} could be the time of y's rows: choose one with time=")
        if found:
            return found[0]
    return None
