"""The plan that each kind of rolling call gets. tests/cpp/ has the edges of each choice."""

import numpy as np
import pytest
from helpers import market

import leastwise as lw
from leastwise._native import core

ROWS, WINDOW = 200, 50
NEVER = 2**63 - 1
IN_RUNS, IN_TURNS = np.arange(ROWS) // 100, np.arange(ROWS) % 2
TIED, UNEVEN = np.arange(ROWS) // 4, np.arange(ROWS) * 7 // 5


@pytest.fixture
def plan_of(monkeypatch):
    plans, rolling = [], core.rolling

    def spy(problem, fields, threads):
        plans.append(core.describe_plan(problem, fields))
        return rolling(problem, fields, threads)

    def plan_of(targets=32, regressors=1, window=WINDOW, y=None, X=None, **options):
        Y, shared = market(ROWS, targets, regressors)
        y, X = Y if y is None else y, shared if X is None else X
        lw.rolling_ols(y, X, window, min_obs=20, **options)
        return plans.pop()

    monkeypatch.setattr(core, "rolling", spy)
    return plan_of


def test_the_standard_workload_takes_every_fast_route(plan_of):
    expected = {
        "moves_rows": False,
        "gap": "none",
        "sweep": "tiles",
        "windows": "merge",
        "forecast": "none",
        "kernel.is_unrolled": True,
        "kernel.is_quick": True,
        "kernel.form": "lean",
        "kernel.is_centring": False,
        "tiles.in_strips": True,
        "tiles.keeping": "checkpoints",
        "tiles.widest": 2560,
        "tiles.shares_rotations": True,
        "tiles.most_repaired": 0.045,
        "tiles.general_takes_whole_tile": True,
        "tiles.reads_y_in_place": True,
        "tiles.copies_one_pack": True,
        "tiles.checks_y_in_strips": lw.instruction_set() == "avx512",
        "tiles.bypasses_cache": False,
        "strands.in_strips": True,
        "strands.writes_in_order": True,
        "strands.rows_per_load": 256,
        "strands.unsolved_rows": 19,
        "strands.least_stretched_rows": NEVER,
    }
    assert plan_of() == expected


