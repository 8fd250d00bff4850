"""The builds for each instruction set, and the choice among them."""

import os
import platform
import sys
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np
import pytest
from helpers import run_python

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


@pytest.mark.skipif("LEASTWISE_SIMD" in os.environ, reason="the build may be a sanitizer's")
@pytest.mark.parametrize("simd", BUILT)
def test_each_build_can_be_chosen_and_fits(simd):
    """`.ci/run` repeats all of the numerical tests on them."""
    code = """
        import leastwise as lw
        beta = lw.rolling_beta([1, 4, 9], [1, 2, 3], 3)[-1]
        print(lw.instruction_set(), round(beta, 9), round(lw.ols([1, 4, 9], [1, 2, 3]).beta, 9))
    """
    assert run_python(code, LEASTWISE_SIMD=simd) == f"{simd} 4.0 4.0"
