"""The settings of a fit that do not depend on its rows."""

import functools
from collections.abc import Callable, Iterable
from functools import partial
from typing import Annotated, Any, NamedTuple, get_args, get_type_hints

import numpy as np

from .._adapters import adapter_of
from .._checks import check_choice, check_count, check_flag, check_weights
from .._clocks.windows import Span, parse_span
from .._fields import FIELDS, OLS_STATISTICS, ROLLING_STATISTICS, SHARED
from .._types import CovarianceName, Floats, MethodName, SingularName
from .restrictions import Restrictions
from .schema import Schema

MOST_THREADS = 1024


def read_span(name: str, given: object) -> Span | None:
    """None unless it is a length of time."""
    if given is None or type(given) is int:
        return None
    if type(given) is Span:
        return given
    value = adapter_of(given).read_span(given)
    return None if value is None else parse_span(name, value, given)


def _check_gap(name: str, gap: object) -> int | Span:
    return read_span(name, gap) or check_count(name, gap, least=0)


def _check_stats(
    name: str, stats: object, known: tuple[str, ...] = ROLLING_STATISTICS
) -> tuple[str, ...]:
    if not isinstance(stats, Iterable):
        raise TypeError(f"{name} must be a list of names or 'all', not {stats!r}")
    names = [stats] if isinstance(stats, str) else list(stats)
    for statistic in names:
        check_choice(f"each of {name}", statistic, (*known, "all"))
    return tuple(names)


def read_ols_stats(stats: object) -> tuple[str, ...] | None:
    """As `Options.ols_stats`."""
    if type(stats) is str and stats == "all":
        return None
    names = _check_stats("stats", stats, OLS_STATISTICS)
    return None if "all" in names else tuple(name for name in OLS_STATISTICS if name in names)


def _check_window_weights(name: str, given: object) -> Floats:
    values = np.array(adapter_of(given).read(name, given).values, np.float64, ndmin=1)
    check_weights(name, values)
    if np.isnan(values).any() or not values.any():
        raise ValueError(f"{name} must hold no NaN, and at least one positive entry")
    return np.asarray(values / values.max())


def is_sandwich(cov: str) -> bool:
    """Whether it is measured from each row's residual."""
    return cov not in ("classical", "known")


def _one_of(names: object) -> Callable[[str, object], str]:
    return partial(check_choice, choices=get_args(names))


