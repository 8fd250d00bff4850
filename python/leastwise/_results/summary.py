"""A single fit as a table, for terminals and notebooks."""

import html
import itertools
from typing import NamedTuple

import numpy as np

from .._fields import FIELDS, Status
from . import inference
from .outcome import Outcome

_MOST_TABLES = 10
_REMARKS = {
    Status.TOO_FEW: "There are fewer usable rows than coefficients.",
    Status.SINGULAR: "The columns are linearly dependent, so some coefficients are not identified.",
    Status.OUT_OF_RANGE: "A coefficient is beyond the range of float64.",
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


def summarise(outcome: Outcome) -> Summary:
    groups, targets = outcome.planes["status"].shape[1:]
    shown = itertools.islice(itertools.product(range(groups), range(targets)), _MOST_TABLES)
    tables = [_tabulate(outcome, group, target) for group, target in shown]
    if (hidden := groups * targets - len(tables)) > 0:
        tables[-1].notes.append(f"{hidden:,} more fits are not shown: see to_frame().")
    summary = Summary("\n\n".join(table.as_text() for table in tables))
    summary.html = "".join(table.as_html() for table in tables)
    return summary


def _tabulate(outcome: Outcome, group: int, target: int) -> _Table:
    own = {
        name: values[:, group, target]
        for name, values in outcome.planes.items()
        if name in FIELDS and not FIELDS[name].per_row
    }
    values, errors, df = inference.estimates(own, outcome.options.intercept)
    with np.errstate(all="ignore"):
        columns = {"coef": values, "std err": errors, "t": values / errors}
    notes = [
        f"{own['nobs'][0]:,} rows, rank {own['rank'][0]:.0f}, {outcome.options.cov} errors",
        f"R2 {own['r2'][0]:.4f}, adjusted R2 {own['r2_adj'][0]:.4f}, sigma {own['sigma'][0]:.6g}, "
        f"condition number {own['condition_number'][0]:.3g}",
    ]
    try:
        bounds = inference.intervals(values, errors, df, 0.95)
        columns |= {"P>|t|": inference.p_values(values, errors, df)}
        columns |= {"[0.025": bounds[0::2], "0.975]": bounds[1::2]}
    except ImportError:
        notes.append("For p-values and intervals: pip install scipy")
    if remark := _REMARKS.get(Status(own["status"][0])):
        notes.append(remark)

    formats = {"t": ".3f", "P>|t|": ".4f"}
    cells = [["", *columns]] + [
        [str(name)]
        + [format(column[j], formats.get(key, ".6g")) for key, column in columns.items()]
        for j, name in enumerate(outcome.coefficient_names.items())
    ]
    title = f"Least squares of {outcome.target_title(target)}"
    if outcome.legend.by is not None:
        title += f" in group {outcome.legend.by[group]}"
    return _Table(title, cells, notes)
