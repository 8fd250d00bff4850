"""Awkward scripts give the same output, files and exit status under python, run and compare."""

import json
import os
import py_compile
import subprocess
import sys
import textwrap
import zipfile

import pytest

pytestmark = pytest.mark.without_core
SCRIPTS = {
    "a file left open": """
        def square(i): return i * i
        out = open("out.txt", "w")
        out.write(str(square(12)))
    """,
    "a class's file left open, and an exit status": """
        import csv, sys
        class Table:
            writer = csv.writer(open("out.csv", "w"))
        Table.writer.writerow([1, 2])
        sys.exit(3)
    """,
    "queued jobs, and a class pickled at exit": """
        import atexit, multiprocessing, pickle, time
        from concurrent.futures import ProcessPoolExecutor
        class Model: pass
        def work(number):
            time.sleep(0.02)
            print(number, flush=True)
        if __name__ == "__main__":
            atexit.register(lambda: open("model", "wb").write(pickle.dumps(Model())))
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            for number in range(5):
                pool.submit(work, number)
    """,
    "a thread that outlives the last line": """
        import threading, numpy as np
        def late(): print(np.linalg.lstsq(np.eye(3, 2), np.ones(3), None)[0], NAME)
        NAME = "still here"
        threading.Timer(0.2, late).start()
    """,
    "an error": """
        out = open("out.txt", "w")
        out.write("so far")
        def fail(): return 1 / 0
        fail()
    """,
    "an error with a hook": """
        import sys, traceback
        sys.excepthook = lambda kind, error, frames: print(len(traceback.extract_tb(frames)))
        raise KeyError
    """,
    "a syntax error": "def (",
    "a message as the status": "raise SystemExit('no data')",
    "Ctrl-C": "out = open('out.txt', 'w'); out.write('kept'); raise KeyboardInterrupt",
    "what it knows of itself": """
        'Its own docstring.'
        import os, sys, __main__
        x: int = 1
        print(sorted(name for name in globals() if "annotat" not in name))
        print(__doc__, __spec__, __package__, type(__loader__).__name__, type(__builtins__))
        print(__file__, sys.argv, sys.path, __main__.x, sys.flags, sys.warnoptions)
        print(os.environ.get("OMP_NUM_THREADS"), input())
    """,
    "another encoding": "# coding: latin-1\nprint(ascii('é'))",
    "a destructor": """
        class Log:
            def __del__(self): print("closed")
        log = Log()
    """,
    "a fork": """
        import os, sys
        if hasattr(os, "fork"):
            if os.fork() == 0:
                sys.exit(0)
            os.wait()
    """,
}
NO_CALLS = "leastwise: this process made no call"


def outcome(folder, words, options=(), script="job.py"):
    """It leaves only the script in the folder."""
    command = [sys.executable, *options, *words, script, "--", "-h", "--json"]
    done = subprocess.run(command, cwd=folder, input="typed", capture_output=True, text=True)
    files = {}
    for path in folder.iterdir():
        if path.is_file() and not path.name.startswith("job"):
            files[path.name] = path.read_bytes()
            path.unlink()
    return done.returncode, done.stdout, files, done.stderr


def check_alike(folder, **given):
    *expected, errors = outcome(folder, [], **given)
    assert outcome(folder, ["-m", "leastwise", "run"], **given) == (*expected, errors)
    *found, with_report = outcome(folder, ["-m", "leastwise", "compare"], **given)
    assert found == expected
    assert with_report.startswith(errors)
    assert with_report.count(NO_CALLS) + with_report.count("would save") == 1
    return expected


@pytest.mark.slow
@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_runs_as_under_python(tmp_path, name):
    (tmp_path / "job.py").write_text(textwrap.dedent(SCRIPTS[name]), "latin-1")
    check_alike(tmp_path)


def test_a_file_left_open_is_whole(tmp_path):
    (tmp_path / "job.py").write_text(textwrap.dedent(SCRIPTS["a file left open"]))
    assert outcome(tmp_path, ["-m", "leastwise", "run"])[:3] == (0, "", {"out.txt": b"144"})


