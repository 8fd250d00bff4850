"""The fixtures and markers of the whole suite."""

import os

import numpy as np
import pytest
from helpers import NUMERICAL_FOLDERS, market
from samples import FIRM, ROWS, TARGETS

import leastwise

os.environ["MPLBACKEND"] = "Agg"  # for scripts that the tests start, too
pytest.register_assert_rewrite("spikes")


@pytest.fixture(
    params=[
        leastwise,
        pytest.param(leastwise.reference, marks=[pytest.mark.without_core, pytest.mark.slow]),
    ],
    ids=["compiled", "reference"],
)
def lw(request):
    """A test that takes this runs on both implementations."""
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def clustered(rng):
    X = rng.normal(size=(120, 3))
    return 1 + X @ [0.5, 0.2, 0] + rng.gamma(2, size=120) + rng.normal(size=15)[FIRM], X


@pytest.fixture
def measured(rng):
    X, sigma = rng.normal(size=(40, 2)), rng.uniform(0.5, 2, 40)
    return 1 + X @ [0.3, -0.2] + 3 * sigma * rng.normal(size=40), X, sigma**-2


@pytest.fixture
def by_name(rng):
    """y, the mapping, and the same regressors in one array."""
    Y, X = market(ROWS, TARGETS, 1, 0.03)
    own = rng.normal(size=Y.shape).astype(np.float32)
    own[rng.random(Y.shape) < 0.02] = np.nan
    return Y, {"market": X[:, 0], "own": own}, np.stack(np.broadcast_arrays(X, own), axis=2)


def pytest_report_header():
    return f"leastwise instruction set: {leastwise.instruction_set()}"


def pytest_itemcollected(item):
    if item.path.parent.name in NUMERICAL_FOLDERS:
        item.add_marker("numerical")
