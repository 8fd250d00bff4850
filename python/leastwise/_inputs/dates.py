"""Dates as the one regressor. They count days, as do timedeltas.

Days since 1970 resolve only a third of a microsecond. So solvers get days since the earliest date,
and move the intercept back to 1970.
"""

import numpy as np

from .._adapters import Dates, LabelledArray, adapter_of
from .._clocks.times import NANOSECONDS, read_time, time_rank
from .._types import Array, Data

_DAY = NANOSECONDS["d"]


def read_regressors(
    name: str, data: Data, origin: int | None, any_shape: bool = False
) -> LabelledArray:
    """Dates count from `origin`, as in `Dates`, or for None from the earliest of them.

    With `any_shape`, they need not be one column.
    """
    adapter = adapter_of(data)
    try:
        return adapter.read(name, data)
    except TypeError as refusal:
        column = adapter.as_column(name, data, any_shape)
        if column is None or not time_rank(labels := column.labels):
            raise
        is_known = ~np.broadcast_to(labels.nulls(), len(labels))
        time = read_time(name, labels if is_known.all() else labels.take(np.flatnonzero(is_known)))
        if time is None:
            raise refusal from None
    if origin is None:
        origin = int(time.ticks.min()) * time.tick if is_known.any() else 0
    whole, rest = np.divmod(time.ticks, _DAY // time.tick)
    carried, rest = np.divmod(rest * time.tick - origin % _DAY, _DAY)
    days = np.full(len(labels), np.nan)
    days[is_known] = (whole + carried - origin // _DAY) + rest / _DAY
    numbers = column.refill(days)
    dates = Dates(time.family, origin) if is_known.any() else None
    return adapter_of(numbers).read(name, numbers)._replace(dates=dates)


def check_family(name: str, given: Dates | None, owner: str, known: Dates | None) -> None:
    """Numbers always pass: beside dates they are days since 1970."""
    if given is not None and (known is None or given.family != known.family):
        kind = "numbers" if known is None else known.family
        raise TypeError(f"{name} holds {given.family}, but {owner} {kind}")


def since_origin(days: Array, dates: Dates | None) -> Array:
    """From days since 1970."""
    if dates is None or dates.origin == 0:
        return days
    return np.asarray(np.subtract(days, dates.origin_days, dtype=np.float64))


def read_new_regressors(
    name: str, data: Data, fitted: Dates | None, shifts: bool, any_shape: bool = False
) -> LabelledArray:
    """After a fit on those dates, or on numbers. After dates, numbers are days since 1970,
    and `shifts` makes them count from the fit's origin, as dates do."""
    labelled = read_regressors(name, data, fitted.origin if fitted else 0, any_shape)
    check_family(name, labelled.dates, "the fit was on", fitted)
    origin = fitted if shifts and not labelled.dates else None
    return labelled._replace(values=since_origin(np.asarray(labelled.values), origin))
