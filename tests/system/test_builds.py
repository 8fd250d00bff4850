"""The builds for each instruction set, and the choice among them."""

import os
import platform
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np
import pytest
from helpers import NUMERICAL_FOLDERS, ROOT, run_python

import leastwise as lw
from leastwise._native import core

X86 = ("x86_64", "AMD64")
BUILT = [name for name in core.instruction_sets() if find_spec(f"leastwise._core_{name}")]


def test_the_version_is_the_packages():
    assert lw.__version__ == version("leastwise")


def test_omp_num_threads_caps_the_default():
    code = "from leastwise._native import default_threads; print(default_threads())"
    assert run_python(code, OMP_NUM_THREADS="1") == "1"


@pytest.mark.skipif("LEASTWISE_SIMD" in os.environ, reason="the build may be a sanitizer's")
def test_kernels_are_unrolled_as_the_manual_says():
    is_x86_baseline = lw.instruction_set() == "baseline" and platform.machine() in X86
    assert core.most_unrolled == (1 if is_x86_baseline else 6)


def test_the_cpu_is_read_as_numpy_reads_it():
    runs = core.instruction_sets()
    numpy_found = np.array.__self__.__cpu_features__
    assert ("avx2" in runs) == (numpy_found["AVX2"] and numpy_found["FMA3"])
    if sys.platform != "darwin":  # which saves AVX-512's registers only once they are used
        assert ("avx512" in runs) == numpy_found["AVX512_SKX"]
        assert (runs[-1] == "avx512") == numpy_found["AVX512VBMI2"]
    if os.environ.get("LEASTWISE_EVERY_SIMD") == "ON":
        assert runs == BUILT


@pytest.mark.slow
@pytest.mark.skipif("LEASTWISE_SIMD" in os.environ, reason="an instruction set was chosen")
@pytest.mark.parametrize("folder", NUMERICAL_FOLDERS)
@pytest.mark.parametrize("simd", BUILT[:-1])
def test_the_numerical_tests_pass_on_the_other_builds_too(simd, folder):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--tb=short"]
    command += ["-m", "numerical and not without_core", ROOT / "tests" / folder]
    # The folders already run side by side, so this run must not start workers of its own.
    environment = os.environ | {"LEASTWISE_SIMD": simd, "PYTEST_ADDOPTS": ""}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:]
    assert f"instruction set: {simd}" in done.stdout
