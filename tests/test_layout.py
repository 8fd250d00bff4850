"""The rules of docs/architecture.md."""

import ast
import inspect
from pathlib import Path

import pytest

import leastwise
from leastwise import _ols, _rolling
from leastwise._fields import FIELDS
from leastwise._inputs.calls import _SETTINGS

ROOT = Path(leastwise.__file__).parent
LAYERS = ["_clocks", "_containers", "_inputs", "_solvers", "_results", "_stream"]
LIBRARIES = {"pandas", "polars", "pyarrow", "xarray", "dask", "cftime"}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_one_way_and_only_adapters_know_a_library(layer):
    paths = list((ROOT / layer).glob("*.py"))
    assert paths
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))):
        names = set()
        if isinstance(node, ast.ImportFrom):
            names = {(node.module or "").partition(".")[0]}
        elif isinstance(node, ast.Import):
            names = {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.Constant):
            names = {node.value}
        assert not names & set(LAYERS[LAYERS.index(layer) + 1 :])
        assert layer == "_containers" or not names & LIBRARIES


def test_type_checkers_see_every_option():
    for function, options in (
        (leastwise.rolling_ols, _rolling._OlsOptions),
        (leastwise.rolling_beta, _rolling._BetaOptions),
        (leastwise.ols, _ols._Options),
    ):
        assert set(function.__kwdefaults__) == set(options.__annotations__)


def test_every_result_is_documented():
    manual = (Path(__file__).parent.parent / "docs/results.md").read_text("utf-8")
    for name in (name for name, field in FIELDS.items() if not field.is_hidden):
        assert name in leastwise.Fit.__doc__
        assert f"`{name}`" in manual


def test_the_direct_path_of_rolling_beta_looks_at_every_argument():
    """It would silently ignore one that it does not know."""
    names = list(inspect.signature(leastwise.rolling_beta).parameters)
    assert {"y", "x", *_SETTINGS({name: name for name in names})} == set(names)
