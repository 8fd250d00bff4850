"""`update` and `extend` give what a batch gives."""

import itertools
import pickle

import numpy as np
import pytest
from exact import exact_restricted
from helpers import assert_close, assert_same_bits, market, results
from numpy.testing import assert_allclose, assert_array_equal

import leastwise
from leastwise import Status


@pytest.mark.slow
@pytest.mark.parametrize("window", [1, 7, 25, None])
@pytest.mark.parametrize("options", [{}, {"halflife": 6}, {"intercept": False}, {"stats": ()}])
@pytest.mark.parametrize(("targets", "regressors"), [(1, 1), (140, 2), (3, 7)])
def test_any_mix_of_updates_and_saves_equals_the_batch(rng, window, options, targets, regressors):
    Y, X = market(170, targets, regressors, gaps=0.05)
    X[40:90, 0], Y[160, 0] = 0.5, 1e200
    X = np.repeat(X[:, None], targets, axis=1)
    X[100:] += rng.normal(0, 0.001, X[100:].shape)
    weights = np.where(np.arange(170)[:, None] < 60, 1, rng.uniform(0.5, 2, Y.shape))
    options = {"min_obs": min(5, window or 5), "stats": "all"} | options
    batch = results(leastwise.rolling_ols(Y, X, window, weights=weights, **options))

    stream, row = leastwise.RollingStream(window, **options), 0
    while row < 170:
        end = min(170, row + rng.choice([0, 1, 1, 1, 1, 1, 3, 40]))
        rows = row if end == row + 1 else slice(row, end)
        # The design is shared, and unweighted, for as long as it can be.
        arguments = (
            Y[rows],
            X[rows, 0] if end <= 100 else X[rows],
            None if end <= 60 else weights[rows],
        )
        fit = stream.update(*arguments) if end == row + 1 else stream.extend(*arguments)
        expected = {name: values[rows] for name, values in batch.items()}
        assert_same_bits(fit, expected)
        if rng.random() < 0.2:
            stream = pickle.loads(pickle.dumps(stream))
        row = end


@pytest.mark.parametrize("window", [9000, None])
@pytest.mark.parametrize("options", [{}, {"halflife": 3000, "intercept": False}])
def test_a_stream_that_is_saved_around_its_folds_equals_the_batch(window, options):
    Y, X = market(27_000, 3, gaps=0.01)
    options = {"min_obs": 5, "stats": ["r2", "resid_oos"]} | options
    batch, stream = (
        leastwise.rolling_ols(Y, X, window, **options),
        leastwise.RollingStream(window, **options),
    )
    for begin, end in itertools.pairwise(
        [0, 8100, 8192, 8193, 8300, 16_384, 17_300, 17_301, 27_000]
    ):
        expected = {name: values[begin:end] for name, values in results(batch).items()}
        assert_same_bits(stream.extend(Y[begin:end], X[begin:end]), expected)
        stream = pickle.loads(pickle.dumps(stream))


@pytest.mark.parametrize("window", [9, None])
def test_the_reference_stream_agrees(window):
    Y, X = market(30, 2, gaps=0.1)
    options = {"min_obs": 6, "halflife": 8, "stats": "all"}
    ours, plain = (
        leastwise.RollingStream(window, **options) for leastwise in (leastwise, leastwise.reference)
    )
    assert_close(ours.extend(Y[:20], X[:20]), plain.extend(Y[:20], X[:20]))
    for y, x in zip(Y[20:], X[20:], strict=True):
        assert_close(ours.update(y, x), plain.update(y, x))


@pytest.mark.parametrize("window", [10, None])
def test_the_state_is_bounded(window):
    Y, X = market(3000)
    stream, sizes = leastwise.RollingStream(window, min_obs=5), []
    for y, x in zip(Y, X, strict=True):
        stream.update(y, x)
        sizes.append(len(stream.__getstate__()["payload"]))
    assert max(sizes[1000:]) <= max(sizes[:1000])


@pytest.mark.parametrize("bounds", [None, (0, 1)])
def test_constraints_under_decay_over_a_stale_column(rng, bounds):
    X = rng.normal(0, 0.01, (400, 4))
    y, (A, b) = (
        X.mean(axis=1) + rng.normal(0, 0.01, 400),
        (np.array([[1, 1, 1, 1], [1, 2, 3, 4]]), [1, 2.5]),
    )
    X[20:, 0] = 0
    options = {"min_obs": 10, "halflife": 2, "constraints": (A, b), "bounds": bounds}
    stream = leastwise.RollingStream(None, **options).extend(y, X)
    assert (stream.status[9:] == Status.OK).all()
    assert_allclose(stream.beta[9:] @ A.T, np.tile(b, (391, 1)), atol=1e-13)
    if bounds is None:
        weights = 0.5 ** (np.arange(400)[::-1] / 2)
        assert_allclose(stream.beta[-1], exact_restricted(y, X, weights, 0, (A, b)))


def test_a_stream_without_regressors(lw):
    stream = lw.RollingStream(2)
    assert_allclose(stream.extend([1, 3], None).alpha, [np.nan, 2])
    assert_allclose(stream.update(7, None).alpha, 5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, int, ">f8"])
def test_quick_updates_take_only_what_they_can_read(dtype):
    rows = np.random.default_rng(0).integers(0, 99, (30, 3)).astype(dtype)
    stream = leastwise.RollingStream(5)
    found = [stream.update(row[0], row[1:]).beta for row in rows]
    np.testing.assert_array_equal(found, leastwise.rolling_ols(rows[:, 0], rows[:, 1:], 5).beta)


@pytest.mark.parametrize("window", [50, None])
@pytest.mark.parametrize("kind", ["none", "integers", "dates", "some"])
def test_ticks_go_on_past_the_room_that_a_stream_has(window, kind):
    Y, X = market(2300, 1, 1, 0.02)
    y, x, steps = Y[:, 0], X[:, 0], np.arange(2300)
    times = {
        "none": [None] * 2300,
        "integers": steps.tolist(),
        "dates": list(np.datetime64("2000-01-01", "ns") + steps),
        "some": [step if step % 7 == 3 else None for step in range(2300)],
    }[kind]
    stream = leastwise.RollingStream(window, min_obs=5, stats=["resid_oos"])
    fits = [stream.update(*row, time=time) for *row, time in zip(y, x, times, strict=True)]
    batch = leastwise.rolling_ols(y, x, window, min_obs=5, stats=["resid_oos"])
    assert_array_equal([fit.beta for fit in fits], batch.beta)
    assert_array_equal([fit.resid_oos for fit in fits], batch.resid_oos)
    assert stream.last_time == (times[-1] if kind != "none" else None)
    if kind != "none":
        with pytest.raises(ValueError, match="is not after"):
            stream.update(1.0, 2.0, time=times[-1])
