"""Arguments that hold one label a row: `by`, `time` and a mask for `at`."""

from typing import Any, NoReturn

import numpy as np

from ._checks import as_array, is_null
from ._extras import library_of
from ._frames import check_same_index
from ._types import Array, Data, Indices


def read_keys(name: str, keys: Data, index: Any, rows: int) -> Data:
    """A pandas Index, a Polars Series or an array, of the right length and with no null."""
    if isinstance(keys, str):
        if keys not in getattr(index, "names", ()):
            raise ValueError(
                f"{name}={keys!r} is not a level of y's index. Pass the column itself, "
                f"as in {name}=table[{keys!r}]"
            )
        keys = index.get_level_values(keys)
    library = library_of(keys)
    if library not in ("pandas", "polars") and not isinstance(keys, np.ma.MaskedArray):
        keys = _as_key_array(name, keys)
    if getattr(keys, "shape", None) is None:
        raise TypeError(f"{name} must hold one value a row, not be a {type(keys).__name__}")
    if library == "pandas":
        check_same_index(name, getattr(keys, "index", None), "y", index)
    if keys.shape != (rows,):
        raise ValueError(
            f"{name} must have one value for each of y's {rows} rows, not {keys.shape}"
        )

    if library == "pandas":
        import pandas as pd

        keys = keys if isinstance(keys, pd.Index) else pd.Index(keys, copy=False)
        nulls = pd.isna(keys.to_flat_index())
    elif library == "polars":
        nulls = (keys.fill_nan(None) if keys.dtype.is_float() else keys).is_null()
    else:
        nulls, keys = np.ma.getmask(keys), np.asarray(keys)
        if keys.dtype == object:
            nulls = nulls | np.fromiter(map(is_null, keys), bool, rows)
        elif keys.dtype.kind in "fmM":
            nulls = nulls | np.isnan(keys)
    if nulls.any():
        _refuse_null(name, int(np.argmax(np.asarray(nulls))), index)
    return keys


def _as_key_array(name: str, keys: Data) -> Array:
    array = as_array(name, keys)
    # NumPy turns NaN among strings into "nan", and 1 into "1".
    is_coerced = array.dtype.kind in "SU" and isinstance(keys, (list, tuple))
    return np.array(keys, dtype=object) if is_coerced else array


def _refuse_null(name: str, row: int, index: Any) -> NoReturn:
    label = "" if index is None else f" (label {index[row]})"
    raise ValueError(f"{name} is null in row {row}{label}: drop or fill such rows")


def take(keys: Data, rows: Indices) -> Data:
    return keys.gather(rows) if library_of(keys) == "polars" else keys[rows]
