"""The settings of a fit that do not depend on its rows."""

import functools
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np

from .._checks import check_choice, check_count, check_flag, check_weights
from .._containers import container_of
from .._fields import FIELDS, ROLLING_STATISTICS
from .._native import core
from .._types import CovarianceName, Floats, MethodName
from .legend import Legend
from .restrictions import Restrictions, read_restrictions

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
    x_origin: float = 0.0  # as in Legend
    restrictions: Restrictions | None = None
    min_obs: int = 1

    @property
    def without_df(self) -> str | None:
        return None if self.restrictions is None else self.restrictions.without_df

    @property
    def rolling_fields(self) -> tuple[str, ...]:
        stats = self.stats
        if not self.intercept and "coef_cov" in stats and "df_resid" in stats:
            stats = (*stats, "constant")  # for the default test
        return "alpha", "beta", *stats

    def ols_fields(self, *parts: str) -> tuple[str, ...]:
        """Those of the parts that `Field.part` names."""
        has_powers, has_df = self.degree is not None, self.without_df is None
        return _ols_fields(parts, self.intercept, self.cov, self.singular, has_powers, has_df)


@functools.cache
def _ols_fields(
    parts: tuple[str, ...], intercept: bool, cov: str, singular: str, has_powers: bool, has_df: bool
) -> tuple[str, ...]:
    wanted = {
        "shift": has_powers,
        "constant": not intercept,
        "clusters": cov == "cluster",
        "times": cov == "HAC",
        "unmeasured": cov in ("HC2", "HC3"),
        **dict.fromkeys(["filling", "variance_floor"], cov != "classical"),
        **dict.fromkeys(["null_vectors", "null_slack"], singular == "min_norm"),
    }
    return tuple(
        name
        for name, field in FIELDS.items()
        if field.of_ols and wanted.get(name, name != "status")
        if field.part in parts and (has_df or not field.needs_df)
    )


def why_missing(name: str, argument: str) -> str:
    return (
        f"a fit with {argument} has no {name}, since the usual degrees of freedom are wrong for it"
    )


def _check_stats(name: str, stats: object) -> tuple[str, ...]:
    if not isinstance(stats, Iterable):
        raise TypeError(f"{name} must be a list of names or 'all', not {stats!r}")
    names = [stats] if isinstance(stats, str) else list(stats)
    for own in names:
        check_choice(f"each of {name}", own, (*ROLLING_STATISTICS, "all"))
    return tuple(names)


def _choose_stats(options: Options) -> tuple[str, ...]:
    """For "all", it leaves out what the fit lacks, and what takes a pass over each window."""
    chosen = []
    for name in ROLLING_STATISTICS:
        cause = options.without_df if FIELDS[name].needs_df else None
        if name in options.stats and cause:
            raise ValueError(f"stats cannot be had: {why_missing(name, cause)}")
        if name in options.stats or (
            "all" in options.stats and not (cause or FIELDS[name].reads_rows)
        ):
            chosen.append(name)
    return tuple(chosen)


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
_USUAL = Options()


def read_options(arguments: Mapping[str, Any], min_obs: int = 1) -> Options:
    """From a call's arguments, of which any that the function lacks keep their defaults."""
    given = {}
    for name, default in _DEFAULTS:
        if name in arguments and arguments[name] is not default:
            given[name] = _CHECKS[name](name, arguments[name])
    restrictions = read_restrictions(arguments)
    if not given and restrictions is None and min_obs == 1:
        return _USUAL
    options = Options(**given, restrictions=restrictions, min_obs=min_obs)
    if options.stats:
        options = options._replace(stats=_choose_stats(options))
    if options.restrictions is not None:
        _check_restrictions(options, options.restrictions)
    cov, hac_lags = options.cov, options.hac_lags
    if cov == "HAC" and hac_lags is None:
        raise ValueError("cov='HAC' needs hac_lags, the number of lags")
    if cov != "HAC" and hac_lags is not None:
        raise ValueError(f"hac_lags={hac_lags!r} applies only to cov='HAC', not cov={cov!r}")
    return options


def _check_restrictions(options: Options, restrictions: Restrictions) -> None:
    if options.cov != "classical" and (cause := options.without_df):
        raise ValueError(f"cov={options.cov!r} does not apply: {why_missing('errors', cause)}")
    if options.singular == "min_norm" and restrictions.bounds is not None:
        raise ValueError("singular='min_norm' cannot keep to bounds: leave one of them out")
    # Labelled rows may yet turn out to be the constraints of different groups.
    if restrictions.row_labels is None:
        check_feasible(options)


def check_feasible(options: Options) -> None:
    """The core raises if no slopes satisfy the restrictions."""
    if (restrictions := options.restrictions) and "constraints" in restrictions.sizes:
        sized = restrictions.sized(restrictions.sizes["constraints"], "constraints")
        core.check_options(options._replace(restrictions=sized))


def fit_options(options: Options, legend: Legend) -> Options:
    """With what only the data can say."""
    if legend.dates is not None:
        options = options._replace(x_origin=legend.x_origin)
    if options.restrictions is None:
        return options
    own = options.restrictions.split_by_keys(legend.by)
    if options.restrictions.row_labels is not None:
        check_feasible(options._replace(restrictions=own))
    groups = legend.by if legend.fits == "group" else None
    own = own.fitted_to(legend.sizes[2], legend.columns["X"], groups)
    is_idle = own.without_df is None and own.constraints.size == 0
    return options._replace(restrictions=None if is_idle else own)