# Each call, and what it changes in that plan.
CALLS = {
    "one series": ({"targets": 1}, {"sweep": "strands", "strands.in_strips": True}),
    "counts": ({"targets": 1, "stats": ["nobs"]}, {"strands.unsolved_rows": 0}),
    "a method": ({"method": "qr"}, {"sweep": "refits"}),
    "many regressors": ({"regressors": 7}, {"windows": "tree", "kernel.is_unrolled": False}),
    "window weights": (
        {"window_weights": np.ones(WINDOW)},
        {"windows": "rows anew", "tiles.in_strips": False},
    ),
    "statistics": (
        {"stats": ["r2", "beta_se"]},
        {"kernel.form": "plain", "tiles.in_strips": True},
    ),
    "weights": ({"weights": np.ones(ROWS)}, {"kernel.form": "plain", "tiles.in_strips": True}),
    "no intercept": (
        {"intercept": False},
        {"kernel.form": "plain", "kernel.is_centring": False, "tiles.in_strips": True},
    ),
    "r2 without an intercept": (
        {"intercept": False, "stats": ["r2"]},
        {"kernel.is_centring": True, "tiles.in_strips": False},
    ),
    "a ridge": ({"ridge": 1}, {"kernel.form": "lean restricted", "tiles.in_strips": True}),
    "a constraint without an intercept": (
        {"constraints": ([1], 1), "intercept": False},
        {"kernel.form": "any", "tiles.in_strips": True},
    ),
    "errors under a constraint": (
        {"constraints": ([1], 1), "stats": ["alpha_se"]},
        {"kernel.is_quick": False},
    ),
    "bounds": ({"bounds": (0, 1)}, {"kernel.is_quick": False}),
    "robust errors": (
        {"cov": "HC1", "stats": ["beta_se"]},
        {"kernel.is_quick": False, "tiles.widest": 128},
    ),
    "a half-life": (
        {"halflife": 10},
        {"kernel.form": "with relevance", "tiles.in_strips": True},
    ),
    "a half-life with statistics": (
        {"halflife": 10, "stats": ["r2"]},
        {"kernel.form": "any", "tiles.most_repaired": 0.2},
    ),
    "statistics of four regressors": ({"stats": ["r2"], "regressors": 4}, {"kernel.form": "any"}),
    "a half-life on four regressors": (
        {"halflife": 10, "regressors": 4},
        {"tiles.in_strips": False},
    ),
    "a window of time": (
        {"window": "50i", "time": np.arange(ROWS) * 2},
        {"kernel.form": "lean", "tiles.in_strips": True},
    ),
    "an expanding window": ({"window": None}, {"tiles.in_strips": True}),
    "one expanding series": ({"window": None, "targets": 1}, {"strands.least_stretched_rows": 240}),
    "robust errors of one expanding series": (
        {"window": None, "targets": 1, "cov": "HC0", "stats": ["beta_se"], "at": [-1]},
        {"strands.least_stretched_rows": NEVER},
    ),
    "some rows": (
        {"at": [99, 199]},
        {
            "tiles.in_strips": False,
            "tiles.keeping": "in cache",
            "tiles.most_repaired": 0.3,
            "strands.writes_in_order": False,
        },
    ),
    "groups in runs": ({"by": IN_RUNS}, {"tiles.in_strips": True, "strands.writes_in_order": True}),
    "groups in turns": (
        {"by": IN_TURNS},
        {"moves_rows": False, "tiles.in_strips": False, "strands.writes_in_order": False},
    ),
    "one series of groups in turns": (
        {"targets": 1, "by": IN_TURNS},
        {"moves_rows": True, "strands.in_strips": True, "strands.writes_in_order": True},
    ),
    "y by columns, of groups in turns": (
        {"y": np.ones((ROWS, 32), order="F"), "by": IN_TURNS},
        {"moves_rows": False},
    ),
    "a long y by columns, of groups in turns": (
        {"y": np.ones((9000, 32), order="F"), "X": np.arange(9000), "by": np.arange(9000) % 2},
        {"moves_rows": True, "tiles.in_strips": True},
    ),
    "own regressors": (
        {"X": np.ones((ROWS, 32, 1)).cumsum(axis=0)},
        {"tiles.shares_rotations": False, "tiles.reads_y_in_place": True, "tiles.widest": 384},
    ),
    "y by columns": (
        {"y": np.ones((ROWS, 32), order="F")},
        {"tiles.reads_y_in_place": False, "tiles.in_strips": True, "tiles.widest": 384},
    ),
    "resid_oos": (
        {"stats": ["resid_oos"]},
        {"forecast": "next row", "tiles.in_strips": True, "tiles.checks_y_in_strips": False},
    ),
    "resid_oos of tied times": (
        {"stats": ["resid_oos"], "time": TIED, "window": "20i"},
        {"forecast": "many rows", "tiles.in_strips": False},
    ),
    "an even gap": (
        {"gap": 5, "stats": ["fitted"]},
        {"forecast": "shifted row", "tiles.in_strips": True},
    ),
    "a gap for the slopes alone": ({"gap": 5}, {"forecast": "none", "kernel.form": "lean"}),
    "a gap in groups": (
        {"gap": 5, "stats": ["fitted"], "by": IN_RUNS},
        {"gap": "shift", "forecast": "shifted row", "tiles.in_strips": True},
    ),
    "a gap in groups in turns": (
        {"gap": 5, "targets": 1, "by": IN_TURNS},
        {"moves_rows": True, "gap": "shift", "strands.writes_in_order": True},
    ),
    "an uneven gap": (
        {"gap": "5i", "time": UNEVEN},
        {"gap": "all windows", "forecast": "none", "tiles.in_strips": True},
    ),
    "forecasts under an uneven gap": (
        {"gap": "5i", "time": UNEVEN, "stats": ["fitted"]},
        {"gap": "sources only", "forecast": "many rows"},
    ),
    "a gap with few sources": ({"gap": 1, "time": TIED}, {"gap": "sources only"}),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_route_of_a_call(plan_of, name):
    call, expected = CALLS[name]
    plan = plan_of(**call)
    assert {choice: plan[choice] for choice in expected} == expected


def test_strips_serve_every_unrolled_number_of_regressors(plan_of):
    for regressors in range(1, 8):
        is_unrolled = regressors <= core.most_unrolled
        assert plan_of(regressors=regressors)["tiles.in_strips"] == is_unrolled
