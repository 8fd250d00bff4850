"""`python -m leastwise`. No test here depends on how long anything takes."""

import itertools
import json
import re
import subprocess
import sys

import numpy as np
import pytest

import leastwise as lw
from leastwise._switch import commands, comparison, timing, workloads

pytestmark = pytest.mark.without_core
SCRIPT = """
import os, sys, numpy as np, scipy.linalg, leastwise, neighbour
a, b = np.random.default_rng(0).normal(size=(2, 200, 3))
for _ in range(5):
    x = np.linalg.lstsq(a, b, None)[0]
scipy.linalg.lstsq(a.copy("F"), b.copy("F"), None, True, True, lapack_driver="gelss")
np.polyfit(a[:, 0], b, 2)
np.linalg.lstsq(a, b[:, :0], None)
print(__name__, (x == leastwise.lstsq(a, b)[0]).all(), *sys.argv[1:])
os.chdir("..")
sys.exit(3)
"""


def command(*words, folder=None):
    words = [sys.executable, "-m", "leastwise", *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, cwd=folder, timeout=600)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/job.py").write_text(SCRIPT)
    (tmp_path / "jobs/neighbour.py").touch()
    return tmp_path


@pytest.mark.slow
def test_with_no_command_it_checks_itself(tmp_path):
    done = command(folder=tmp_path)
    assert f"instruction set {lw.instruction_set()}" in done.stdout
    assert done.stdout.endswith("All results agree with NumPy's.\n")
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, "", [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "tasks"),
    [
        ("lstsq 300x4 2x9", ["lstsq 300x4", "lstsq 2x9"]),
        ("rolling --rows 60 --targets 1 --window 60", ["rolling 60x1"]),
        ("rolling --rows 90 --targets 9 --window 12 --regressors 3 --gaps .6", ["rolling 90x9"]),
    ],
)
def test_shapes_of_ones_own(tmp_path, words, tasks):
    done = command("--threads", 1, *words.split(), "--json", "out.json", folder=tmp_path)
    assert done.returncode == 0
    assert "threads 1\n" in done.stdout
    rows = json.loads((tmp_path / "out.json").read_text())
    assert [row.pop("task") for row in rows] == tasks
    assert all(row.pop("difference") < 1e-10 for row in rows)
    assert all(row["leastwise_seconds"] > 0 < row["rival_seconds"] for row in rows)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("lstsq 300by4", "300by4"),
        ("lstsq 0x4", "0x4"),
        ("lstsq", "ROWSxCOLUMNS"),
        ("lstsq 9x2 10000000x1000000", "memory"),
        ("lstsq 999999999999999999x999999999999999999", "memory"),
        ("lstsq 9x2 --threads 0", "--threads"),
        ("lstsq 9x2 --json nowhere/out.json", "--json"),
        ("rolling --rows 100", "--window"),
        ("rolling --regressors 9 --window 9", "--window"),
        ("rolling --regressors 101", "at most 100"),
        ("rolling --gaps nan", "--gaps"),
        ("rolling --targets 10000000000", "memory"),
        ("run absent.py", "absent.py"),
        ("compare", "SCRIPT"),
        ("fit", "fit"),
    ],
)
def test_a_bad_argument_gets_one_line(capsys, words, cause):
    with pytest.raises(SystemExit) as stopped:
        commands.main(words.split())
    out, err = capsys.readouterr()
    assert (stopped.value.code, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize("name", ["lstsq", "rolling", "run", "compare"])
def test_help(capsys, name):
    with pytest.raises(SystemExit, match="0"):
        commands.main([name, "--help"])
    assert ("--threads" in capsys.readouterr().out) == (name != "run")


def test_run_switches_a_script(folder):
    done = command("run", "jobs/job.py", "--help", "--", "--t", folder=folder)
    assert (done.returncode, done.stdout, done.stderr) == (3, "__main__ True --help -- --t\n", "")


@pytest.mark.slow
@pytest.mark.parametrize("threads", [[], ["--threads", 1]])
def test_compare_leaves_a_script_as_it_was(folder, threads):
    done = command("compare", *threads, "--json", "out", "jobs/job.py", "--json", folder=folder)
    assert (done.returncode, done.stdout) == (3, "__main__ False --json\n")
    sites = json.loads((folder / "out").read_text())
    calls = {site["task"].partition("job.py:")[2][:11]: site["calls"] for site in sites}
    assert calls == {"5": 5, "6": 1, "7 via numpy": 1, "8": 1}
    assert max(site["difference"] for site in sites) < 1e-12
    assert all(words in done.stderr for words in ("200x3", "hands 1 of them back"))
    assert re.search(r"5 +lstsq +200x3 +3 ", done.stderr)
    assert "would save" in done.stderr


def test_compare_reports_each_function_of_a_line(tmp_path):
    (tmp_path / "job.py").write_text(
        "import numpy as np\na = np.vander(range(30), 3)\n"
        "np.linalg.pinv(a), np.linalg.lstsq(a, a[:, 0])"
    )
    done = command("compare", "--json", "out", "job.py", folder=tmp_path)
    sites = json.loads((tmp_path / "out").read_text())
    assert sorted(site["function"] for site in sites) == ["lstsq", "pinv"]
    assert max(site["difference"] for site in sites) < 1e-12
    assert re.search(r"1 +pinv +30x3  ", done.stderr)
    assert re.search(r"1 +lstsq +30x3 +1 ", done.stderr)
    assert "lstsq and pinv took" in done.stderr


@pytest.mark.parametrize("share_of_cpu", [0.4, 1])
def test_compare_says_when_the_machine_was_too_busy(monkeypatch, share_of_cpu):
    clock = itertools.count(1)
    monkeypatch.setattr(comparison, "perf_counter", lambda: next(clock))
    monkeypatch.setattr(comparison, "thread_time", lambda: next(clock) * share_of_cpu / 2)
    running = comparison.Comparison()
    np.linalg.pinv(np.eye(3))
    assert ("too busy to tell" in running.finish()[0]) == (share_of_cpu < 1)


def test_compare_reports_ranks_and_outlives_an_error(tmp_path):
    """The original is planted, since whether LAPACK miscounts depends on its rounding."""
    (tmp_path / "job.py").write_text(
        "import numpy as np\n"
        "from leastwise._switch import patching\n"
        "route = patching._in_force[0]._router(lambda *_: ([1, 0], [], 2, []), np.linalg.lstsq)\n"
        "patching._in_force[0].undo()\n"
        "route(np.ones((3, 2)), np.ones(3), None)\n"
        "1 / 0"
    )
    done = command("compare", tmp_path / "job.py")
    assert done.returncode == 1
    assert "first 2 in the original and 1 in leastwise" in done.stderr
    assert "5e-01" in done.stderr
    assert "ZeroDivisionError" in done.stderr


def test_a_busy_machine_gets_no_speed_up(monkeypatch, capsys):
    monkeypatch.setattr(timing, "_share_of_cpus", lambda: 0.5)
    assert workloads.measure([workloads.Lstsq(9, 2)], [])
    out = capsys.readouterr().out
    assert "too busy to tell" in out
    assert "x " not in out


def test_a_wrong_answer_fails(monkeypatch, capsys):
    monkeypatch.setattr(workloads, "lstsq", lambda a, b: lw.lstsq(a, b * (1 + 1e-8)))
    assert not workloads.measure([workloads.Lstsq(9, 2)], [])
    assert "RESULTS DIFFER" in capsys.readouterr().out
    assert timing.relative_difference([1, np.nan], [1, 2]) == np.inf
