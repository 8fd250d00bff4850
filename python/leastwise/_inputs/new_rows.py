"""The arguments of `predict`, checked against the fit."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .._adapters import NUMPY, UNLABELLED, VARIABLES, Adapter, Axis, LabelledArray
from .._checks import check_weights
from .._groups import Grouper
from .._labels import Labels
from .._types import Array, Data, Indices
from .agreement import Agreement, check_same, comparable, first_difference
from .dims import ONE_ROW, as_one_row, by_position, line_up
from .panel import NamedRegressors, read_labelled
from .rows import RowLabels
from .schema import Schema


class _NewRows(NamedTuple):
    x: Array  # (row, target, regressor)
    axis: Axis
    adapter: Adapter
    is_one_row: bool


def _read_regressors(fitted: Schema, name: str, labelled: LabelledArray) -> _NewRows:
    shape, (_, targets, regressors) = labelled.values.shape, fitted.sizes
    is_one_row = _is_one_row(labelled, fitted)
    labelled = as_one_row(labelled) if is_one_row else labelled
    adapter = labelled.adapter
    if adapter.matches_by_name and fitted.adapter.matches_by_name:
        labelled = line_up(name, labelled, _row_dim(labelled, fitted), fitted.grid, True)
        adapter = adapter.for_predictions(fitted.adapter, fitted.rows)
    elif adapter.matches_by_name:
        labelled, adapter = by_position(name, labelled, ONE_ROW), NUMPY

    if fitted.is_lazy and not adapter.may_be_lazy:
        adapter = NUMPY
    x, axes = labelled.values, labelled.axes
    if x.ndim == 1 or (fitted.grid and axes[-1].dims == tuple(fitted.grid)):
        x, names = x[..., None], Labels.named(labelled.name)
    else:
        names = axes[-1].labels
        names = None if is_one_row and names is not None and names.is_numbered() else names
    check_same("columns", name, names, "the fit", fitted.x_names)
    if x.ndim == 3:
        check_same("columns", name, axes[1].labels, "y", fitted.y_names)
    x = x[:, None] if x.ndim == 2 else x
    if x.shape[1:] not in ((1, regressors), (targets, regressors)):
        raise ValueError(
            f"{name} must have rows of {regressors} regressors, as in the shape "
            f"(rows, {regressors}), not {shape}"
        )
    return _NewRows(x=x, axis=axes[0], adapter=adapter, is_one_row=is_one_row)


def _read_named(fitted: Schema, named: NamedRegressors) -> _NewRows:
    check_same("columns", "X", named.names, "the fit", fitted.x_names)
    if len(named.names) != fitted.sizes[2]:
        raise ValueError(f"X must have {fitted.sizes[2]} regressors, not {len(named.names)}")
    of_one = fitted._replace(sizes=(*fitted.sizes[:2], 1), x_names=None)
    rows, parts = Agreement("index"), list[_NewRows]()
    for name, entry in named.entries.items():
        is_by_name = entry.adapter.matches_by_name and fitted.adapter.matches_by_name
        if entry.values.ndim == 2 and not is_by_name:  # its columns are targets
            entry = by_position(name, entry, ONE_ROW) if entry.adapter.matches_by_name else entry
            entry = entry._replace(values=entry.values[..., None], axes=(*entry.axes, UNLABELLED))
        parts.append(part := _read_regressors(of_one, name, entry))
        rows.add(name, part.axis.labels)
        if len(part.x) != len(parts[0].x):
            raise ValueError(f"{name} must have {len(parts[0].x)} rows, not {len(part.x)}")
    x = np.concatenate(np.broadcast_arrays(*(part.x for part in parts)), axis=2)
    return next((part for part in parts if part.adapter is not NUMPY), parts[0])._replace(x=x)


def read_new_rows(
    fitted: Schema, given: LabelledArray | NamedRegressors, by: Data, grouper: Grouper
) -> tuple[Array, Indices | None, Schema]:
    """The regressors as (row, target, regressor), each row's group or -1 for a null key, and the
    results' schema."""
    if isinstance(given, NamedRegressors):
        new = _read_named(fitted, given)
    else:
        new = _read_regressors(fitted, "X", given)
    if (by is None) != (fitted.by is None):
        raise ValueError("predict takes by=, each row's group, exactly when the fit has groups")
    groups = None
    if fitted.by is not None:
        is_key = new.is_one_row and (isinstance(by, tuple) or np.ndim(by) == 0)
        rows = RowLabels(len(new.x), new.axis, fitted.grid)
        keys = rows.read_keys("by", [by] if is_key else by)
        groups = find_groups(keys, fitted.by, grouper)
        if (groups < 0).any() and (is_new := (groups < 0) & ~keys.nulls()).any():
            raise ValueError(
                f"by holds {keys[int(is_new.argmax())]!r}, which is not a group of the fit"
            )
    schema = fitted._replace(
        adapter=new.adapter, rows=new.axis, fits="whole" if new.is_one_row else "row"
    )
    return new.x, groups, schema


