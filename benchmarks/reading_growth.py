"""How the CPU time of reading grows with the file. Run: python -m benchmarks.reading_growth [EDGES]"""

import logging
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.loading import EDGES, MOST_TIME_GROWTH, write_edges
from gpu_embed.readers.star import read_star

REPEATS = 3


def cpu_seconds(path: Path) -> float:
    """Of all threads, so that other work on the machine matters less than it does to the clock."""
    start = time.process_time()
    read_star(path)
    return time.process_time() - start


def main(edges: int = EDGES["full"]) -> bool:
    logging.getLogger("gpu_embed").setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        paths = {count: Path(folder) / f"{count}.tsv" for count in (edges // 10, edges)}
        for count, path in paths.items():
            write_edges(path, count)
        rounds = [[cpu_seconds(path) for path in paths.values()] for _ in range(REPEATS)]
        sizes = [path.stat().st_size for path in paths.values()]
    seconds = [sorted(each)[REPEATS // 2] for each in zip(*rounds, strict=True)]
    for count, size, median in zip(paths, sizes, seconds, strict=True):
        print(f"{count:>12,} edges  {size / 1e6:6.1f} MB  {median:6.2f} CPU seconds")
    growth = seconds[1] / seconds[0]
    print(f"{growth:.1f} times the time for {sizes[1] / sizes[0]:.1f} times the bytes; target: {MOST_TIME_GROWTH}")
    return growth <= MOST_TIME_GROWTH


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
