"""A default `graph` run on generated typed graphs, one ten times the other: time, and the whole process's memory."""

from collections.abc import Iterator
from dataclasses import replace

import gpu_embed as ge
from benchmarks.harness.codes import quietly
from benchmarks.harness.timing import Row, peak_memory
from gpu_embed.tasks.classes import classify

_NODES = {"tiny": 2000, "quick": 100_000, "full": 1_000_000}
_LABELS = 2000


def run(size: str) -> Iterator[Row]:
    (low, small), (high, large) = (peak_memory(_whole_run, _NODES[size] // share, size) for share in (10, 1))
    yield replace(small, peak_mb=low)
    yield replace(large, peak_mb=high, note=f"{large.seconds / small.seconds:.1f} times the time; {large.note}")


def _whole_run(nodes: int, size: str) -> Row:
    graph = ge.generate_graph(nodes)
    train, test = graph.labels.split(min(0.5, _LABELS / len(graph.labels)), 0)
    with quietly():
        ge.MetaPaths(steps=1, simulations=1).fit(ge.generate_graph(200))  # loads the kernels
        model = ge.MetaPaths(device="cpu", steps=1 if size == "tiny" else None).fit(graph, train)
    return Row(
        f"{nodes:,} nodes, {graph.edge_count:,} edges",
        "graph",
        model.summary["seconds"],
        quality=classify(model.embedding.vectors, model.embedding.ids, train, test).micro,
        measure="Micro-F1",
        note=f"the plan said {sum(model.summary['memory_plan'].values()) / 1e6:,.0f} MB",
    )
