"""Dates as the one regressor. They count days since 1970, and timedeltas count days."""

import numpy as np

from .._containers import NANOSECONDS, Record, container_of, read_time, time_rank
from .._types import Data
from .legend import Legend


def read_regressors(name: str, data: Data, any_shape: bool = False) -> Record:
    """With `any_shape`, dates need not be one column."""
    container = container_of(data)
    try:
        return container.read(name, data)
    except TypeError as refusal:
        column = container.as_column(name, data, any_shape)
        if column is None or not time_rank(labels := column.labels):
            raise
        is_known = ~np.broadcast_to(labels.nulls(), len(labels))
        time = read_time(name, labels if is_known.all() else labels.take(np.flatnonzero(is_known)))
        if time is None:
            raise refusal from None
    per_day, days = NANOSECONDS["d"] // time.tick, np.full(len(labels), np.nan)
    whole, rest = np.divmod(time.ticks, per_day)
    days[is_known] = whole + rest / per_day
    numbers = column.refill(days)
    return container_of(numbers).read(name, numbers)._replace(dates=time.family)


def read_new_regressors(name: str, data: Data, fitted: Legend, any_shape: bool = False) -> Record:
    """After a fit on dates, numbers are days."""
    record = read_regressors(name, data, any_shape)
    if record.dates not in (None, fitted.dates):
        raise TypeError(
            f"{name} holds {record.dates}, but the fit was on {fitted.dates or 'numbers'}"
        )
    return record._replace(values=np.asarray(record.values))
