"""Search on every back end: the CPU's rows and scores, ties and filter included, and queries a second."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness.timing import REPEATS, Contender, Row, label, race
from benchmarks.speed.search import SIZES, random_codes, searcher
from gpu_embed.kernels.backend import Backend

CASES = ((2, "dot"), (3, "dot"), (5, "dot"), (7, "dot"), (3, "cosine"))  # levels, metric


def _agreement(expected: tuple[np.ndarray, np.ndarray], found: tuple[np.ndarray, np.ndarray]) -> float:
    return 100 * float(np.mean(np.isclose(found[0], expected[0], rtol=1e-5) & (found[1] == expected[1])))


def run(size: str, backends: list[Backend]) -> Iterator[Row]:
    count, asked = SIZES[size]
    backends = [backend for backend in backends if backend.name != "pyg"]  # which searches as torch does
    for levels, metric in CASES:
        codes = random_codes(count, levels)
        if metric == "cosine":
            codes.evidence[::7] = False
        queries = codes.select(codes.ids[:asked]).vectors
        searches = [partial(searcher(codes, backend, metric), queries) for backend in backends]
        agreement = partial(_agreement, searches[0]())
        contenders = [
            Contender(label(backend), search, asked, agreement, device=backend.device.type)
            for backend, search in zip(backends, searches, strict=True)
        ]
        case, measure = f"search, {levels} levels by {metric}, {count:,} rows", "% equal to the CPU's"
        for row in race(case, contenders, REPEATS[size], unit="queries", measure=measure, against=contenders[0].name):
            row.passed = row.quality >= (100 if metric == "dot" else 99)  # a cosine's rounding may swap two rows
            yield row
