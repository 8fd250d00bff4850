"""A single fit at new rows."""

import dataclasses
from typing import Any

import numpy as np

from ._extras import library_of
from ._frames import Table, check_same_columns, take_apart
from ._keys import read_keys
from ._layout import Layout
from ._types import Array, Data, Indices, Planes


def evaluate(design: Array, solution: Array, null_vectors: Array, slack: Array) -> Array:
    """Rows of [1 X] times a solution, or NaN where another solution would give another value."""
    with np.errstate(all="ignore"):
        values = np.einsum("...j,...j->...", design, solution)
        is_known = np.isfinite(values)
        if null_vectors.any():
            along = np.einsum("...j,...ij->...i", design, null_vectors)
            size = np.einsum("...j,...ij->...i", abs(design), abs(null_vectors))
            is_known &= (abs(along) <= slack[..., None] * size).all(axis=-1)
    return np.where(is_known, values, np.nan)


def predict(planes: Planes, layout: Layout, X: Data, by: Data) -> Any:
    table, template = _read(X, layout)
    x, labels = table.values, layout.labels
    is_scalar = x.ndim == 0
    if labels.has_regressors:
        check_same_columns("X", table.columns, "the fit", labels.regressor_names)
    x = x.reshape(-1, 1, 1) if x.ndim < 2 else x[:, None] if x.ndim == 2 else x
    if x.shape[1:] not in ((1, layout.regressors), (layout.targets, layout.regressors)):
        raise ValueError(
            f"X must have rows of {layout.regressors} regressors, as in the shape "
            f"(rows, {layout.regressors}), not {table.values.shape}"
        )

    design = np.concatenate([np.ones((*x.shape[:2], 1)), x], axis=2)
    fits = _find_groups(layout, by, table.index, len(x))
    solution, null_vectors, slack = (
        planes[name].transpose(1, 2, 0) for name in ("solution", "null_vectors", "null_slack")
    )
    columns = layout.regressors + 1
    null_vectors = null_vectors.reshape((*solution.shape[:2], columns, columns))
    null_vectors = null_vectors[:, :, null_vectors.any(axis=(0, 1, 3))]
    values = evaluate(design, solution[fits], null_vectors[fits], slack[fits, :, 0])

    labels = dataclasses.replace(
        labels, library=table.library, index=table.index, template=template
    )
    result = dataclasses.replace(layout, labels=labels, rows=len(x))
    return result.arrange(values[None], [], "whole" if is_scalar else "row")


def _read(X: Data, layout: Layout) -> tuple[Table, Any]:
    template = layout.labels.template
    if template is None or library_of(X) != "xarray":
        return take_apart("X", X), None
    table, template = template.read_regressors(X)
    return table, template


def _find_groups(layout: Layout, by: Data, index: Any, rows: int) -> Indices:
    if (by is None) != (layout.groups is None):
        raise ValueError("predict takes by=, each row's group, exactly when the fit has groups")
    if by is None:
        return np.zeros(1, np.int64)
    known, keys = np.asarray(layout.groups), np.asarray(read_keys("by", by, index, rows))
    if known.dtype.kind == "M":
        keys = keys.astype(known.dtype)
    numbers = {key: number for number, key in enumerate(known.tolist())}
    try:
        return np.array([numbers[key] for key in keys.tolist()], np.int64)
    except KeyError as error:
        raise ValueError(f"by holds {error}, which is not a group of the fit") from None
