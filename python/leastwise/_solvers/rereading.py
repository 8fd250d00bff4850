"""Dask arrays whose chunks are made again, once something else is done.

Dask keeps a chunk until its last use, so two passes over an array would hold all of it. Its own
`graph_manipulation.bind` is meant for this, but leaves a slice pointing at the first chunks.
"""

from collections.abc import Sequence
from typing import Any

from .._checks import require


def read_again(arrays: Sequence[Any], after: Any) -> list[Any]:
    """What the arrays have in common is still made only once. Chunks in memory are not copied."""
    da, tasks = require("dask.array", "a lazy fit"), require("dask._task_spec", "a lazy fit")
    graphs = require("dask.highlevelgraph", "a lazy fit").HighLevelGraph
    flatten = require("dask.core", "a lazy fit").flatten
    done = require("dask.graph_manipulation", "a lazy fit").checkpoint(after)
    token = require("dask.base", "a lazy fit").tokenize(done.key)

    keys = [list(flatten(array.__dask_keys__())) for array in arrays]
    needed = graphs.merge(*(array.dask for array in arrays)).cull(set().union(*keys))
    nodes = tasks.convert_legacy_graph(dict(needed))
    copies = {
        key: _renamed(key, token)
        for key, node in nodes.items()
        if not isinstance(node, tasks.DataNode)
    }
    layer = {}
    for key, new_key in copies.items():
        node = nodes[key].substitute(copies, key=new_key)
        if copies.keys().isdisjoint(nodes[key].dependencies):  # it is where a chunk begins
            node = tasks.Task(new_key, _first, node, tasks.TaskRef(done.key))
        layer[new_key] = node

    shared = f"again-{token}"
    graph = graphs.from_collections(shared, layer, dependencies=[done, *arrays])
    results = []
    for place, (array, own_keys) in enumerate(zip(arrays, keys, strict=True)):
        name = f"again{place}-{token}"
        aliases = {(name, *key[1:]): copies.get(key, key) for key in own_keys}
        own = {key: tasks.Alias(key, target) for key, target in aliases.items()}
        whole = graphs(
            {**graph.layers, name: own}, {**graph.dependencies, name: {shared, array.name}}
        )
        results.append(da.Array(whole, name, array.chunks, meta=array))
    return results


def _renamed(key: Any, token: str) -> Any:
    return (f"{key[0]}-{token}", *key[1:]) if isinstance(key, tuple) else f"{key}-{token}"


def _first(chunk: Any, _: object) -> Any:
    return chunk
