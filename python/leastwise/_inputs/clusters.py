"""The keys of cov="cluster"."""

import numpy as np

from .._containers import Labels, Levels
from .._types import Data, Indices
from .groups import group_rows
from .rows import Rows


def read_clusters(rows: Rows, cov: str, clusters: Data) -> Indices | None:
    """As (way, row), each row's cluster. Two keys have a third way, by both."""
    if (cov == "cluster") != (clusters is not None):
        raise ValueError(
            "cov='cluster' needs clusters, each row's key"
            if clusters is None
            else f"clusters applies only to cov='cluster', not cov={cov!r}"
        )
    if clusters is None:
        return None
    columns = [clusters]
    if isinstance(clusters, np.ndarray) and clusters.ndim == 2:
        columns = list(clusters.T)
    elif isinstance(clusters, (list, tuple)) and len(clusters) <= 3 < rows.count:
        columns = list(clusters)
    keys: list[Labels] = []
    for column in columns[:3]:
        keys += (rows.read_keys("clusters", column) or Labels.of([])).levels
    if len(keys) not in (1, 2):
        raise ValueError(
            f"clusters must be one or two keys, each with a value for {rows.count} rows"
        )
    ways = [*keys, Levels(keys)] if len(keys) == 2 else keys
    return np.array([group_rows(way, "clusters").group_of_rows() for way in ways], np.int64)
