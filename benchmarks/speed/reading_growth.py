"""How the CPU time of reading grows with the file."""

import multiprocessing
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness.timing import REPEATS, Row
from benchmarks.speed.loading import EDGES, MOST_TIME_GROWTH, write_edges
from gpu_embed.errors import quietly
from gpu_embed.readers.star import read_star


def cpu_seconds(path: Path) -> float:
    """Of all threads, so that other work on the machine matters less than it does to the clock."""
    with quietly():
        read_star(path.with_name("first.tsv"))  # imports and threads
        start = time.process_time()
        read_star(path)
    return time.process_time() - start


def in_new_process(path: Path) -> float:
    """As a command reads it. In one process, the small file alone would find its memory already mapped."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(cpu_seconds, [path])


def run(size: str) -> Iterator[Row]:
    measure = cpu_seconds if size == "tiny" else in_new_process  # starting a process takes longer than all the rest
    with TemporaryDirectory() as folder:
        paths = {count: Path(folder) / f"{count}.tsv" for count in (EDGES[size] // 10, EDGES[size])}
        write_edges(Path(folder) / "first.tsv", 1000)
        for count, path in paths.items():
            write_edges(path, count)
        rounds = [[measure(path) for path in paths.values()] for _ in range(min(REPEATS[size], 3))]
    seconds = [statistics.median(each) for each in zip(*rounds, strict=True)]
    for count, median in zip(paths, seconds, strict=True):
        yield Row(f"read {count:,} edges", "read_star", median, note="CPU seconds")
    growth, note = seconds[1] / seconds[0], f"target: at most {MOST_TIME_GROWTH}"
    passed = growth <= MOST_TIME_GROWTH if size == "full" else None
    yield Row("ten times the edges", "read_star", quality=growth, measure="growth in time", passed=passed, note=note)
