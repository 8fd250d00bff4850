"""An index of text or numbers that only spells dates, such as 03/04/2024 or 202403.

It is never the time, since it may have two readings. But its order can be checked.
"""

import itertools
import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._clocks.times import date_format_of
from .._labels import NO_DATE
from .._types import Array, Indices

_LEAST_SPELLED = 100_000  # a number below it has too few digits for a year and a month
_DIGITS = re.compile(r"\s*(\d{6}|\d{8})\s*")
# A time of day alone would count as today's, and a month alone as one of the year 1.
_YEAR_OR_DAY = re.compile(r"(?<![\d:.])\d+(?![\d:])")


def may_be_date(label: Any) -> bool:
    if isinstance(label, (int, float, np.integer, np.floating)):
        return bool(label >= _LEAST_SPELLED and date_format_of(np.array([float(label)])))
    text = str(label)
    if _DIGITS.fullmatch(text) and may_be_date(int(text)):
        return True
    return bool(_YEAR_OR_DAY.search(text)) and not _parse([text], format="mixed").hasnans


def read_spelled_dates(distinct: "pd.Index[Any]", counts: Indices) -> Iterator[Array]:
    """Each reading of the labels, as in `Labels.guess_dates`. `counts` has the rows of each."""
    if distinct.dtype.kind in "iuf":
        if date_format_of(numbers := distinct.to_numpy(np.float64)):
            yield numbers.astype(np.int64)
        return
    texts = np.array([str(label).strip() for label in distinct], object)
    is_digits = np.array([bool(_DIGITS.fullmatch(text)) for text in texts])
    numbers = texts[is_digits].astype(np.int64)
    if 2 * counts[is_digits].sum() > counts.sum() and date_format_of(numbers):
        yield _spread(numbers, is_digits)
        return
    is_date = ~_find_notes(texts)
    if 2 * counts[is_date].sum() <= counts.sum():
        return
    # One format for all is far quicker, where pandas can infer it.
    for spelling, is_day_first in itertools.product([None, "mixed"], [False, True]):
        dates = _parse(list(texts[is_date]), "raise", format=spelling, dayfirst=is_day_first)
        if not dates.hasnans:
            yield _spread(dates.asi8, is_date)


def _find_notes(texts: Array) -> Array:
    """Words that are no date in any reading."""
    is_note = np.array([not text or any(map(str.isalpha, text)) for text in texts])
    for spelling in None, "mixed":
        is_note[is_note] = _parse(list(texts[is_note]), format=spelling).isna()
    return is_note


def _spread(dates: Array, is_date: Array) -> Array:
    spread = np.full(len(is_date), NO_DATE, np.int64)
    spread[is_date] = dates
    return spread


def _parse(texts: list[str], errors: Any = "coerce", **options: Any) -> Any:
    """With NaT for what is no date."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of the very doubts about the format that are tried here
        try:
            dates = pd.to_datetime(texts, errors, utc=True, **options)
        except (ValueError, TypeError, OverflowError):
            return pd.DatetimeIndex([pd.NaT] * len(texts))
    return dates.where(dates.year != 1)
