"""The arguments of `predict`, checked against the fit."""

from collections.abc import Hashable

import numpy as np

from .._checks import check_weights
from .._containers import NUMPY, VARIABLES, Record
from .._groups import group_keyed_rows
from .._labels import Labels
from .._types import Array, Data, Indices
from .agreement import check_same, comparable, first_difference
from .dims import ONE_ROW, as_one_row, by_position, line_up
from .legend import Legend
from .panel import read_record
from .rows import Rows


def read_new_rows(fitted: Legend, record: Record, by: Data) -> tuple[Array, Indices | None, Legend]:
    """The regressors as (row, target, regressor), each row's group or -1 for a null key, and the
    results' legend."""
    shape, (_, targets, regressors) = record.values.shape, fitted.sizes
    is_one_row = _is_one_row(record, fitted)
    record = as_one_row(record) if is_one_row else record
    container = record.container
    if container.matches_by_name and fitted.container.matches_by_name:
        record = line_up("X", record, _row_dim(record, fitted), fitted.grid, True)
        container = container.for_predictions(fitted.container, fitted.rows)
    elif container.matches_by_name:
        record, container = by_position("X", record, ONE_ROW), NUMPY

    if fitted.is_lazy and not container.may_be_lazy:
        container = NUMPY
    x, axes = record.values, record.axes
    if x.ndim == 1 or (fitted.grid and axes[-1].dims == tuple(fitted.grid)):
        x, names = x[..., None], Labels.named(record.name)
    else:
        names = axes[-1].labels
        names = None if is_one_row and names is not None and names.is_numbered() else names
    check_same("columns", "X", names, "the fit", fitted.x_names)
    if x.ndim == 3:
        check_same("columns", "X", axes[1].labels, "y", fitted.y_names)
    x = x[:, None] if x.ndim == 2 else x
    if x.shape[1:] not in ((1, regressors), (targets, regressors)):
        raise ValueError(
            f"X must have rows of {regressors} regressors, as in the shape "
            f"(rows, {regressors}), not {shape}"
        )

    if (by is None) != (fitted.by is None):
        raise ValueError("predict takes by=, each row's group, exactly when the fit has groups")
    groups = None
    if fitted.by is not None:
        is_key = is_one_row and (isinstance(by, tuple) or np.ndim(by) == 0)
        keys, _ = Rows(len(x), axes[0], fitted.grid).read_keys("by", [by] if is_key else by)
        groups = find_groups(keys, fitted.by)
        if (groups < 0).any() and (is_new := (groups < 0) & ~keys.nulls()).any():
            raise ValueError(
                f"by holds {keys[int(is_new.argmax())]!r}, which is not a group of the fit"
            )
    legend = fitted._replace(
        container=container, rows=axes[0], fits="whole" if is_one_row else "row"
    )
    return x, groups, legend


def read_new_weights(legend: Legend, rows: int, weights: Data) -> Array:
    """As (row, target), for the rows of that legend."""
    record, targets = read_record("weights", weights), legend.sizes[1]
    if record.values.ndim > 0 and legend.fits == "whole" and record.values.size > 1:
        record = as_one_row(record)
    if record.values.ndim > 0 and record.container.matches_by_name and legend.rows.dims:
        record = line_up("weights", record, legend.rows.dims[0], legend.grid, False)
    values = record.values
    if values.shape not in ((), (rows,), (rows, targets)):
        raise ValueError(
            f"weights must be a number or one for each of X's {rows} rows, "
            f"not have the shape {values.shape}"
        )
    for what, owner, axis, known in zip(
        ("index", "columns"),
        "Xy",
        record.axes,
        (legend.rows.labels, legend.y_names),
        strict=False,
    ):
        check_same(what, "weights", axis.labels, owner, known)
    check_weights("weights", np.atleast_1d(values))
    return values if values.ndim == 2 else values.reshape(-1, 1)


def _is_one_row(record: Record, fitted: Legend) -> bool:
    targets = [(dim,) for dim in fitted.grid if dim != VARIABLES]
    axes = [axis for axis in record.axes if axis.dims not in targets]
    if len(axes) != 1:
        return not axes
    labels, dims, names = axes[0].labels, axes[0].dims, fitted.x_names
    if dims and dims in (fitted.rows.dims, fitted.regressors.dims, (VARIABLES,)):
        return dims != fitted.rows.dims
    if labels and names and len(labels) == len(names) and not first_difference(labels, names):
        return True
    return fitted.sizes[2] != 1 and not (names and record.name in names.items())


def _row_dim(record: Record, fitted: Legend) -> Hashable:
    dims = [axis.dims[0] for axis in record.axes]
    known = (*fitted.grid, *fitted.regressors.dims, VARIABLES)
    usual = [dim for dim in (ONE_ROW, *fitted.rows.dims) if dim in dims]
    return (*usual, *(dim for dim in dims if dim not in known), *fitted.rows.dims)[0]


def find_groups(keys: Labels, known: Labels) -> Indices:
    """The place of each key among those known, or -1."""
    if len(keys.levels) == len(known.levels) > 1:
        names = [[level.name for level in own.levels] for own in (keys, known)]
        if None not in names[0] + names[1]:
            check_same("columns", "by", Labels.of(names[0]), "the fit", Labels.of(names[1]))
    grouping = group_keyed_rows(keys)
    distinct = keys.take(grouping.first_rows())
    numbers = {key: number for number, key in enumerate(comparable(known))}
    found = np.array([*(numbers.get(key, -1) for key in comparable(distinct)), -1], np.int64)
    return np.asarray(found[grouping.group_of_rows()])
