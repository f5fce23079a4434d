"""What the benchmarks of codes share."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import psutil

import gpu_embed as ge
from gpu_embed.data.generate import generate_attributed
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import logger
from gpu_embed.vectors.codes import Codes

MODELS = {"spectral": ge.SpectralCodes, "lqanr": ge.LQANR}
_SCORED = 20_000  # labelled nodes at most, so that scoring takes less time than fitting


def dataset(name: str, size: str) -> AttributedNetwork:
    """A named dataset, or at the tiny size a generated stand-in that needs no download."""
    return generate_attributed(300, features=100) if size == "tiny" else ge.read_attributed(name)


def scale_network(nodes: int) -> AttributedNetwork:
    """Ten edges and twenty features a node; at a million nodes, 50,000 different features."""
    return generate_attributed(nodes, edges=10 * nodes, features=max(100, nodes // 20))


def micro_f1(network: AttributedNetwork, codes: Codes) -> float:
    """With a tenth of the labels, over three splits."""
    labels = network.labels.take(slice(_SCORED))
    return float(ge.evaluate(codes, labels, ratios=[0.1], repeats=3)["micro_f1"][0])


def added_memory(work: Callable[[], object]) -> float:
    """How far `work` raises the resident MB. It is sampled, because the system's own peak counts making the data."""
    process = psutil.Process()
    peak = before = process.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while wait([running], timeout=0.002).not_done:
            peak = max(peak, process.memory_info().rss)
        running.result()
    return (peak - before) / 1e6


@contextmanager
def quietly() -> Iterator[None]:
    """Without the notices of many fits."""
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