def read_new_weights(schema: Schema, rows: int, weights: Data) -> Array:
    """As (row, target), for the rows of that schema."""
    labelled, targets = read_labelled("weights", weights), schema.sizes[1]
    if labelled.values.ndim > 0 and schema.fits == "whole" and labelled.values.size > 1:
        labelled = as_one_row(labelled)
    if labelled.values.ndim > 0 and labelled.adapter.matches_by_name and schema.rows.dims:
        labelled = line_up("weights", labelled, schema.rows.dims[0], schema.grid, False)
    values = labelled.values
    if values.shape not in ((), (rows,), (rows, targets)):
        raise ValueError(
            f"weights must be a number or one for each of X's {rows} rows, "
            f"not have the shape {values.shape}"
        )
    known = ("index", "X", schema.rows.labels), ("columns", "y", schema.y_names)
    for axis, (what, owner, labels) in zip(labelled.axes, known, strict=False):
        check_same(what, "weights", axis.labels, owner, labels)
    check_weights("weights", np.atleast_1d(values))
    return values if values.ndim == 2 else values.reshape(-1, 1)


def _is_one_row(labelled: LabelledArray, fitted: Schema) -> bool:
    targets = [(dim,) for dim in fitted.grid if dim != VARIABLES]
    axes = [axis for axis in labelled.axes if axis.dims not in targets]
    if len(axes) != 1:
        return not axes
    labels, dims, names = axes[0].labels, axes[0].dims, fitted.x_names
    if dims and dims in (fitted.rows.dims, fitted.regressors.dims, (VARIABLES,)):
        return dims != fitted.rows.dims
    if labels and names and len(labels) == len(names) and not first_difference(labels, names):
        return True
    return fitted.sizes[2] != 1 and not (names and labelled.name in names.items())


def _row_dim(labelled: LabelledArray, fitted: Schema) -> Hashable:
    dims = [axis.dims[0] for axis in labelled.axes]
    known = (*fitted.grid, *fitted.regressors.dims, VARIABLES)
    usual = [dim for dim in (ONE_ROW, *fitted.rows.dims) if dim in dims]
    return (*usual, *(dim for dim in dims if dim not in known), *fitted.rows.dims)[0]


def find_groups(keys: Labels, known: Labels, grouper: Grouper) -> Indices:
    """The place of each key among those known, or -1."""
    if len(keys.levels) == len(known.levels) > 1:
        names = [[level.name for level in labels.levels] for labels in (keys, known)]
        if None not in names[0] + names[1]:
            check_same("columns", "by", Labels.of(names[0]), "the fit", Labels.of(names[1]))
    if len(keys) == 0:
        return np.empty(0, np.int64)
    given = grouper.number_rows(keys, "by")
    distinct = keys.take(given.first_rows)
    numbers = {key: number for number, key in enumerate(comparable(known))}
    found = np.array([*(numbers.get(key, -1) for key in comparable(distinct)), -1], np.int64)
    return np.asarray(found[given.of_rows])
