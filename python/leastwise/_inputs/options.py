"""The settings of a fit that do not depend on its rows."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np

from .._containers import container_of
from .._fields import ROLLING_STATISTICS
from .._types import CovarianceName, Floats, MethodName
from .checks import check_choice, check_count, check_flag, check_weights

MOST_THREADS = 1024


class Options(NamedTuple):
    """Each field is the argument of that name, checked. The core reads its struct from these."""

    intercept: bool = True
    stats: tuple[str, ...] = ()
    cov: str = "classical"
    hac_lags: int | None = None
    method: str = "auto"
    singular: str = "nan"
    window_weights: Floats | None = None  # the largest is 1
    threads: int | None = None
    degree: int | None = None  # of a polynomial: the regressors are these powers of x
    centres_r2: bool = False  # see cpp/model/options.hpp
    min_obs: int = 1  # never below the number of coefficients


def _check_stats(name: str, stats: object) -> tuple[str, ...]:
    if not isinstance(stats, Iterable):
        raise TypeError(f"{name} must be a list of names or 'all', not {stats!r}")
    names = [stats] if isinstance(stats, str) else list(stats)
    for own in names:
        check_choice(f"each of {name}", own, (*ROLLING_STATISTICS, "all"))
    return tuple(own for own in ROLLING_STATISTICS if own in names or "all" in names)


def _check_window_weights(name: str, given: object) -> Floats:
    values = np.array(container_of(given).read(name, given).values, np.float64, ndmin=1)
    check_weights(name, values)
    if np.isnan(values).any() or not values.any():
        raise ValueError(f"{name} must hold no NaN, and at least one positive entry")
    return np.asarray(values / values.max())


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "intercept": check_flag,
    "stats": _check_stats,
    "cov": partial(check_choice, choices=get_args(CovarianceName)),
    "hac_lags": partial(check_count, least=0),
    "method": partial(check_choice, choices=get_args(MethodName)),
    "singular": partial(check_choice, choices=("nan", "min_norm")),
    "window_weights": _check_window_weights,
    "threads": partial(check_count, most=MOST_THREADS),
}
_DEFAULTS = [(name, Options._field_defaults[name]) for name in _CHECKS]


def read_options(arguments: Mapping[str, Any], min_obs: int = 1, regressors: int = 0) -> Options:
    """From a call's arguments, of which any that the function lacks keep their defaults."""
    given = {
        name: _CHECKS[name](name, value)
        for name, default in _DEFAULTS
        if (value := arguments.get(name, default)) is not default
    }
    min_obs = max(min_obs, regressors + given.get("intercept", True))
    options = Options(**given, min_obs=min_obs)
    cov, hac_lags = options.cov, options.hac_lags
    if cov == "HAC" and hac_lags is None:
        raise ValueError("cov='HAC' needs hac_lags, the number of lags")
    if cov != "HAC" and hac_lags is not None:
        raise ValueError(f"hac_lags={hac_lags!r} applies only to cov='HAC', not cov={cov!r}")
    return options
