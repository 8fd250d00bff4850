"""A fit in words and tables, for terminals and notebooks."""

import dataclasses
import html
import itertools
from typing import NamedTuple

import numpy as np

from .._fields import Status
from .._inputs.options import why_missing
from .._solvers.chunks import load
from .._types import Arrays
from . import inference
from .hypothesis import all_slopes, wald, why_untestable
from .raw_fit import RawFit

_MOST_TABLES, _MOST_IN_REPR = 10, 8
_WITH_FIT = Status.OK, Status.SINGULAR
_REMARKS = {
    Status.TOO_FEW: "There are fewer usable rows than coefficients, or than min_obs.",
    Status.SINGULAR: "The columns are linearly dependent, so some coefficients are not identified.",
    Status.OUT_OF_RANGE: (
        "float64 cannot hold a coefficient, meet the constraints, or see past one huge row."
    ),
}


class Summary(str):
    """Text that shows itself without quotes, and as HTML in a notebook."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


class _Table(NamedTuple):
    title: str
    cells: list[list[str]]  # the headings, then a row for each coefficient
    notes: list[str]

    def as_text(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.cells, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in self.cells
        ]
        rule = "-" * len(lines[0])
        return "\n".join([self.title, rule, lines[0], rule, *lines[1:], rule, *self.notes])

    def as_html(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            name, *rest = map(html.escape, cells)
            return f"<tr><th>{name}</th>{''.join(f'<{tag}>{cell}</{tag}>' for cell in rest)}</tr>"

        body = "".join(row(cells, "td") for cells in self.cells[1:])
        return (
            f"<table><caption>{html.escape(self.title)}</caption>"
            f"<thead>{row(self.cells[0], 'th')}</thead><tbody>{body}</tbody></table>"
            f"<p>{'<br>'.join(map(html.escape, self.notes))}</p>"
        )


def describe(raw: RawFit) -> str:
    schema, status = raw.schema, raw.arrays["status"]
    sizes = {str(schema.fits): status.shape[1]} if schema.fits in ("row", "group") else {}
    is_single = not sizes and schema.sizes[1] == 1
    sizes |= {"target": schema.sizes[1], "regressor": schema.sizes[2]}
    shape = ", ".join(_count(size, name) for name, size in sizes.items())
    if not isinstance(status, np.ndarray):
        return f"<Fit: {shape}; lazy>"
    if is_single:
        values = inference.coefficients(raw.arrays, raw.options.intercept).ravel()
        pairs = zip(raw.coefficient_names.items(), values[:_MOST_IN_REPR], strict=False)
        shown = [f"{name}={value:.6g}" for name, value in pairs]
        shown += [f"and {len(values) - len(shown)} more"] * (len(values) > len(shown))
        return f"<Fit of {raw.target_title(0)}: {', '.join(shown)}; {Status(status.item()).name}>"
    counts = {code.name: np.count_nonzero(status == code.value) for code in Status}
    found = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return f"<Fit: {shape}; {found or 'no fits'}>"


def _count(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def summarise(raw: RawFit) -> Summary:
    groups, targets = raw.arrays["status"].shape[1:]
    shown = itertools.islice(itertools.product(range(groups), range(targets)), _MOST_TABLES)
    fields = "status", *raw.fields("fits")
    status = raw.arrays["status"]
    if not isinstance(status, np.ndarray) or np.isin(status, _WITH_FIT).any():
        fields += raw.fields("matrices")
    shown_arrays = load({name: raw.array(name)[:, :_MOST_TABLES, :_MOST_TABLES] for name in fields})
    tables = [_tabulate(raw, shown_arrays, group, target) for group, target in shown]
    if (hidden := groups * targets - len(tables)) > 0:
        tables[-1].notes.append(f"{hidden:,} more fits are not shown: see to_frame().")
    if tables and raw.edges is not None and (keyless := raw.schema.sizes[0] - raw.edges[-1]):
        tables[-1].notes.append(
            f"Left out of every group for a null key: {_count(keyless, 'row')}."
        )
    summary = Summary("\n\n".join(table.as_text() for table in tables))
    summary.html = "".join(table.as_html() for table in tables)
    return summary


def _tabulate(raw: RawFit, shown_arrays: Arrays, group: int, target: int) -> _Table:
    fit = {name: values[:, [group]][:, :, [target]] for name, values in shown_arrays.items()}
    intercept, notes = raw.options.intercept, _describe_fit(raw, fit, group)
    t = "z" if raw.options.cov == "known" else "t"
    columns = {"coef": inference.coefficients(fit, intercept)}
    if not raw.options.without_df:
        values, errors, df = inference.estimates(fit, raw.options)
        with np.errstate(all="ignore"):
            columns |= {"std err": errors, t: values / errors}
        try:
            bounds = inference.intervals(values, errors, df, 0.95)
            columns |= {f"P>|{t}|": inference.p_values(values, errors, df)}
            columns |= {"[0.025": bounds[0::2], "0.975]": bounds[1::2]}
            notes += _describe_test(dataclasses.replace(raw, arrays=fit, solve_again=None))
        except ImportError:
            notes.append("For p-values and intervals: pip install scipy")
    notes += _remarks(raw, fit)

    formats = {t: ".3f", f"P>|{t}|": ".4f"}
    cells = [["", *columns]] + [
        [str(name)]
        + [format(column[j].item(), formats.get(key, ".6g")) for key, column in columns.items()]
        for j, name in enumerate(raw.coefficient_names.items())
    ]
    title = f"Least squares of {raw.target_title(target)}"
    if raw.schema.by is not None:
        title += f" in group {raw.schema.by[group]}"
    return _Table(title, cells, notes)


def _describe_fit(raw: RawFit, arrays: Arrays, group: int) -> list[str]:
    options, fit = raw.options, {name: values.ravel() for name, values in arrays.items()}
    facts = [_count(fit["nobs"][0], "weighted row" if raw.is_weighted else "row")]
    if raw.edges is not None and (left_out := np.diff(raw.edges)[group] - fit["nobs"][0]):
        facts[0] += f" ({left_out:,} more left out)"
    facts.append(f"rank {fit['rank'][0]:.0f}")
    if options.absorbed_keys:
        facts.append(f"effects of {_count(options.absorbed_keys, 'key')} absorbed")
    if (restrictions := options.restrictions) is not None:
        count = restrictions.constraints.shape[1]
        facts += [_count(count, "constraint")] * (count > 0)
        facts += ["ridge"] * bool(restrictions.ridge.any())
        facts += ["bounds"] * (restrictions.bounds is not None)
    figures = [f"{'' if fit['centred'][0] else 'uncentred '}R2 {fit['r2'][0]:.4f}"]
    if options.absorbed_keys:
        figures.append(f"within R2 {fit['r2_within'][0]:.4f}")
    if not options.without_df:
        errors = f"{options.cov} errors"
        if options.cov == "HAC":
            errors += f" with {_count(options.hac_lags or 0, 'lag')}"
            if fit["times"][0] < fit["nobs"][0]:
                errors += f" over {_count(fit['times'][0], 'time')}"
        elif options.cov == "cluster":
            counts = " and ".join(f"{count:,.0f}" for count in fit["clusters"] if count > 0)
            errors = f"errors by {counts or 'no'} clusters"
        facts.append(errors)
        figures += [f"adjusted R2 {fit['r2_adj'][0]:.4f}", f"sigma {fit['sigma'][0]:.6g}"]
    figures.append(f"condition number {fit['condition_number'][0]:.3g}")
    return [", ".join(facts), ", ".join(figures)]


def _describe_test(single: RawFit) -> list[str]:
    if single.arrays["status"].item() not in _WITH_FIT:
        return []
    slopes = all_slopes(single)
    if why_untestable(single, slopes):
        return []
    test, counts = wald(single, slopes, np.zeros(1), True)
    count, statistic = np.ravel(counts)[0], test.statistic.item()
    df = inference.degrees(single.arrays, single.options).item()
    if not np.isnan(statistic):
        null = "that all slopes are zero" if count == len(slopes) else "against a constant"
        name = f"chi2({count})" if single.options.cov == "known" else f"F({count}, {df:.0f})"
        return [f"{name} {statistic:.6g} {null}, p-value {test.pvalue.item():.4g}"]
    if (clusters := _clusters(single.arrays)) and 1 <= df < count:
        return [f"There is no F test, since {count} slopes need over {count} {clusters}."]
    if clusters and count > 0 and np.isfinite(test.se).all():
        return [f"There is no F test, since the {clusters} leave some mix of slopes no variance."]
    return []


def _clusters(arrays: Arrays) -> str | None:
    """The word for the sets of rows whose scores the covariance sums first."""
    if "times" in arrays and arrays["times"].item() < arrays["nobs"].item():
        return "times"
    return "clusters" if "clusters" in arrays else None


def _remarks(raw: RawFit, fit: Arrays) -> list[str]:
    remarks = [remark] if (remark := _REMARKS.get(Status(fit["status"].item()))) else []
    if cause := raw.options.without_df:
        reason = why_missing("standard errors", cause)
        remarks.append(f"{reason[0].upper()}{reason[1:]}.")
        return remarks
    values, errors, df = inference.estimates(fit, raw.options)
    is_kept = (values != 0) | (raw.options.singular != "drop")
    clusters = _clusters(fit)
    if clusters and df.item() < 1:
        remarks.append(f"Errors need at least two {clusters}.")
    elif fit["df_resid"].item() > 0 and (np.isnan(errors) & ~np.isnan(values) & is_kept).any():
        if clusters:
            is_two_way = clusters == "clusters" and fit["clusters"][1].item() > 0
            cause = "came out negative, or is" if is_two_way else "is"
            remarks.append(
                f"A clustered variance {cause} zero whatever y is, as where a dummy marks one of "
                f"the {clusters}. So its error is NaN."
            )
        else:
            remarks.append("A row has leverage 1, so the errors of what it moves are NaN.")
    return remarks