class Options(NamedTuple):
    """The arguments of these names. The core reads its struct from them.

    An annotation gives the check that `checked` applies, as check(name, value) -> value to keep.
    """

    intercept: Annotated[bool, check_flag] = True
    stats: Annotated[Iterable[str], _check_stats] = ()
    cov: Annotated[str, _one_of(CovarianceName)] = "classical"
    hac_lags: Annotated[int | None, partial(check_count, least=0)] = None
    method: Annotated[str, _one_of(MethodName)] = "auto"
    singular: Annotated[str, _one_of(SingularName)] = "nan"
    window_weights: Annotated[Floats | None, _check_window_weights] = None  # the largest becomes 1
    threads: Annotated[int | None, partial(check_count, most=MOST_THREADS)] = None
    gap: Annotated[Any, _check_gap] = 0  # becomes an int or a Span
    min_obs: int = 1
    restrictions: Restrictions | None = None
    absorbed_keys: int = 0  # how many `absorb` has. With any, `intercept` is False
    degree: int | None = None  # of a polynomial: the regressors are these powers of x
    x_origin: float = 0.0  # the day since 1970 from which a regressor of dates counts
    float32_regressors: tuple[int, ...] = ()  # as in Schema
    ols_stats: tuple[str, ...] | None = None  # those that a single fit finds, or None for all

    def checked(self) -> "Options":
        options = self
        for name, default, check in _CHECKS:
            given = getattr(self, name)
            if given is not default and (kept := check(name, given)) is not given:
                options = options._replace(**{name: kept})
        if options.stats:
            options = options._replace(stats=_choose_stats(options))
        _refuse_without_df(options.ols_stats or (), options)
        cov, hac_lags, restrictions = options.cov, options.hac_lags, options.restrictions
        if cov != "classical" and (cause := options.without_df):
            raise ValueError(f"cov={cov!r} does not apply: {why_missing('errors', cause)}")
        if restrictions and restrictions.bounds is not None and options.singular == "min_norm":
            raise ValueError("singular='min_norm' cannot keep to bounds: leave one of them out")
        if cov == "HAC" and hac_lags is None:
            raise ValueError("cov='HAC' needs hac_lags, the number of lags")
        if cov != "HAC" and hac_lags is not None:
            raise ValueError(f"hac_lags={hac_lags!r} applies only to cov='HAC', not cov={cov!r}")
        return options

    def for_data(self, schema: Schema) -> "Options":
        """With what only the data can say."""
        if schema.dates is None and self.restrictions is None and not schema.float32_regressors:
            return self
        restrictions = self.restrictions and self.restrictions.for_data(schema)
        return self._replace(
            x_origin=schema.x_origin,
            restrictions=restrictions,
            float32_regressors=schema.float32_regressors,
        )

    def absorbing(self, keys: int) -> "Options":
        if keys == 2 and self.cov in ("HC2", "HC3"):
            raise ValueError(
                f"cov={self.cov!r} needs each row's leverage, which is not found for two keys in "
                "absorb: use 'HC1'"
            )
        if keys == 2 and "leverage" in (self.ols_stats or ()):
            raise ValueError(
                "stats cannot have leverage, which is not found for two keys in absorb"
            )
        if self.singular == "min_norm":
            raise ValueError("singular='min_norm' does not apply beside absorb: leave it out")
        return self._replace(absorbed_keys=keys, intercept=False, x_origin=0.0)

    @property
    def window_reader(self) -> str | None:
        """The argument that needs the residuals of each window."""
        if is_sandwich(self.cov):
            return f"cov={self.cov!r}"
        return next((f"{name} in stats" for name in self.stats if FIELDS[name].reads_rows), None)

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
        """Those that every solver finds, of the parts that `Field.part` names."""
        has_df = self.without_df is None
        fields = _ols_fields(parts, self.intercept, self.absorbed_keys, self.cov, has_df)
        if self.ols_stats is None:
            return fields
        wanted = {"alpha", "beta", *self.ols_stats}
        if "df_resid" in wanted and any(FIELDS[name].by_cov for name in wanted):
            wanted |= {"clusters", "times"}  # for the degrees of freedom of Student's t
        if self.can_test:
            wanted |= {"constant", "centred_beta"}
        return tuple(name for name in fields if name in wanted)

    @property
    def can_test(self) -> bool:
        """Whether a single fit has what its tests and the intervals of its predictions need."""
        return self.ols_stats is None or {"coef_cov", "df_resid"} <= {*self.ols_stats}


_CHECKS = [
    (name, Options._field_defaults[name], check)
    for name, annotation in get_type_hints(Options, include_extras=True).items()
    for check in getattr(annotation, "__metadata__", ())
]


@functools.cache
def _ols_fields(
    parts: tuple[str, ...], intercept: bool, absorbed_keys: int, cov: str, has_df: bool
) -> tuple[str, ...]:
    wanted = {
        **dict.fromkeys(["constant", "centred_beta"], not (intercept or absorbed_keys)),
        "leverage": absorbed_keys < 2,
        "r2_within": absorbed_keys > 0,
        "clusters": cov == "cluster",
        "times": cov == "HAC",
    }
    return tuple(
        field.name
        for field in SHARED
        if field.of_ols and wanted.get(field.name, field.name != "status")
        if field.part in parts and (has_df or not field.needs_df)
    )


def why_missing(name: str, argument: str) -> str:
    reason = "the usual degrees of freedom are wrong for it"
    return f"a fit with {argument} has no {name}, since {reason}"


def _refuse_without_df(names: Iterable[str], options: Options) -> None:
    for name in names:
        if FIELDS[name].needs_df and (cause := options.without_df):
            raise ValueError(f"stats cannot be had: {why_missing(name, cause)}")


def _choose_stats(options: Options) -> tuple[str, ...]:
    """For "all", it leaves out what the fit lacks, and what takes a pass over each window."""
    names, cause = {*options.stats}, options.without_df
    lacking = [name for name in ROLLING_STATISTICS if cause and FIELDS[name].needs_df]
    _refuse_without_df((name for name in ROLLING_STATISTICS if name in names), options)
    if options.gap:
        if "resid_oos" in names:
            raise ValueError("stats cannot have resid_oos beside gap: resid is out of sample there")
        lacking.append("resid_oos")
    if "all" in names:
        names |= {name for name in ROLLING_STATISTICS if not FIELDS[name].reads_rows} - {*lacking}
    return tuple(name for name in ROLLING_STATISTICS if name in names)
