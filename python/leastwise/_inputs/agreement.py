"""Whether two arguments have the same labels, whatever their libraries and dtypes."""

import contextlib
from typing import Any

import numpy as np

from .._adapters import adapter_of
from .._clocks.times import Time, is_date_text, read_time, time_rank
from .._labels import Labels

_ADVICE = {
    "index": "Align them first, as in {name}.reindex({owner}.index), or xarray's reindex_like",
    "date": "Pass the rows of one date",
    "columns": "Align them first, by selecting the same columns in the same order",
    "rows": "Put them in the same order",
    "groups": "Put them in the sorted order of the keys, or pass an array without labels",
}


def comparable(labels: Labels, on_wall: bool = False) -> list[Any]:
    """Hashable values that are equal exactly where the labels mean the same."""
    if len(labels.levels) > 1:
        return list(zip(*(comparable(level, on_wall) for level in labels.levels), strict=True))
    if (nulls := labels.nulls()).any():
        present = iter(comparable(labels.take(np.flatnonzero(~nulls)), on_wall))
        return [None if is_null else next(present) for is_null in nulls]
    time = read_time("a label", labels) if time_rank(labels) else None
    if time is not None:
        return _comparable_times(time, on_wall)
    items = labels.items()
    return [_comparable_item(item, on_wall) for item in items] if labels.kind in "OUT" else items


def _comparable_item(item: Any, on_wall: bool) -> Any:
    """One of labels that may be of any mix of kinds, as those of a saved stream are."""
    if type(item) is int or (isinstance(item, str) and not is_date_text(item)):
        return item
    if isinstance(item, tuple):
        return tuple(_comparable_item(part, on_wall) for part in item)
    if (scalar := adapter_of(item).read_scalar(item)).nulls().any():
        return None
    with contextlib.suppress(ValueError):  # text that only looks like a date
        if time_rank(scalar) and (time := read_time("a label", scalar)):
            return _comparable_times(time, on_wall)[0]
    return item


def _comparable_times(time: Time, on_wall: bool) -> list[Any]:
    ticks = time.wall() if on_wall and time.wall else time.ticks
    family = time.kind, time.calendar, time.period, on_wall or time.wall is None
    return [(tick * time.tick, family) for tick in ticks.tolist()]


def first_difference(ours: Labels, theirs: Labels) -> str | None:
    if ours is theirs or ours.quickly_equals(theirs):
        return None
    one, other = comparable(ours), comparable(theirs)
    if one == other:
        return None
    shared = min(len(one), len(other))
    place = next((place for place in range(shared) if one[place] != other[place]), shared)
    if place == shared:
        extra = max(ours, theirs, key=len)[shared]
        return f"there are {len(one)} against {len(other)}, and only one has {extra!r}"
    difference = f"position {place} has {ours[place]!r} against {theirs[place]!r}"
    walls = comparable(ours, on_wall=True), comparable(theirs, on_wall=True)
    if walls[0] == walls[1] or _is_utc_of(ours, theirs) or _is_utc_of(theirs, ours):
        difference += ", and only the time zone differs"
    return difference


def is_same_column(key: Labels, level: Labels) -> bool:
    """A few rows tell most columns of a table apart."""
    if key is level or bool(time_rank(key)) != bool(time_rank(level)):
        return key is level
    few = np.arange(0, len(key), len(key) // 4 + 1)
    return not (first_difference(key.take(few), level.take(few)) or first_difference(key, level))


def _is_utc_of(naive: Labels, zoned: Labels) -> bool:
    are_dates = zoned.zone is not None and naive.kind == "M"
    return are_dates and np.array_equal(naive.to_numpy(), zoned.to_numpy())


def check_same(
    what: str, name: str, labels: Labels | None, owner: str, known: Labels | None
) -> None:
    """`what` is a key of _ADVICE. Where either side has no labels, they agree."""
    if labels is not None and known is not None and (difference := first_difference(labels, known)):
        verb = "differ from those" if what.endswith("s") else "differs from that"
        advice = _ADVICE[what].format(name=name, owner=owner)
        if difference.endswith("zone differs"):
            advice = "Give both the same zone, or neither any"
        raise ValueError(f"the {what} of {name} {verb} of {owner}: {difference}. {advice}")


class Agreement:
    """The labels of one axis: the first that an argument has, which the others must match."""

    def __init__(self, what: str, labels: Labels | None = None, owner: str = "y") -> None:
        self.what, self.labels, self.owner = what, labels, owner

    def add(self, name: str, labels: Labels | None) -> None:
        if self.labels is None:
            self.labels, self.owner = labels, name
        else:
            check_same(self.what, name, labels, self.owner, self.labels)
