"""Every example in the docs runs and prints what its page shows, and every picture is drawn."""

import doctest
import importlib
import json
import pkgutil
import re
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT
from numpy.testing import assert_allclose
from pages import PAGES, run_blocks
from peers import regress

import leastwise

DRAWN_BY_SCRIPTS = {"rolling_beta.png", "speed_and_digits.png"}  # which tests below run


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_blocks(page, pictures=tmp_path)
    shown = set(re.findall(r"images/(\w+\.png)\)", page.read_text("utf-8")))
    assert {path.name for path in tmp_path.glob("*.png")} == shown - DRAWN_BY_SCRIPTS
    for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("strip", [1, 8, 40])
def test_the_method_in_numpy(rng, strip):
    X, y = rng.normal(size=(100, 2)), rng.normal(size=100)
    y[rng.random(100) < 0.1] = np.nan
    found = run_blocks(ROOT / "docs/architecture.md").rolling(y, X, 21, strip)
    expected = leastwise.rolling_ols(y, X, 21, min_obs=3)
    assert_allclose(found[20:], np.c_[expected.alpha, expected.beta][20:], rtol=1e-9)
    used = ~np.isnan(y[-21:])
    assert_allclose(found[-1], regress(y[-21:][used], X[-21:][used]).params)


def test_docstrings():
    modules = pkgutil.walk_packages(leastwise.__path__, "leastwise.")
    names = [module.name for module in modules if "_core" not in module.name]
    outcomes = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(outcome.attempted for outcome in outcomes) > 20
    assert not any(outcome.failed for outcome in outcomes)
    assert all(getattr(leastwise, name).__doc__ for name in leastwise.__all__)


@pytest.mark.slow
@pytest.mark.without_core
def test_factor_exposures_agree_with_statsmodels(tmp_path):
    script, picture = ROOT / "docs/examples/factor_exposures.py", tmp_path / "beta.png"
    subprocess.run([sys.executable, script, picture], check=True)
    assert picture.stat().st_size > 10_000


@pytest.mark.slow
@pytest.mark.without_core
def test_the_chart_of_speed_and_digits_is_drawn_from_a_benchmarks_results(tmp_path):
    def timing(case, library, seconds):
        place = {"table": "Standard workload", "case": case, "library": library}
        return {"extra_info": place | {"against": [], "units": 1}, "stats": {"min": seconds}}

    made_up = {"leastwise": 1e-9, "pandas": 1e-7}
    timings = [timing(case, *item) for case in ("K = 1", "K = 1, gaps") for item in made_up.items()]
    times, picture = tmp_path / "times.json", tmp_path / "chart.png"
    machine = {"cpu": {"brand_raw": "a CPU"}}
    times.write_text(json.dumps({"machine_info": machine, "benchmarks": timings}))
    command = [sys.executable, "-m", "benchmarks.tools.chart", times, picture]
    subprocess.run(command, check=True, cwd=ROOT)
    assert picture.stat().st_size > 10_000


def test_the_citation_and_the_changelog_name_this_version():
    assert f"\nversion: {leastwise.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {leastwise.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
