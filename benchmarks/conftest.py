import os

# Before any library starts its threads.
THREADS = "2"
for variable in "OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON":
    os.environ[f"{variable}_NUM_THREADS"] = THREADS
os.environ["POLARS_MAX_THREADS"] = THREADS
