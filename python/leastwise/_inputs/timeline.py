"""The arguments that say which rows each window holds, and which windows are reported."""

import math
import numbers
from typing import Any

import numpy as np

from .._checks import check_count
from .._clocks.clocks import Clocks
from .._clocks.gaps import find_sources
from .._clocks.times import Time, is_date_text, read_time
from .._clocks.windows import Span, Timeline, Windows, check_not_spelled, require_time
from .._fields import FIELDS
from .._groups import Grouper, Groups, placed
from .._labels import Labels
from .._types import Array, Indices
from .options import Options, read_span
from .order import order_rows
from .problem import Request
from .rows import RowLabels


def read_windows(window: object, halflife: object) -> Windows:
    length = read_span("window", window)
    return Windows(
        length or (None if window is None else check_count("window", window)),
        None if halflife is None else read_span("halflife", halflife) or _check_halflife(halflife),
    )


def _check_halflife(halflife: object) -> float:
    if isinstance(halflife, (bool, np.timedelta64)) or not isinstance(halflife, numbers.Real):
        raise TypeError(f"halflife must be a number of rows, not {halflife!r}")
    if not 0 < float(halflife) < math.inf:
        raise ValueError(f"halflife must be positive and finite, not {halflife}")
    return float(halflife)


def check_min_obs(min_obs: object, window_rows: int | None) -> int:
    """0 where it is missing, for `require_min_obs` to refuse once the window itself is checked."""
    if min_obs is None:
        return window_rows or 0
    count = check_count("min_obs", min_obs)
    if window_rows is not None and count > window_rows:
        raise ValueError(f"min_obs={count} is more than the {window_rows} rows of the window")
    return count


def require_min_obs(options: Options) -> None:
    if options.min_obs == 0:
        raise ValueError("min_obs is required unless window is a number of rows")


def read_period(at: Any) -> Span | None:
    return None if at is None or is_date_text(at) else read_span("at", at)


def _rows_with(dates: Labels, time: Time, may_lack: bool, grouper: Grouper) -> Indices:
    wanted = read_time("at", dates)
    if wanted is None or wanted.family != time.family:
        found = "values of several kinds" if wanted is None else wanted.family
        raise ValueError(f"at holds {found}, but the rows have {time.family}")
    # Python's integers do not overflow in a finer unit.
    ticks = wanted.ticks.astype(object) * wanted.tick
    fits = (ticks % time.tick == 0) & (abs(ticks // time.tick) < 2**63)
    ticks = np.where(fits, ticks // time.tick, 0).astype(np.int64)
    distinct, rows = time.ticks, np.empty(0, np.int64)
    if len(time.ticks) > 0:
        numbers = grouper.number_rows(Labels(time.ticks), "time")  # a long table repeats its dates
        distinct = time.ticks[numbers.first_rows]
        rows = np.flatnonzero(np.isin(distinct, ticks[fits])[numbers.of_rows])
    if not may_lack and (absent := ~(fits & np.isin(ticks, distinct))).any():
        raise ValueError(f"at holds {dates[int(absent.argmax())]}, which no row has")
    return rows


def read_timeline(
    request: Request, rows: RowLabels, groups: Groups, time: Labels | None, grouper: Grouper
) -> tuple[Timeline, Indices | None]:
    """Also returns the rows that `at` names, in its own order. Results come in ascending order."""
    at, options = request.at, request.options
    period = read_period(at)
    picks = None if at is None or period else rows.read_picks(at, request.query_edges)
    clocks = order_rows(rows, groups, time, grouper)
    times = clocks.time
    if request.windows.needs_clock or isinstance(options.gap, Span) or period:
        spans = request.windows._asdict() | {"gap": options.gap, "at": period}
        for steps in _numbers_as_time(times, rows):
            check_not_spelled(spans, steps)

    timeline = clocks.timeline(request.windows)
    if options.gap:
        sources = find_sources(options.gap, clocks, request.windows, timeline)
        timeline = timeline._replace(sources=sources)
    if isinstance(picks, Labels):
        picks = _rows_with(picks, require_time("at with dates", times), request.in_query, grouper)
    if period:
        require_time(f"at={at!r}", times)
        keyed_rows = groups.grouping.without(groups.keyless).edges[-1]
        ends = clocks.period_ends(period)
        timeline, picks = _keep_positions(timeline, ends[: ends.searchsorted(keyed_rows)], grouper)
    elif picks is not None:
        timeline = _keep_rows(timeline, picks, grouper)
    return timeline if times is None else _with_ties(timeline, clocks, options), picks


def _keep_positions(
    timeline: Timeline, positions: Indices, grouper: Grouper
) -> tuple[Timeline, Indices]:
    """Those ascend, and so do their rows, which it returns too."""
    grouping = timeline.grouping
    if grouping.is_in_order:
        slots = np.arange(len(positions), dtype=np.int64)
        return timeline._replace(kept=positions, slots=slots), positions
    rows = grouper.rows_at(grouping, positions)
    slots = grouper.rank(rows, int(grouping.edges[-1]))
    return timeline._replace(kept=positions, slots=slots), placed(rows, slots)


def _keep_rows(timeline: Timeline, rows: Indices, grouper: Grouper) -> Timeline:
    rows = rows if (rows[1:] > rows[:-1]).all() else np.unique(rows)
    kept, slots = rows.astype(np.int64), np.arange(len(rows), dtype=np.int64)
    if (positions := timeline.grouping.positions) is not None:
        kept = positions[rows]
        ranks = grouper.rank(kept, len(positions))
        kept, slots = placed(kept, ranks), placed(slots, ranks)
    return timeline._replace(kept=kept, slots=slots)


def _numbers_as_time(times: Time | None, rows: RowLabels) -> list[Array]:
    """An integer time, or where there is no time, the levels that may be meant as one."""
    if times is not None:
        return [times.ticks] if times.kind == "integers" else []
    levels = (level for level in rows.axis.levels if level.kind in "iuf")
    return [level.to_numpy() for level in levels if not level.nulls().any()]


def _with_ties(timeline: Timeline, clocks: Clocks, options: Options) -> Timeline:
    """For the statistics that must tell a later time from a later row."""
    has_lags = options.cov == "HAC" and any(FIELDS[name].by_cov for name in options.stats)
    if not (has_lags or "resid_oos" in options.stats):
        return timeline
    repeats = clocks.ties()
    if len(repeats) > 0 and has_lags:
        row = timeline.grouping.first_row_among(repeats)
        raise ValueError(
            f"a rolling cov='HAC' needs distinct times, but row {row} repeats one. Name the groups "
            "with by=, or fit each window with ols(cov='HAC', time=), which sums the rows of each "
            "time first"
        )
    return timeline._replace(times=clocks.ticks()) if len(repeats) > 0 else timeline