@pytest.mark.slow
def test_pythons_options_are_kept(tmp_path):
    (tmp_path / "job.py").write_text(textwrap.dedent(SCRIPTS["what it knows of itself"]))
    options = ["-O", "-W", "error::UserWarning", *["-P"] * (sys.version_info >= (3, 11))]
    assert "optimize=1" in check_alike(tmp_path, options=options, script="./job.py")[1]


@pytest.mark.slow
@pytest.mark.parametrize("script", ["job.pyc", "job.pyz"])
def test_compiled_and_zipped_scripts(tmp_path, script):
    source = tmp_path / "job.py"
    source.write_text("import sys; print(__name__, __file__, sys.argv, sys.path)")
    py_compile.compile(str(source), str(tmp_path / "job.pyc"))
    with zipfile.ZipFile(tmp_path / "job.pyz", "w") as archive:
        archive.write(source, "__main__.py")
    assert check_alike(tmp_path, script=script)[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("module", ["jobs", "jobs.daily"])
@pytest.mark.parametrize("name", ["what it knows of itself", "a file left open"])
def test_a_module_runs_as_under_python(tmp_path, module, name):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/__init__.py").write_text("import sys; print(sys.argv)")
    text = textwrap.dedent(SCRIPTS[name]).replace("__spec__,", "__spec__.name,")
    for file in "__main__.py", "daily.py":
        (tmp_path / "jobs" / file).write_text(text)
    expected = outcome(tmp_path, ["-m"], script=module)
    assert expected[0] == 0
    for command in "run", "compare":
        found = outcome(tmp_path, ["-m", "leastwise", command, "-m"], script=module)
        assert found[:3] == expected[:3]


@pytest.mark.slow
@pytest.mark.parametrize("module", ["absent", "absent.part", "json.absent", "email", "sys", ".job"])
def test_a_module_that_cannot_run_gets_one_line(tmp_path, module):
    status, _, _, errors = outcome(tmp_path, ["-m", "leastwise", "run", "-m"], script=module)
    assert (status, errors.count("\n")) == (2, 1)
    assert repr(module) in errors


def compare(folder, *words):
    command = [sys.executable, "-m", "leastwise", "compare", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.slow
def test_the_report_waits_for_threads_and_replaces_an_earlier_one(tmp_path):
    (tmp_path / "job.py").write_text(
        textwrap.dedent(SCRIPTS["a thread that outlives the last line"])
    )
    for _ in range(2):
        assert "3x2" in compare(tmp_path, "--json", "report", "job.py").stderr
        assert [row["calls"] for row in json.loads((tmp_path / "report").read_text())] == [1]


@pytest.mark.slow
@pytest.mark.parametrize("content", ["print('a week of work')", "[1, 2]", '[{"task": 1}]', "\xff"])
def test_json_overwrites_no_other_file(tmp_path, content):
    (tmp_path / "precious").write_text(content, "latin-1")
    (tmp_path / "data.csv").write_text("1,2")
    done = compare(tmp_path, "--json", "precious", "data.csv")
    assert (done.returncode, (tmp_path / "precious").read_text("latin-1")) == (2, content)
    assert "no earlier report" in done.stderr


def test_json_does_not_overwrite_what_the_script_wrote(tmp_path):
    (tmp_path / "job.py").write_text("open('out', 'w').write('results')")
    assert "gets no report" in compare(tmp_path, "--json", "out", "job.py").stderr
    assert (tmp_path / "out").read_text() == "results"


def test_threads_limits_blas_in_the_same_process(tmp_path):
    (tmp_path / "job.py").write_text(
        "import os, threadpoolctl\n"
        "print(os.getppid(), *{pool['num_threads'] for pool in threadpoolctl.threadpool_info()})"
    )
    parent, *limits = compare(tmp_path, "--threads", "1", "job.py").stdout.split()
    assert set(limits) <= {"1"}
    assert int(parent) == os.getpid() or sys.platform == "win32"  # whose venvs have a launcher
