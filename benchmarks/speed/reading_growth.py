"""How the CPU time of reading grows with the file. Run: python -m benchmarks.speed.reading_growth [EDGES]"""

import logging
import multiprocessing
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.loading import EDGES, MOST_TIME_GROWTH, write_edges
from gpu_embed.readers.star import read_star

REPEATS = 3


def cpu_seconds(path: Path) -> float:
    """Of all threads, so that other work on the machine matters less than it does to the clock."""
    logging.getLogger("gpu_embed").setLevel(logging.ERROR)
    read_star(path.with_name("first.tsv"))  # imports and threads
    start = time.process_time()
    read_star(path)
    return time.process_time() - start


def in_new_process(path: Path) -> float:
    """As a command reads it. In one process, the small file alone would find its memory already mapped."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(cpu_seconds, [path])


def main(edges: int = EDGES["full"]) -> bool:
    with TemporaryDirectory() as folder:
        paths = {count: Path(folder) / f"{count}.tsv" for count in (edges // 10, edges)}
        write_edges(Path(folder) / "first.tsv", 1000)
        for count, path in paths.items():
            write_edges(path, count)
        rounds = [[in_new_process(path) for path in paths.values()] for _ in range(REPEATS)]
        sizes = [path.stat().st_size for path in paths.values()]
    seconds = [sorted(each)[REPEATS // 2] for each in zip(*rounds, strict=True)]
    for count, size, median in zip(paths, sizes, seconds, strict=True):
        print(f"{count:>12,} edges  {size / 1e6:6.1f} MB  {median:6.2f} CPU seconds")
    growth = seconds[1] / seconds[0]
    print(f"{growth:.1f} times the time for {sizes[1] / sizes[0]:.1f} times the bytes; target: {MOST_TIME_GROWTH}")
    return growth <= MOST_TIME_GROWTH


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
