"""What editors see. support/typed_usage.py has the types."""

import sys
from typing import get_args

import jedi
import pytest

import leastwise
from leastwise._fields import RESULTS, ROLLING_STATISTICS
from leastwise._types import StatisticName

pytestmark = pytest.mark.without_core


def test_each_result_has_its_own_help():
    texts = {getattr(leastwise.Fit, field.name).__doc__ for field in RESULTS}
    assert len(texts - {None}) == len(RESULTS)


def test_type_checkers_know_every_statistic():
    assert set(get_args(StatisticName)) == {*ROLLING_STATISTICS, "all"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("lw.ols(y, x).", {field.name for field in RESULTS}),
        ("lw.fit_polynomial(x, y, 2).fit.", {"r2", "beta_se"}),
        ("lw.ols(y, x, hac", {"hac_lags="}),
        ("lw.rolling_beta(y, x, 9, min_o", {"min_obs="}),
        ("lw.RollingStream(9).extend(y, x, wei", {"weights="}),
    ],
)
def test_an_editor_completes_results_and_keywords(line, expected, monkeypatch):
    # jedi cannot follow the import hook of an editable install, and finds the source without it.
    finders = [finder for finder in sys.meta_path if "editable" not in finder.__module__]
    monkeypatch.setattr(sys, "meta_path", finders)
    code = f"import leastwise as lw\nx = y = [1.0]\n{line}"
    script = jedi.Script(code, environment=jedi.InterpreterEnvironment())
    assert expected <= {completion.name for completion in script.complete()}
