"""`ridge`, `constraints` and `bounds`."""

from typing import Any, NamedTuple

import numpy as np

from .._adapters import LabelledArray, adapter_of
from .._clocks.times import time_rank
from .._labels import Labels
from .._types import Data, Floats
from .agreement import Agreement, check_same, comparable
from .schema import Schema

LARGEST_RIDGE = 1e200  # beyond it, the share of a penalty that the data have underflows


class Restrictions(NamedTuple):
    """Until `sized`, an axis of regressors has the length 1 where one number serves them all."""

    ridge: Floats  # (regressor,)
    constraints: Floats  # [A b] as (group, constraint, regressor + 1)
    bounds: Floats | None  # (2, regressor)
    sizes: dict[str, int]  # the number of regressors that each argument has, if it says
    columns: Agreement  # and their names
    groups: Agreement | None  # of the first axis of `constraints`, if it was given one
    row_labels: Labels | None  # of the constraints, unless they have groups or are only numbered

    @property
    def without_df(self) -> str | None:
        """The argument under which the usual degrees of freedom are wrong."""
        return "ridge" if self.ridge.any() else None if self.bounds is None else "bounds"

    def sized(self, regressors: int, owner: str = "X") -> "Restrictions":
        for name, size in self.sizes.items():
            if size != regressors:
                raise ValueError(f"{name} is for {size} regressors, but {owner} has {regressors}")
        constraints = self.constraints
        return self._replace(
            ridge=self.ridge * np.ones(regressors),
            constraints=constraints if constraints.size else np.empty((1, 0, regressors + 1)),
            bounds=None if self.bounds is None else self.bounds * np.ones(regressors),
        )

    def as_arguments(self) -> dict[str, Any]:
        """As lists and numbers, without labels or groups."""

        def as_builtin(values: Floats) -> Any:
            return values.item() if len(values) == 1 else values.tolist()

        (table,) = self.constraints
        return {
            "ridge": as_builtin(self.ridge),
            "constraints": (table[:, :-1].tolist(), table[:, -1].tolist()) if table.size else None,
            "bounds": None if self.bounds is None else tuple(map(as_builtin, self.bounds)),
        }

    def split_by_keys(self, by: Labels | None) -> "Restrictions":
        """Where the constraints are labelled by keys or dates, each is that of one group."""
        labels = self.row_labels
        if labels is None or not (any(map(time_rank, labels.levels)) or _share_keys(labels, by)):
            return self
        table = np.ascontiguousarray(self.constraints.swapaxes(0, 1))
        return self._replace(constraints=table, groups=Agreement("groups", labels), row_labels=None)

    def for_data(self, schema: Schema) -> "Restrictions | None":
        """None if they restrict nothing."""
        sized = self.split_by_keys(schema.by).sized(schema.sizes[2])
        check_same("columns", self.columns.owner, self.columns.labels, "X", schema.x_names)
        sized.check_groups(schema.by if schema.fits == "group" else None)
        return sized if sized.without_df or sized.constraints.size else None

    def check_groups(self, groups: Labels | None) -> None:
        """`groups` are the keys of ols(by=)."""
        if self.groups is None:
            return
        if groups is None:
            raise ValueError("constraints has an axis of groups or dates, which needs ols with by=")
        if len(self.constraints) not in (1, len(groups)):
            raise ValueError(
                f"constraints is for {len(self.constraints)} groups, but by has {len(groups)}: "
                "give it one for each key, in their sorted order"
            )
        check_same("groups", "constraints", self.groups.labels, "by", groups)


def _share_keys(labels: Labels, by: Labels | None) -> bool:
    if by is None:
        return False
    given = {key for level in labels.levels for key in comparable(level)}
    return any(not given.isdisjoint(comparable(level)) for level in by.levels)


