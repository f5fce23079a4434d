"""Codes: implicit against dense LQANR, every back end, and time and memory as the network grows tenfold."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch

import gpu_embed as ge
from benchmarks.harness.codes import MODELS, added_memory, dataset, micro_f1, quietly, scale_network
from benchmarks.harness.timing import REPEATS, Contender, Row, absent, label, peak_memory, race
from benchmarks.peers.dense_lqanr import AUTHORS, dense_fit
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.kernels.backend import Backend, working_backends

_NODES = {"tiny": (300,), "quick": (10_000, 100_000), "full": (100_000, 1_000_000)}
_MEASURE = "Micro-F1"


def run(size: str) -> Iterator[Row]:
    with quietly():
        network = dataset("blogcatalog", size)
        yield from _against_dense(network, size)
        backends = working_backends("cpu") + (working_backends("cuda") if torch.cuda.is_available() else [])
        for method in MODELS:
            contenders = [contender(method, network, backend) for backend in backends if backend.name != "triton"]
            yield from race(
                f"{method}, blogcatalog", contenders, REPEATS[size], measure=_MEASURE, against="torch (cpu)"
            )
        yield from absent("pyg back end", "torch_sparse")
        yield from _growth(size)


def contender(method: str, network: AttributedNetwork, backend: Backend) -> Contender:
    def fit() -> ge.Codes:
        return MODELS[method](device=backend.device.type, backend=backend.name).fit(network).embedding

    return Contender(label(backend), fit, quality=partial(micro_f1, network), device=backend.device.type)


def _against_dense(network: AttributedNetwork, size: str) -> list[Row]:
    model = ge.LQANR(device="cpu", **AUTHORS["blogcatalog"])

    def dense(dtype: torch.dtype) -> ge.Codes:
        return ge.Codes.from_values(network.ids, dense_fit(network, model.options, dtype)[0], model.options.levels)

    fits = {
        "implicit": lambda: model.fit(network).embedding,
        "dense float32": partial(dense, torch.float32),
        "dense float64": partial(dense, torch.float64),
    }
    contenders = [Contender(name, fit, quality=partial(micro_f1, network)) for name, fit in fits.items()]
    case = "LQANR, blogcatalog, the authors' settings"
    rows = race(case, contenders, min(REPEATS[size], 3), measure=_MEASURE, against="dense float32")
    if size != "tiny":
        added, _ = peak_memory(_added_by_fit, "lqanr", "blogcatalog", AUTHORS["blogcatalog"])[1]
        rows[0] = replace(rows[0], peak_mb=added, note="memory that the fit adds")
    return rows


def _growth(size: str) -> Iterator[Row]:
    networks, backend = [scale_network(nodes) for nodes in _NODES[size]], working_backends("cpu")[0]
    for method in MODELS:
        contenders = [replace(contender(method, each, backend), name=f"{len(each.ids):,} nodes") for each in networks]
        rows = race(f"{method}, generated, 10 edges a node", contenders, 1, measure=_MEASURE)
        for row, nodes in zip(rows, _NODES[size] if size != "tiny" else (), strict=False):
            row.peak_mb, (added, planned) = peak_memory(_added_by_fit, method, nodes, {})
            row.note = f"whole process; the fit added {added:,.0f} MB and planned {planned:,.0f} MB"
        if len(rows) == 2:
            rows[1].note += f"; {rows[1].seconds / rows[0].seconds:.1f} times the time"
        yield from rows


def _added_by_fit(method: str, source: str | int, options: dict) -> tuple[float, float]:
    """The measured and the planned MB, once a small fit has loaded the libraries and the kernels."""
    with quietly():
        model = MODELS[method](device="cpu", **options).fit(scale_network(300))
        network = scale_network(source) if isinstance(source, int) else ge.read_attributed(source)
        return added_memory(partial(model.fit, network)), model.summary["planned_bytes"] / 1e6
