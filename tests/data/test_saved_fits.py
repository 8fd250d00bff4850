"""A pickled Fit or Curve opens in every later release. The files are never rewritten."""

import copy
import importlib.metadata
import lzma
import pickle

import numpy as np
import pytest
import saved_fits
from helpers import SAVED
from numpy.testing import assert_allclose, assert_equal
from packaging.version import Version

import leastwise as lw
from leastwise._results import saving
from leastwise._results.old_formats import migrate


def read(name):
    with lzma.open(SAVED / f"{name}.pickle.xz") as file:
        return pickle.load(file)


FILES = {
    name: read(name)
    for name in (
        "fit_format_1",
        "fit_format_4",
        "fits_of_0.4.0",
        "reference_fit_format_1",
        "reference_fit_format_2",
        "reference_fit_format_3",
    )
}


def open_saved(name, file="fit_format_1"):
    saved = FILES[file]["cases"][name][0]
    for library, version in FILES[file]["versions"].items():
        is_older = Version(importlib.metadata.version(library)) < Version(version)
        if is_older and library.encode() in saved:
            pytest.skip(f"{library} does not promise to read the pickles of a later version")
    return pickle.loads(saved)


def assert_answers_as_saved(opened, name, file):
    _, expected, columns = FILES[file]["cases"][name]
    found, found_columns = saved_fits.answers(*opened)
    if "r2_within" not in expected and found.pop("r2_within", None):  # new in format 4
        found_columns.remove("r2_within")
    assert (found.keys(), found_columns) == (expected.keys(), columns)
    for key, numbers in expected.items():
        assert_allclose(found[key], numbers, rtol=1e-9, atol=1e-12, err_msg=key)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "name"),
    [(file, name) for file in FILES if "reference" not in file for name in FILES[file]["cases"]],
)
def test_a_saved_fit_gives_the_answers_that_it_gave(file, name):
    assert_answers_as_saved(open_saved(name, file), name, file)


@pytest.mark.slow
@pytest.mark.without_core
@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("name", FILES["reference_fit_format_1"]["cases"])
def test_a_fit_of_the_reference_gives_its_answers_when_opened_and_saved_again(name, version):
    file = f"reference_fit_format_{version}"
    opened = open_saved(name, file)
    saved_again = pickle.loads(pickle.dumps(opened))
    assert_answers_as_saved(opened, name, file)
    assert_answers_as_saved(saved_again, name, file)


def test_a_singular_fit_in_format_1_tests_only_what_it_can_know():
    twins = open_saved("singular")[0]
    known = lw.ols(saved_fits.Y, saved_fits.X)
    assert_allclose(twins.test([0, 1, 2, 0]).estimate, known.beta[:, 0])
    absorbed = open_saved("singular absorb")[0]
    assert np.isnan(absorbed.test([1, 0]).estimate)
    assert absorbed.test([0, 1]).estimate == absorbed.beta[1]
    assert "linearly dependent" in absorbed.summary()


def test_earlier_formats_get_the_r2_within_that_they_can_know():
    fit = lw.ols(saved_fits.Y, saved_fits.X, absorb=[saved_fits.FIRM, saved_fits.YEAR])
    state = {"_raw": copy.deepcopy(fit._raw), "format_version": 3}
    del state["_raw"].arrays["r2_within"]
    assert_allclose(migrate(state)["_raw"].shape("r2_within"), fit.r2_within, rtol=1e-15)
    assert np.isnan(open_saved("absorb")[0].r2_within).all()


@pytest.mark.slow
def test_each_kind_comes_back_from_todays_format():
    for name, result, new_rows in saved_fits.cases():
        if "reference's" not in name:  # which is slow
            reopened = pickle.loads(pickle.dumps(result))
            expected = saved_fits.answers(result, new_rows)
            assert_equal(saved_fits.answers(reopened, new_rows), expected, name)


@pytest.mark.parametrize("fit", [lambda x: lw.ols(x, x), lambda x: lw.fit_polynomial(x, x, 1)])
def test_a_newer_format_is_refused_before_its_names_are_looked_up(monkeypatch, fit):
    result = fit(np.arange(5.0))
    assert repr(copy.deepcopy(result)) == repr(copy.copy(result)) == repr(result)
    with monkeypatch.context() as newer:
        newer.setattr(saving, "FORMAT", saving.FORMAT + 1)
        saved = pickle.dumps(result).replace(b"RawFit", b"NewFit")
    with pytest.raises(ValueError, match=r"format version 5.*upgrade leastwise"):
        pickle.loads(saved)
