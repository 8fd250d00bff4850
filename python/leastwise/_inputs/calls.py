"""Each kind of request, as a problem for a solver and a schema for its results."""

import functools

import numpy as np

from .._adapters import Adapter, VectorPair, adapter_of
from .._clocks.clocks import Clocks
from .._clocks.windows import Span, Timeline, Windows
from .._groups import Grouper, Groups, one_group
from .._types import Indices
from .keyed_constraints import read_keyed
from .order import order_rows
from .panel import MOST_ROLLING_REGRESSORS, check_regressors, read_panel, warn_of_ones
from .problem import Panel, Problem, Request
from .schema import Schema
from .timeline import read_period, read_timeline, require_min_obs


def read_rolling(request: Request, grouper: Grouper) -> tuple[Problem, Schema]:
    panel, schema, rows = read_panel(request, "row", lazy=True)
    groups, time = rows.read_by(request.all_keys, grouper), rows.read_time(request.time)
    timeline, picks = read_timeline(request, rows, groups, time, grouper)
    require_min_obs(request.options)
    by, options, at = groups.keys, request.options, request.at
    if not (by is None and time is None and picks is None):
        schema = schema._replace(by=by, time=time, rows=schema.rows._replace(picks=picks))
    # Restrictions look at the keys, which takes long for those of all rows.
    has_restricted_groups = by is not None and options.restrictions is not None
    options = options.for_data(
        _by_group(schema, groups, grouper) if has_restricted_groups else schema
    )
    check_regressors(panel, options.intercept, MOST_ROLLING_REGRESSORS)

    if options.cov == "cluster":
        raise ValueError(
            "cov='cluster' is for ols, and not for a rolling window: fit each window with ols"
        )
    if timeline.window is None and at is None and options.window_reader:
        raise ValueError(
            f"{options.window_reader} takes a pass over each window, which is quadratic when the "
            "window expands: choose the rows to report with at="
        )
    if (weights := options.window_weights) is not None and weights.shape != (request.windows.rows,):
        if request.windows.rows is None:
            raise ValueError("window_weights needs a window that is a number of rows")
        raise ValueError(
            f"window_weights must have one entry for each of the window's {timeline.window} rows, "
            f"not the shape {weights.shape}"
        )
    is_labelled = schema.rows.labels is not None or schema.rows.others
    says_rows = request.in_query or (is_labelled and schema.adapter.has_index)
    if request.paired and not says_rows and read_period(at):
        raise ValueError(
            f"y has no index to say which rows at={at!r} keeps. Use rolling_ols, "
            "whose result has their positions in .rows"
        )
    if options.intercept:
        warn_of_ones(panel, schema)
    return Problem(panel, timeline, options), schema


def read_two_vectors(request: Request, adapter: Adapter) -> tuple[Problem, VectorPair] | None:
    """For `rolling_beta` on two plain series, where a schema would cost as much as the fit.

    None for any other request. `adapter` is that of y.
    """
    options = request.options
    has_no_keys = request.time is request.by is request.dim is request.at is None
    is_simple = request.weights is options.window_weights is None and options.restrictions is None
    if options.gap or not (has_no_keys and is_simple) or request.windows.needs_clock:
        return None
    if (pair := adapter.read_pair(request.y, request.x)) is None:
        return None
    y, x = pair.y, pair.x
    if not (len(x) == len(y) > 0 and abs(x.item(-1) - 1) > 0):  # x may be all ones
        return None
    if x.itemsize == 4:
        options = options._replace(float32_regressors=(0,))
    require_min_obs(options)
    timeline = _timeline_of_rows(request.windows, len(y))
    return Problem(Panel(y[:, None], x[:, None, None]), timeline, options), pair


@functools.lru_cache(maxsize=16)
def _timeline_of_rows(windows: Windows, rows: int) -> Timeline:
    window, halflife = windows.window, windows.halflife
    assert not isinstance(window, Span)
    assert not isinstance(halflife, Span)
    return Timeline(one_group(rows), window=window, halflife=halflife)


def read_ols(request: Request, grouper: Grouper) -> tuple[Problem, Schema]:
    options = request.options
    panel, schema, rows = read_panel(request, "whole", lazy=adapter_of(request.y).may_be_lazy)
    check_regressors(panel, options.intercept or request.absorb is not None)
    absorbed = rows.read_absorbed(request.absorb, grouper)  # first, since it may leave rows out
    groups = rows.read_by(request.all_keys, grouper, in_key_order=True)
    time = rows.read_time(request.time)
    clusters = rows.read_clusters(options.cov, request.clusters, grouper)
    if options.cov == "HAC" or time is not None:  # only lags depend on the order of the rows
        clocks = order_rows(rows, groups, time, grouper, sorts_index=True)
        groups = groups._replace(grouping=clocks.grouping)
        if options.cov == "HAC" and clocks.time is not None:
            clusters = _cluster_by_time(clocks)
    grouping = groups.grouping
    if grouping.positions is not None or groups.keyless is not None:
        grouping = grouping.without(groups.keyless)._replace(positions=None)
    if groups.keys is not None:
        schema = _by_group(schema, groups, grouper)._replace(fits="group")
    if request.unread_restrictions is not None:
        restrictions = read_keyed(*request.unread_restrictions, schema, grouper)
        options = options._replace(restrictions=restrictions)
    options = options.for_data(schema)
    if absorbed is not None:
        options = options.absorbing(len(absorbed))
    if options.intercept:
        warn_of_ones(panel, schema)
    return Problem(panel, Timeline(grouping), options, clusters, absorbed), schema


def _by_group(schema: Schema, groups: Groups, grouper: Grouper) -> Schema:
    """With the key of each group."""
    assert groups.keys is not None
    starts = groups.grouping.without(groups.keyless).edges[:-1]
    return schema._replace(by=groups.keys.take(grouper.rows_at(groups.grouping, starts)))


def _cluster_by_time(clocks: Clocks) -> Indices | None:
    """As (1, row): a number for each time of each group. None if no time repeats."""
    repeats, grouping = clocks.ties(), clocks.grouping
    if len(repeats) == 0:
        return None
    is_first = np.ones(grouping.edges[-1], bool)
    is_first[repeats] = False
    codes = np.cumsum(is_first, dtype=np.int64) - 1
    return (codes if grouping.positions is None else codes[grouping.positions])[None]
