"""Rolling betas from Zarr to Zarr, and one regression, on four times the workers' memory.

    python -m benchmarks.tools.out_of_core

It needs about 8 GB in the temporary folder.
"""

import tempfile
import time

import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster, progress

import leastwise as lw

WORKERS, MEMORY_LIMIT = 2, 500_000_000
ROWS, WINDOW, CHUNKS = 20_000, 252, (5000, 500)
TARGETS = 4 * WORKERS * MEMORY_LIMIT // (8 * ROWS)
TALL_COLUMNS, TALL_CHUNK = 10, 250_000
TALL_ROWS = ROWS * TARGETS // TALL_COLUMNS


def store(client, array, path):
    """Random numbers do not compress, so no time is spent trying."""
    target = zarr.create_array(
        path, shape=array.shape, chunks=array.chunksize, dtype=float, compressors=None
    )
    stored = client.compute(da.store(array, target, lock=False, compute=False))
    progress(stored)
    client.gather(stored)


def peak_memory():
    with open("/proc/self/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))


def rolling_betas(client, folder):
    market = np.random.default_rng(0).normal(0, 0.01, ROWS)
    noise = da.random.default_rng(1).normal(0, 0.02, (ROWS, TARGETS), chunks=CHUNKS)
    print(f"Writing {ROWS:,} rows of {TARGETS:,} targets, {noise.nbytes / 1e9:.1f} GB")
    store(client, noise + market[:, None], f"{folder}/returns")

    print("\nEstimating betas")
    start = time.perf_counter()
    returns = da.from_zarr(f"{folder}/returns")
    store(client, lw.rolling_beta(returns, market, WINDOW), f"{folder}/betas")
    seconds = time.perf_counter() - start

    found = zarr.open_array(f"{folder}/betas")[:, -20:]
    expected = lw.rolling_beta(zarr.open_array(f"{folder}/returns")[:, -20:], market, WINDOW)
    np.testing.assert_allclose(found, expected, atol=1e-13)
    return seconds


def one_regression(client, folder):
    """y is the last column. Each other one has a slope of 1, and the noise has a variance of 1."""
    shape, chunks = (TALL_ROWS, TALL_COLUMNS), (TALL_CHUNK, TALL_COLUMNS)
    noise = da.random.default_rng(2).normal(size=shape, chunks=chunks)
    print(f"Writing {TALL_ROWS:,} rows of {TALL_COLUMNS} columns, {noise.nbytes / 1e9:.1f} GB")
    table = noise.map_blocks(lambda block: np.c_[block[:, :-1], block.sum(axis=1)], meta=noise)
    store(client, table, f"{folder}/table")

    print("\nFitting with robust errors")
    start = time.perf_counter()
    table = da.from_zarr(f"{folder}/table")
    fit = lw.ols(table[:, -1], table[:, :-1], cov="HC1", stats=["beta_se"])
    slopes, errors = da.compute(fit.beta, fit.beta_se)
    seconds = time.perf_counter() - start

    np.testing.assert_allclose(errors, TALL_ROWS**-0.5, rtol=0.01)
    np.testing.assert_allclose(slopes, 1, atol=5 * errors.max())
    return seconds


def main():
    settings = {"threads_per_worker": 1, "memory_limit": MEMORY_LIMIT, "dashboard_address": None}
    for job in rolling_betas, one_regression:
        with (
            tempfile.TemporaryDirectory() as folder,
            LocalCluster(n_workers=WORKERS, host="127.0.0.1", **settings) as cluster,
            Client(cluster) as client,
        ):
            seconds = job(client, folder)
            peak = max(client.run(peak_memory).values())
        print(f"\nThat took {seconds:.1f} s.")
        print(f"A worker's peak memory was {peak / 1e6:.0f} of {MEMORY_LIMIT / 1e6:.0f} MB.\n")


if __name__ == "__main__":
    main()
