"""A default `links` run and its lists on generated graphs with hubs, one ten times the other: time and peak memory."""

import time
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

import gpu_embed as ge
from benchmarks.harness.links import hidden, with_hubs
from benchmarks.harness.timing import Row, peak_memory
from gpu_embed.errors import quietly

_NODES = {"tiny": (100,), "quick": (10_000, 100_000), "full": (100_000, 1_000_000)}


def run(size: str) -> Iterator[Row]:
    before = None
    for nodes in _NODES[size]:
        peak, row = peak_memory(_whole_run, nodes)
        growth = f"{row.seconds / before.seconds:.1f} times the time; " if before else ""
        yield (before := replace(row, peak_mb=peak, note=growth + row.note))


def _whole_run(nodes: int) -> Row:
    """It lists ten links for one node in a hundred, each of which misses an edge."""
    graph, test, _ = hidden(with_hubs(nodes), max(10, nodes // 100))
    started, working = time.perf_counter(), time.process_time()
    with quietly():
        model = ge.LinkPredictor(device="cpu").fit(graph)
        lists = model.recommend(test.source, 10)
    seconds, working = time.perf_counter() - started, time.process_time() - working
    found = test.merge(pd.DataFrame({"source": lists["query"], "target": lists.node}).drop_duplicates())
    return Row(
        f"{nodes:,} nodes, {graph.edge_count:,} edges",
        "links",
        seconds,
        quality=len(found) / len(test),
        measure="Hits@10",
        note=f"{working:.0f} s of CPU time; the plan said {sum(model.summary['memory_plan'].values()) / 1e6:,.0f} MB",
    )
