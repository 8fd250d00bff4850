"""Brings the state of a Fit or a Curve that an earlier release pickled up to date."""

import operator
from typing import Any

import numpy as np

from .._checks import require
from .._inputs.options import Options
from .._solvers.chunks import Chunked
from .._types import Array, Arrays
from .raw_fit import RawFit

# Where the reference kept, in the core's form, what is now its "estimate" and "noise".
_PACKED_IN_FORMAT_2 = {
    *("solution", "shift", "null_start", "null_table", "null_vectors", "null_slack"),
    *("origin", "root", "meat", "variance_floor", "unmeasured"),
}
_UNMEASURED_UNIT_IN_FORMAT_2 = 1e-10


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    """Returns the attributes. Format 1 did not state its version."""
    attributes = dict(state)
    version = attributes.pop("format_version", 1)
    raw = attributes.get("_raw")
    if raw is None or raw.is_rolling:
        return attributes
    if version < 2:
        _from_format_1(raw)
    if version < 4:
        _from_format_3(raw, version)
    if version < 3:
        _from_format_2(raw)
    return attributes


def _from_format_1(raw: RawFit) -> None:
    arrays = raw.arrays
    if "constant" in arrays:
        arrays["centred_beta"] = arrays["beta"]
    # Beside fixed effects it kept no null vectors, so nothing says what a singular fit identifies.
    if raw.options.absorbed_keys and "solution" in arrays:
        arrays["solution"] = arrays["solution"] + (0 * arrays["beta"]).sum(axis=0)


def _from_format_2(raw: RawFit) -> None:
    """Only the reference's fits change. Copies of a fit share `raw`, which changes only once."""
    arrays = raw.arrays
    if "estimate" in arrays or "estimate" not in raw.fields("fits"):
        return
    if isinstance(raw.solver, Chunked):
        for field in "estimate", "noise":
            arrays[field] = _pick_from_tasks(arrays, field)
    else:
        arrays["estimate"], noises = _unpack(arrays, raw.options)
        if "root" in arrays or raw.options.without_df:  # or else it was left for later
            arrays["noise"] = noises
    raw.arrays = {name: arrays[name] for name in arrays if name not in _PACKED_IN_FORMAT_2}


def _from_format_3(raw: RawFit, version: int) -> None:
    """`corr` is the root of `r2_within`, where it has a value. In format 1 it is that of `r2`."""
    if raw.options.absorbed_keys and "r2_within" not in raw.arrays:
        raw.arrays["r2_within"] = raw.arrays["corr"] ** 2 + (np.nan if version < 2 else 0)


def _pick_from_tasks(arrays: dict[str, Any], field: str) -> Any:
    """A lazy fit's tasks run today's reference, so their results have its fields too."""
    da, table = require("dask.array", "a lazy fit"), arrays["null_table"]
    (name,) = table.dask.dependencies[table.name]
    tasks = da.Array(table.dask, name, table.chunks, meta=np.empty(0, object))
    sizes = {"p": 1, "r": arrays["status"].shape[1]}
    pick, meta = operator.itemgetter(field), np.empty((0, 0, 0), object)
    return da.blockwise(pick, "prn", tasks, "n", new_axes=sizes, meta=meta)


def _unpack(arrays: Arrays, options: Options) -> tuple[Array, Array]:
    from ..reference._estimate import Estimate, Powers  # here, since the reference imports Fit

    names = _PACKED_IN_FORMAT_2.intersection(arrays) - {"null_table"}
    estimates = np.empty(arrays["status"].shape, object)
    noises = np.full(estimates.shape, None)
    for _, group, target in np.ndindex(estimates.shape):
        fit = {name: arrays[name][:, group, target].copy() for name in names}
        coefficients = fit["solution"].reshape(2, -1).sum(axis=0)
        entry = arrays["null_table"][fit["null_start"][0] :]
        powers = None
        if options.degree is not None:
            scale, offset = fit["shift"]
            powers = Powers(degree=options.degree, scale=scale, offset=offset)
        estimates[0, group, target] = Estimate(
            coefficients=coefficients,
            null_vectors=_unpack_null_vectors(entry, len(coefficients)),
            slack=entry[0],
            powers=powers,
        )
        if "root" in fit:
            noises[0, group, target] = _unpack_noise(fit)
    return estimates, noises


def _unpack_null_vectors(entry: Array, columns: int) -> Array:
    """An entry is the slack and a count. Each vector is then a count, and (column, value) pairs."""
    vectors = np.zeros((int(entry[1]), columns))
    start = 2
    for vector in vectors:
        end = start + 1 + 2 * int(entry[start])
        vector[entry[start + 1 : end : 2].astype(int)] = entry[start + 2 : end : 2]
        start = end
    return vectors


def _unpack_noise(fit: Arrays) -> Any:
    from ..reference._covariance import Sandwich
    from ..reference._estimate import Noise

    size = len(fit["origin"])
    floor, below_floor = fit.get("variance_floor", (0, 0))
    sandwich = Sandwich(
        meat=fit.get("meat", np.eye(size)).reshape(size, size),
        unmeasured=fit.get("unmeasured", np.empty(0)).reshape(-1, size)
        * _UNMEASURED_UNIT_IN_FORMAT_2,
        floor=floor,
        has_clusters=bool(np.isnan(below_floor)),
    )
    return Noise(origin=fit["origin"], bread=fit["root"].reshape(size, size), sandwich=sandwich)
