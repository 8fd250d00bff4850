"""The core's folders are layers, and an include only ever points down."""

import re

import pytest
from helpers import ROOT

CPP = ROOT / "cpp"
STAGES = ["factor", "window", "solve", "kernel", "sweep", "stream"]
LAYERS = ["simd", "base", "linalg", "restricted", "model", "groups", "lstsq", "ols", "rolling"]
LAYERS += [f"rolling/{stage}" for stage in STAGES] + ["bindings"]
# Each library, and the only folder that may include it.
LIBRARIES = {"Eigen/": "linalg/eigen/", "pybind11/": "bindings/"}

pytestmark = pytest.mark.without_core


def includes():
    """Each file of the core with each that it includes, as paths within cpp/."""
    for path in CPP.rglob("*.[ch]pp"):
        name = path.relative_to(CPP).as_posix()
        if not name.startswith("third_party/"):
            for included in re.findall(r'^#include [<"](.+?)[>"]', path.read_text("utf-8"), re.M):
                yield name, included


def height(name):
    """A subfolder that is not listed belongs to its parent's layer."""
    places = [place for place, layer in enumerate(LAYERS) if name.startswith(f"{layer}/")]
    assert places, f"{name} is in no layer"
    return places[-1]


def test_includes_point_down():
    ours = [(name, included) for name, included in includes() if included.endswith(".hpp")]
    assert {height(name) for name, _ in ours} == set(range(len(LAYERS)))
    assert [pair for pair in ours if height(pair[1]) > height(pair[0])] == []


@pytest.mark.parametrize(("library", "folder"), [*LIBRARIES.items()])
def test_one_folder_knows_a_library(library, folder):
    users = [name for name, included in includes() if included.startswith(library)]
    assert users
    assert [name for name in users if not name.startswith(folder)] == []


def test_no_header_passes_eigen_on():
    users = [name for name, included in includes() if included == "linalg/eigen/eigen.hpp"]
    assert users
    assert all(re.fullmatch(r"linalg/eigen/\w+\.cpp", name) for name in users)
