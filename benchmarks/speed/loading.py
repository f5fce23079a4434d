"""Reading an edge list with text ids: beside Arrow's parser, and at ten times the size."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pyarrow import csv

from benchmarks.harness.timing import REPEATS, Contender, Row, peak_memory, race
from benchmarks.harness.writers import write_star
from gpu_embed.data.generate import generate_star
from gpu_embed.readers.star import read_star

EDGES = {"tiny": 20_000, "quick": 2_000_000, "full": 10_000_000}
PEER = "pyarrow read_csv and dictionary_encode"
MOST_OVER_PEER, MOST_TIME_GROWTH, MOST_MEMORY_GROWTH = 3, 12, 11


def write_edges(path: Path, edges: int) -> None:
    """Ten edges a centre, in three types. The rows are shuffled, which is the hard case for a hash table."""
    shares = {"author": (0.05, 0.2), "citation": (0.1, 0.3), "word": (0.01, 0.5)}
    types = {name: (int(nodes * edges), int(share * edges), 0.5) for name, (nodes, share) in shares.items()}
    write_star(generate_star(edges // 10, types=types), path)
    table = parse(path)
    style = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with path.open("wb") as stream:
        stream.write("\t".join(table.column_names).encode() + b"\n")
        csv.write_csv(table.take(np.random.default_rng(0).permutation(len(table))), stream, style)


def parse(path: Path):
    return csv.read_csv(path, parse_options=csv.ParseOptions(delimiter="\t"))


def parse_and_encode(path: Path) -> list:
    return [column.dictionary_encode() for column in parse(path).columns[:3]]


def count_edges(path: Path) -> int:
    return read_star(path).edge_count


def _check(case: str, measure: str, ratio: float, most: float, size: str) -> Row:
    """The targets are set for the full size."""
    passed = ratio <= most if size == "full" else None
    return Row(case, "read_star", quality=ratio, measure=measure, passed=passed, note=f"target: at most {most}")


def run(size: str) -> Iterable[Row]:
    ours, peers = [], []
    with TemporaryDirectory() as folder:
        for edges in EDGES[size] // 10, EDGES[size]:
            path = Path(folder) / f"{edges}.tsv"
            write_edges(path, edges)
            readers = {"read_star": read_star, PEER: parse_and_encode}
            contenders = [Contender(name, partial(reader, path), edges) for name, reader in readers.items()]
            own, peer = race(f"read {edges:,} edges", contenders, REPEATS[size], unit="edges", against=PEER)
            if size != "tiny":  # starting a process takes longer than all the rest
                own.peak_mb, _ = peak_memory(count_edges, path, beyond_imports=True)
            ours.append(own)
            peers.append(peer)
            yield from (own, peer)
    small, large = ours
    yield _check(large.case, "time over the peer's", large.seconds / peers[1].seconds, MOST_OVER_PEER, size)
    yield _check("ten times the edges", "growth in time", large.seconds / small.seconds, MOST_TIME_GROWTH, size)
    yield Row("ten times the edges", PEER, quality=peers[1].seconds / peers[0].seconds, measure="growth in time")
    if small.peak_mb:
        yield _check("ten times the edges", "growth in memory", large.peak_mb / small.peak_mb, MOST_MEMORY_GROWTH, size)
