"""A fit in long form."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

from .._fields import FIELDS, RESULTS, Field
from .._inputs.agreement import is_same_column
from .._labels import Labels, unused_name
from .._solvers.chunks import load
from .._types import Array, Indices
from .raw_fit import RawFit

# A column of labels: the name that it has if the user gave none, the labels, and which to take.
_Key = tuple[str, Labels, Indices]


def long_form(raw: RawFit) -> Any:
    schema, tables = raw.schema, raw.schema.adapter.for_tables()
    count, targets = raw.arrays["status"].shape[1:]
    fits = np.repeat(np.arange(count), targets)
    index: list[_Key] = []
    keys: list[_Key] = []
    if schema.fits == "row":
        rows, labels = raw.rows[fits], schema.rows.labels
        if labels is None or not tables.has_index:
            labels = Labels(np.arange(schema.sizes[0]))
        index += _keys("row", labels, rows)
        for key in _keys("group", schema.by, rows) + _keys("time", schema.time, rows):
            namesakes = (known for _, known, _ in index + keys if known.name == key[1].name)
            if key[1].name is None or not any(is_same_column(key[1], known) for known in namesakes):
                keys.append(key)
    elif schema.fits == "group":
        index += _keys("group", schema.by, fits)
    if schema.targets is not None or (not index and tables.has_index):
        index += _keys("target", schema.target_names, np.tile(np.arange(targets), count))

    names, wanted = dict[int, Hashable](), index + keys
    for is_ours in False, True:  # users' names are given out first
        for place, (default, labels, _) in enumerate(wanted):
            if (labels.name is None) == is_ours:
                names[place] = unused_name(default if is_ours else labels.name, names.values())
    taken = [(names[place], key.take(picks)) for place, (_, key, picks) in enumerate(wanted)]
    columns: dict[Hashable, Labels | Array] = dict(taken[len(index) :])
    for title, values in numbers_of(raw).items():
        columns[unused_name(title, {*names.values(), *columns})] = values
    return tables.write_table(dict(taken[: len(index)]), columns)


def _keys(default: str, labels: Labels | None, picks: Indices) -> list[_Key]:
    return [] if labels is None else [(default, level, picks) for level in labels.levels]


def table_fields(names: Collection[str], is_rolling: bool) -> list[Field]:
    """Those of the named results that are columns of a table of fits."""
    fields = (field for field in RESULTS if field.name in names and field.name != "coef_cov")
    return [field for field in fields if is_rolling or not field.per_row]


def numbers_of(raw: RawFit) -> dict[str, Array]:
    columns, fields = {}, table_fields(raw.arrays, raw.is_rolling)
    for name, array in load({field.name: raw.arrays[field.name] for field in fields}).items():
        titles = [name]
        if FIELDS[name].extent == "regressors" and raw.schema.has_regressors:
            titles = [f"{name}_{regressor}" for regressor in raw.schema.regressor_names.items()]
        for title, values in zip(titles, array, strict=True):
            if title in columns:
                raise ValueError(f"two columns would be named {title!r}: rename the regressors")
            columns[title] = values.ravel()
    return columns
