"""Labels off: the numbers in a pandas or Polars object, and checks that labels agree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._checks import as_real, check_real_dtype
from ._extras import library_of
from ._types import Array, Data


class Table(NamedTuple):
    """One argument, taken apart."""

    values: Array  # or a Dask array, where that is allowed
    library: str = "numpy"
    index: Any = None
    columns: Any = None
    name: Any = None


def take_apart(name: str, data: Data, lazy: bool = False) -> Table:
    if type(data) is np.ndarray:
        return Table(as_real(name, data))
    library = library_of(data)
    if library == "pandas":
        return _from_pandas(name, data)
    if library == "polars":
        return _from_polars(name, data)
    if library == "dask" and not hasattr(data, "chunks"):
        raise TypeError(f"{name} is a Dask table: fit each partition, with map_partitions")
    if library == "dask" and lazy:
        check_real_dtype(name, data.dtype)
        if np.isnan(data.shape).any():
            raise ValueError(f"{name} has chunks of unknown size: call compute_chunk_sizes()")
        return Table(data)
    return Table(as_real(name, data))


def _from_pandas(name: str, data: Data) -> Table:
    import pandas as pd

    def convert(label: str, column: Data) -> Array:
        if isinstance(column.dtype, np.dtype):
            return as_real(label, column.to_numpy())
        if not (pd.api.types.is_numeric_dtype(column.dtype) or column.dtype.kind == "b"):
            raise TypeError(f"{label} must hold real numbers, not {column.dtype}")
        return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))

    if isinstance(data, pd.Series):
        return Table(convert(name, data), "pandas", data.index, name=data.name)
    if not isinstance(data, pd.DataFrame):
        return Table(convert(name, pd.Series(data)))
    dtypes = set(data.dtypes.to_numpy())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        values = as_real(name, data.to_numpy(dtype=None if len(dtypes) == 1 else np.float64))
    else:
        values = np.array(
            [convert(f"column {label!r} of {name}", column) for label, column in data.items()]
        ).T
    return Table(values, "pandas", data.index, data.columns)


def _from_polars(name: str, data: Data) -> Table:
    import polars as pl

    if not isinstance(data, (pl.Series, pl.DataFrame)):
        raise TypeError(f"{name} must be a Polars Series or DataFrame, not {type(data).__name__}")
    is_series = isinstance(data, pl.Series)
    schema = {data.name: data.dtype} if is_series else data.schema
    for label, dtype in schema.items():
        if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
            raise TypeError(f"column {label!r} of {name} must hold real numbers, not {dtype}")
    if set(schema.values()) not in ({pl.Float64}, {pl.Float32}):
        data = data.cast(pl.Float64)
    values = as_real(name, data.to_numpy())
    if is_series:
        return Table(values, "polars", name=data.name or None)
    return Table(values, "polars", columns=data.columns)


def _first_difference(ours: Sequence[Any], theirs: Sequence[Any]) -> str | None:
    for position, (one, other) in enumerate(zip(ours, theirs, strict=False)):
        if one is not other and (one != other) is not False and repr(one) != repr(other):
            return f"position {position} has {one!r} against {other!r}"
    if len(ours) == len(theirs):
        return None
    shared = min(len(ours), len(theirs))
    extra = max(ours, theirs, key=len)[shared]
    return f"there are {len(ours)} against {len(theirs)}, and only one has {extra!r}"


def check_same_index(name: str, index: Any, other_name: str, other: Any) -> None:
    if index is None or other is None or index.equals(other):
        return
    if difference := _first_difference(index, other):
        raise ValueError(
            f"the index of {name} differs from that of {other_name}: {difference}. "
            f"Align them first, as in {name}.reindex({other_name}.index)"
        )


def check_same_columns(name: str, columns: Any, other_name: str, other: Any) -> None:
    if columns is None or other is None or columns is other:
        return
    if hasattr(columns, "equals") and columns.equals(other):
        return
    if difference := _first_difference(list(columns), list(other)):
        raise ValueError(
            f"the columns of {name} differ from those of {other_name}: {difference}. "
            f"Align them first, by selecting the same columns in the same order"
        )
