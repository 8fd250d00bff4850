"""The rows whose scores a covariance sums first: clusters, or under HAC, times."""

import numpy as np

from .._groups import Grouping, group_rows, null_rows
from .._labels import Labels, Levels
from .._types import Data, Indices
from .rows import RowLabels


def read_clusters(rows: RowLabels, cov: str, clusters: Data) -> Indices | None:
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
        keys += () if column is None else rows.read_keys("clusters", column)[0].levels
    if len(keys) not in (1, 2):
        raise ValueError(
            f"clusters must be one or two keys, each with a value for {rows.count} rows"
        )
    ways = [*keys, Levels(keys)] if len(keys) == 2 else keys
    codes = [group_rows(way, "clusters", null_rows(way)).group_of_rows() for way in ways]
    return np.array(codes, np.int64)


def cluster_by_time(grouping: Grouping, ticks: Indices) -> Indices | None:
    """The same for rows that are in order of time. None where no time repeats in a group."""
    repeats = grouping.ties(ticks)[1]
    if len(repeats) == 0:
        return None
    is_first = np.ones(len(ticks), bool)
    is_first[repeats] = False
    codes = np.cumsum(is_first, dtype=np.int64) - 1
    return codes[grouping.positions_of(np.arange(len(ticks)))][None]
