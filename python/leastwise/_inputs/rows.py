"""What the arguments say of their rows: labels, groups, and the order in time."""

from collections.abc import Collection, Hashable, Iterator, Sequence

import numpy as np

from .._containers import TIME_RANKS, Axis, Labels, Levels, Time, container_of, read_time, time_rank
from .._types import Data, Indices
from .agreement import Agreement, first_difference
from .checks import LARGEST_COUNT
from .groups import Grouping, group_rows, one_group, sort_within


class Rows:
    def __init__(self, count: int, axis: Axis, other_dims: Collection[Hashable] = ()) -> None:
        self.count, self.axis, self._other_dims = count, axis, other_dims
        self._index = Agreement("index", axis.labels)

    def add(self, name: str, axis: Axis) -> None:
        """The row axis of one more argument, whose labels stand in for any that y lacks."""
        if axis.dims and axis.dims[0] in self._other_dims:
            raise ValueError(
                f"{name} lies along {axis.dims[0]!r}, but the rows along {self.axis.dims[0]!r}"
            )
        if axis.labels is not None or axis.others:
            self._index.add(name, axis.labels)
            self.axis = self.axis._replace(
                labels=self._index.labels, others=self.axis.others or axis.others
            )

    def read_keys(self, name: str, data: Data) -> Labels:
        """One label a row, and no null. `data` may also name levels or coordinates."""
        keys = self._named(data)
        if keys is None:
            if np.isscalar(data):
                raise ValueError(
                    f"{name}={data!r} is not a level of y's index. Pass the column itself, "
                    f"as in {name}=table[{data!r}]"
                )
            keys, axis = container_of(data).read_keys(name, data)
            self.add(name, axis)
        return self._checked(name, keys)

    def read_picks(self, at: Data) -> Indices:
        """The rows that positions or a mask name."""
        if isinstance(at, slice):
            return np.arange(*at.indices(self.count))
        at = [at] if np.isscalar(at) or getattr(at, "ndim", 1) == 0 else at
        picks, axis = container_of(at).read_keys("at", at)
        if picks.kind == "b" or (
            picks.kind == "O" and any(isinstance(item, (bool, np.bool_)) for item in picks.items())
        ):
            self.add("the mask in at", axis)
            values = (
                np.array(self._checked("the mask in at", picks).items())
                if picks.kind == "O"
                else self._checked("the mask in at", picks).plain()
            )
            if values.dtype == bool:
                return np.flatnonzero(values)
        if picks.nulls().any():
            raise ValueError("at holds a null: drop it")
        values = picks.plain()
        if values.dtype.kind not in "iu" and len(values) > 0:
            raise TypeError(
                f"at must be row positions, a boolean mask or a period such as '1mo', not {values.dtype}"
            )
        rows = np.minimum(values.astype(float), LARGEST_COUNT).astype(np.int64)
        if (outside := (rows < -self.count) | (rows >= self.count)).any():
            raise ValueError(f"at holds position {values[outside][0]}, but y has {self.count} rows")
        return np.where(rows < 0, rows + self.count, rows)

    def group(self, by: Labels | None) -> Grouping:
        return one_group(self.count) if by is None else group_rows(by)

    def in_time(
        self, by: Labels | None, time: Labels | None, sorts_index: bool
    ) -> tuple[Grouping, Time | None]:
        """Each group's rows in order of time.

        Without `time` that is the dates of the index. Windows need those in order already. With
        `sorts_index` they may come in any order, but for that reason may not repeat.
        """
        grouping = self.group(by)
        if time is not None:
            times = read_time("time", time)
            if times is None:
                found = "several columns" if len(time.levels) > 1 else f"such values as {time[0]!r}"
                raise TypeError(f"time must hold datetimes or integers, or timedeltas, not {found}")
            return sort_within(grouping, times.ticks), times
        if self.axis.labels is None and not self.axis.others:
            return grouping, None
        if by is None and self.axis.labels is not None and len(self.axis.labels.levels) > 1:
            raise ValueError(
                "y has a MultiIndex, so its groups would mix. Name them with by=, "
                "or for a single series pass time="
            )
        dates, times = self._dates(by)
        if dates is None or times is None:
            return grouping, None

        in_order = sort_within(grouping, times.ticks)
        if by is None or sorts_index:
            for row in in_order.rows_at(
                in_order.steps_where(np.equal, in_order.sort(times.ticks))[:1]
            ):
                raise ValueError(
                    f"the index repeats the date {dates[int(row)]}{' in a group' * (by is not None)}. For a long "
                    "table, name the groups with by=; for one series with ties, pass time="
                )
        if in_order is not grouping and not sorts_index:
            row = grouping.rows_at(grouping.steps_where(np.less, grouping.sort(times.ticks)))[0]
            raise ValueError(
                f"the date index goes back in time at row {row} ({dates[int(row)]}): "
                "sort it first, with sort_index()"
            )
        return in_order, times

    def _dates(self, by: Labels | None) -> tuple[Labels | None, Time | None]:
        for candidates in time_candidates(self.axis, by):
            found = [(dates, times) for dates in candidates if (times := self._read_dates(dates))]
            if len(found) > 1:
                names = [dates.name for dates, _ in found]
                raise ValueError(
                    f"the time could be any of the levels or coordinates {names}: choose one with time="
                )
            if found:
                return found[0]
        return None, None

    def _read_dates(self, dates: Labels) -> Time | None:
        return read_time("the date index", self._checked("the date index", dates))

    def _named(self, data: Data) -> Labels | None:
        names = [data] if np.isscalar(data) else data
        levels = (*self.axis.others, *(() if self.axis.labels is None else self.axis.labels.levels))
        if not isinstance(names, (list, tuple)) or not 0 < len(names) <= len(levels):
            return None
        known = {level.name: level for level in levels if level.name is not None}
        if not all(np.isscalar(name) and name in known for name in names) or len(set(names)) < len(
            names
        ):
            return None
        return known[names[0]] if len(names) == 1 else Levels([known[name] for name in names])

    def _checked(self, name: str, keys: Labels) -> Labels:
        if len(keys) != self.count:
            raise ValueError(
                f"{name} must have one value for each of y's {self.count} rows, not {len(keys)}"
            )
        if (nulls := keys.nulls()).any():
            row, index = int(nulls.argmax()), self.axis.labels
            label = "" if index is None else f" (label {index[row]})"
            raise ValueError(f"{name} is null in row {row}{label}: drop or fill such rows")
        return keys


def time_candidates(axis: Axis, by: Labels | None) -> Iterator[list[Labels]]:
    """The labels of an axis that may be its time, by the strength of their claim.

    An index comes before other coordinates of the same kind. What groups the rows is never the time.
    """
    keys = () if by is None else by.levels

    def ranked(levels: Sequence[Labels]) -> list[tuple[int, Labels]]:
        dated = ((rank, level) for level in levels if (rank := time_rank(level)))
        return [
            (rank, level) for rank, level in dated if not any(is_same(key, level) for key in keys)
        ]

    index, others = ranked(() if axis.labels is None else axis.labels.levels), None
    for wanted in TIME_RANKS:
        yield [level for rank, level in index if rank == wanted]
        others = ranked(axis.others) if others is None else others
        yield [level for rank, level in others if rank == wanted]


def is_same(key: Labels, level: Labels) -> bool:
    """Whether two columns of one table are equal. A few rows tell most of them apart."""
    few = np.arange(0, len(key), len(key) // 4 + 1)
    return key is level or (
        bool(time_rank(key)) == bool(time_rank(level))
        and not first_difference(key.take(few), level.take(few))
        and not first_difference(key, level)
    )
