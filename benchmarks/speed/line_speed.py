"""LINE's samples a second beside gensim and PyG, its share of the memory bandwidth, and the paper's larger sizes."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch

from benchmarks.harness.line_runs import SCALES, STEP_SAMPLES, LineRun
from benchmarks.harness.timing import REPEATS, Contender, Row, absent, peak_memory, race
from benchmarks.peers.line import gensim, metapath2vec
from gpu_embed.data.generate import generate_paper_star
from gpu_embed.data.networks import StarNetwork
from gpu_embed.kernels.backend import Backend, choose_backend, working_backends
from gpu_embed.kernels.line import SHARED

_SETTINGS = {"LINE, d = 100, 5 negatives": (100, 5), "LINE, d = 128, 1 negative": (128, 1)}  # the paper's; GraphVite's
_STEPS = 6  # in one run
_BRANCHES = 4
_PYG_SHARE = 20  # it gets this many times fewer samples, or it alone would take an hour


def run(size: str) -> Iterator[Row]:
    network = generate_paper_star("dblp", SCALES[size])
    backends = working_backends("cpu") + working_backends("cuda")
    copies = {device: _bandwidth(device, size) for device in dict.fromkeys(each.device.type for each in backends)}
    yield from copies.values()
    for case, (dim, negatives) in _SETTINGS.items():
        yield from _against_peers(case, network, backends, dim, negatives, size, copies)
    yield from absent("LINE", "gensim", "torch_geometric", "torch_scatter")
    for name in ("imdb", "yelp") if size != "tiny" else ():
        peak, row = peak_memory(_at_paper_size, name, size)
        yield replace(row, peak_mb=peak)


def _bandwidth(device: str, size: str) -> Row:
    """Bytes read and written by an update in place, as LINE's are, of far more than the caches hold."""
    values = torch.zeros(int(2**28 * SCALES[size] ** 0.5), device=device)
    contender = Contender(f"torch ({device})", partial(values.add_, 1), 2 * values.nbytes, device=device)
    return race("memory bandwidth", [contender], REPEATS[size], unit="bytes")[0]


def _variants(backends: list[Backend]) -> Iterator[tuple[Backend, int, int]]:
    """A back end, its branches and its sharing. On the CPU, torch takes branches one by one anyway."""
    for backend in backends:
        yield backend, 1, SHARED
        if backend.name == "numba" or backend.device.type == "cuda":
            yield from ((backend, *each) for each in ((_BRANCHES, SHARED), (1, 1), (_BRANCHES, 1)))


def _against_peers(
    case: str,
    network: StarNetwork,
    backends: list[Backend],
    dim: int,
    negatives: int,
    size: str,
    copies: dict[str, Row],
) -> list[Row]:
    ours, traffic, samples = [], [], _STEPS * STEP_SAMPLES[size]
    for backend, branches, shared in _variants(backends):
        line = LineRun(network, backend, dim=dim, branches=branches, negatives=negatives, shared=shared)
        details = "1 branch" if branches == 1 else f"{branches} branches", "shared noise" if shared > 1 else "own noise"
        ours.append(line.contender(_STEPS, STEP_SAMPLES[size], details))
        traffic.append(2 * 4 * dim * line.trainer.shape.rows / shared)  # each row is read and written
    with tempfile.TemporaryDirectory() as folder:
        peers = [gensim(network, dim, negatives, samples, Path(folder))] if find_spec("gensim") else []
        if find_spec("torch_geometric"):
            peers += [metapath2vec(network, dim, negatives, samples // _PYG_SHARE, device) for device in copies]
        rows = race(case, ours + peers, REPEATS[size], unit="samples", measure="Micro-F1", against="gensim")
    for row, sample_bytes in zip(rows, traffic, strict=False):
        row.note = f"{row.rate * sample_bytes / copies[row.device].rate:.0%} of the bandwidth, before caching"
    for row in rows:
        if row.contender.startswith("PyG"):
            row.note = f"scored after 1/{_PYG_SHARE} of the others' samples"
    return rows


def _at_paper_size(name: str, size: str) -> Row:
    """The first run builds the samplers. The peak includes generating the network."""
    network = generate_paper_star(name, SCALES[size])
    contender = LineRun(network, choose_backend()).contender(2 * len(network.types), STEP_SAMPLES[size])
    case = f"LINE, {name} shape, {network.edge_count:,} edges"
    return race(case, [contender], REPEATS[size], unit="samples", measure="Micro-F1")[0]
