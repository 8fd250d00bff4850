"""A frame of constraints beside `by`, whose columns may say which group each row is for."""

from typing import Any

import numpy as np

from .._adapters import adapter_of
from .._groups import Grouper
from .._labels import Labels
from .._types import Data, Indices
from .agreement import Agreement
from .new_rows import find_groups
from .restrictions import Restrictions, read_restrictions
from .schema import Schema


def is_frame_of_constraints(constraints: Data) -> bool:
    is_pair = isinstance(constraints, (tuple, list)) and len(constraints) == 2
    return is_pair and len(adapter_of(constraints[0]).column_names(constraints[0])) > 0


def read_keyed(
    ridge: Data, constraints: Data, bounds: Data, schema: Schema, grouper: Grouper
) -> Restrictions:
    """As `read_restrictions`, once the schema has the keys of the groups."""
    frame, sides = constraints
    adapter, groups = adapter_of(frame), schema.by
    assert groups is not None
    names = adapter.column_names(frame)
    key_names = _find_key_columns(names, groups, schema.x_names)
    entries = adapter.select_columns(frame, [name for name in names if name not in key_names])
    restrictions = read_restrictions(ridge, (entries, sides), bounds)
    assert restrictions is not None
    if not key_names:
        _check_not_for_each_group(restrictions, groups)
        return restrictions
    if restrictions.groups is not None:
        raise ValueError(
            "b in constraints must be a number or one for each row of A, as A has keys"
        )
    keys = adapter.read_keys("A in constraints", adapter.select_columns(frame, key_names))[0]
    return _sorted_into(groups, find_groups(keys, groups, grouper), restrictions)


def _find_key_columns(names: list[Any], groups: Labels, regressors: Labels | None) -> list[Any]:
    """Those that are named as the keys are, or else those that are no regressor's."""
    others = [name for name in names if regressors is None or name not in regressors.items()]
    keys = [level.name for level in groups.levels]
    if all(key in others for key in keys):
        return keys
    is_rest = regressors is not None and len(names) - len(regressors) == len(others) == len(keys)
    return others if is_rest else []


def _check_not_for_each_group(restrictions: Restrictions, groups: Labels) -> None:
    """Without labels, every group would get every row. More rows than slopes are a sign too."""
    rows, regressors = restrictions.constraints.shape[1], restrictions.sizes["constraints"]
    has_labels = restrictions.row_labels is not None or restrictions.groups is not None
    if not has_labels and rows > 1 and (rows == len(groups) or rows > regressors):
        raise ValueError(
            f"A in constraints has {rows} rows for {len(groups)} groups, and nothing says which "
            "group each is for. Add the keys of by as columns. To give every group all of the "
            "rows, pass np.asarray(A)"
        )


def _sorted_into(groups: Labels, places: Indices, restrictions: Restrictions) -> Restrictions:
    """`places` has each constraint's group, or -1. Zeros fill up a group that has fewer."""
    rows = np.flatnonzero(places >= 0)
    rows = rows[np.argsort(places[rows], kind="stable")]
    counts = np.bincount(places[rows], minlength=len(groups))
    if not counts.all():
        raise ValueError(
            f"A in constraints has no row for the group {groups[int(counts.argmin())]!r}. To "
            "leave a group free, give it a row of zeros, with 0 in b"
        )
    (given,) = restrictions.constraints
    table = np.zeros((len(groups), counts.max(initial=0), given.shape[1]))
    starts = np.cumsum(counts) - counts
    table[places[rows], np.arange(len(rows)) - starts[places[rows]]] = given[rows]
    return restrictions._replace(constraints=table, groups=Agreement("groups"), row_labels=None)