def read_restrictions(ridge: Data, constraints: Data, bounds: Data) -> Restrictions | None:
    if constraints is None and bounds is None and type(ridge) in (int, float) and ridge == 0:
        return None
    sizes, columns = dict[str, int](), Agreement("columns")

    def per_regressor(name: str, data: Data) -> Floats:
        labelled = _read(name, data)
        if labelled.values.ndim > 1:
            raise ValueError(
                f"{name} must be a number or one for each regressor, "
                f"not have the shape {labelled.values.shape}"
            )
        if labelled.values.ndim == 1:
            sizes[name] = len(labelled.values)
            columns.add(name, _names(labelled, -1))
        return np.atleast_1d(labelled.values)

    penalties = per_regressor("ridge", 0 if ridge is None else ridge)
    if (wrong := ~((penalties >= 0) & (penalties <= LARGEST_RIDGE))).any():
        raise ValueError(f"ridge must be from 0 to {LARGEST_RIDGE:g}, not {penalties[wrong][0]}")
    limits = None
    if bounds is not None:
        if not (isinstance(bounds, tuple) and len(bounds) == 2):
            raise TypeError(f"bounds must be a tuple (low, high), not {bounds!r:.60}")
        _check_one_reading(bounds)
        low = per_regressor("low in bounds", _or_unlimited(bounds[0], -np.inf))
        high = per_regressor("high in bounds", _or_unlimited(bounds[1], np.inf))
        if len({len(low), len(high)} - {1}) > 1:
            raise ValueError(f"bounds has {len(low)} low ones and {len(high)} high ones")
        limits = np.array(np.broadcast_arrays(low, high))
        if (wrong := ~(low < high)).any():
            found = tuple(limits[:, wrong.argmax()].tolist())
            raise ValueError(f"bounds must be (low, high) with each low < high, not {found}")
    if constraints is None:
        return Restrictions(
            ridge=penalties,
            constraints=np.empty((1, 0, 0)),
            bounds=limits,
            sizes=sizes,
            columns=columns,
            groups=None,
            row_labels=None,
        )
    table, groups, row_labels = _read_constraints(constraints, columns)
    sizes["constraints"] = table.shape[2] - 1
    restrictions = Restrictions(
        ridge=penalties,
        constraints=table,
        bounds=limits,
        sizes=sizes,
        columns=columns,
        groups=groups,
        row_labels=row_labels,
    )
    return restrictions.sized(sizes["constraints"], "constraints")


def _check_one_reading(bounds: tuple[Data, Data]) -> None:
    """For two regressors, SciPy's pairs have the same shape as (low, high)."""
    if not all(isinstance(side, tuple) and len(side) == 2 for side in bounds):
        return
    # None becomes NaN. It is no limit in either reading, so it fails no comparison.
    table = _read("bounds", bounds).values
    is_valid = not ((table[0] >= table[1]).any() or (table[:, 0] >= table[:, 1]).any())
    if is_valid and table[0, 1] != table[1, 0]:
        raise ValueError(
            f"bounds={bounds} could be (low, high) or a pair for each regressor. Write (low, high) "
            f"with lists: {tuple(map(list, bounds))} if it is that, and else "
            f"{tuple(map(list, zip(*bounds, strict=True)))}"
        )


def _or_unlimited(given: Data, infinity: float) -> Data:
    if isinstance(given, (list, tuple)):
        return [infinity if side is None else side for side in given]
    return infinity if given is None else given


def _read(name: str, data: Data) -> LabelledArray:
    labelled = adapter_of(data).read(name, data)
    return labelled._replace(values=np.array(labelled.values, np.float64))


def _names(labelled: LabelledArray, axis: int, may_be_keys: bool = False) -> Labels | None:
    """None for labels that nobody chose. Keys may count from 0 too, but then they have a name."""
    labels = labelled.axes[axis].labels if -labelled.values.ndim <= axis else None
    if labels is None or (may_be_keys and labels.name is not None):
        return labels
    return None if labels.is_numbered() else labels


def _read_constraints(
    given: Any, columns: Agreement
) -> tuple[Floats, Agreement | None, Labels | None]:
    if not (isinstance(given, (tuple, list)) and len(given) == 2):
        raise TypeError(f"constraints must be a pair (A, b), not {given!r:.60}")
    left, right = _read("A in constraints", given[0]), _read("b in constraints", given[1])
    a, b = left.values, right.values
    if not 1 <= a.ndim <= 3:
        raise ValueError(
            f"A in constraints must have the shape (K,), (C, K) or (groups, C, K), not {a.shape}"
        )
    columns.add("constraints", _names(left, -1))
    rows = Agreement("rows", _names(left, -2, may_be_keys=True), "A")
    rows.add("b in constraints", _names(right, -1, may_be_keys=True))
    groups = Agreement("groups", _names(left, -3), "A")
    groups.add("b in constraints", _names(right, -2))
    count = a.shape[-2] if a.ndim > 1 else 1
    counts = {*a.shape[:-2], *b.shape[:-1]} - {1}
    if b.ndim > 2 or b.shape[-1:] not in ((), (1,), (count,)) or len(counts) > 1:
        raise ValueError(
            f"b in constraints must be a number or one for each row of A, "
            f"but they have the shapes {b.shape} and {a.shape}"
        )
    table = np.empty((max(counts, default=1), count, a.shape[-1] + 1))
    table[..., :-1], table[..., -1] = a, b
    if not np.isfinite(table).all():
        raise ValueError("constraints must be finite, but hold NaN, null or infinity")
    if a.ndim == 3 or b.ndim == 2:
        return table, groups, None
    return table, None, rows.labels if rows.labels and len(rows.labels) == count else None
