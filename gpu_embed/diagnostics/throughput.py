"""A short measurement of LINE and of search on the reader's own device."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from gpu_embed.data.generate import generate_paper_star
from gpu_embed.kernels.backend import Backend, choose_backend
from gpu_embed.kernels.line import Branch, LineTrainer, initial_table
from gpu_embed.options import Options, option
from gpu_embed.vectors.codes import Codes
from gpu_embed.vectors.levels import LEVELS

_REPEATS = 3
_SAMPLES, _CODES, _QUERIES = 1_000_000, 200_000, 200  # the first two at scale 1


@dataclass(frozen=True, kw_only=True)
class _Settings(Options):
    dim: int = option(100, "Width of the vectors and codes.", low=1, high=4096)
    scale: float = option(1.0, "Size of the problems; 1 is the paper's DBLP.", low=0.001, high=10)


def throughput(
    *, dim: int = 100, scale: float | None = None, device: str = "auto", backend: str = "auto"
) -> pd.DataFrame:
    """Return the rates of LINE and of exact search over codes, at `dim` dimensions, on `device` and `backend`.

    The problems are `scale` times the paper's DBLP: by default 0.05 on a CPU, and on a GPU 1 for each 8 GB, at most 4.
    Each rate is the median of three runs, after one that compiles.

    >>> rates = ge.throughput()
    """
    chosen = choose_backend(device, backend)
    settings = _Settings(dim=dim, scale=_scale_for(chosen.device) if scale is None else scale)
    rows = [*_line_rates(chosen, settings), *(_search_rate(chosen, settings, levels) for levels in (2, 3))]
    return pd.DataFrame(rows, columns=["operation", "per_second", "unit"]).assign(
        backend=str(chosen), scale=settings.scale
    )


def _scale_for(device: torch.device) -> float:
    """Enough to fill a GPU, and little enough for a CPU to finish in seconds."""
    return min(4, round(torch.cuda.mem_get_info(device)[1] / 8e9, 1)) if device.type == "cuda" else 0.05


def _seconds(work: Callable[[], Any], device: torch.device) -> float:
    times = []
    for _ in range(1 + _REPEATS):
        start = time.perf_counter()
        work()
        if device.type == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def _line_rates(backend: Backend, settings: _Settings) -> list[tuple[str, float, str]]:
    matrices = [edges.matrix for edges in generate_paper_star("dblp", settings.scale).types.values()]
    trainer, samples = LineTrainer(backend, matrices, settings.dim), int(_SAMPLES * settings.scale)
    branches = []
    for kind, matrix in enumerate(matrices):
        center, attribute = (initial_table(rows, settings.dim, backend.device, rows) for rows in matrix.shape)
        branches.append(Branch(kind, center, attribute, kind))

    def rate(batches: list[list[Branch]]) -> float:
        def train() -> None:
            for batch in batches:
                trainer.train(batch, samples, 0.025)

        return len(branches) * samples / _seconds(train, backend.device)

    return [
        ("LINE, one branch at a time", rate([[branch] for branch in branches]), "samples"),
        (f"LINE, {len(branches)} branches at once", rate([branches]), "samples"),
    ]


def _search_rate(backend: Backend, settings: _Settings, levels: int) -> tuple[str, float, str]:
    count = int(_CODES * settings.scale)
    picks = np.random.default_rng(0).integers(levels, size=(count, settings.dim), dtype=np.int8)
    values = np.array(LEVELS[levels], np.int8)[picks]
    codes, queries = Codes.from_values(range(count), values, levels), values[:_QUERIES]
    seconds = _seconds(lambda: codes.search(queries, device=backend.device.type, backend=backend.name), backend.device)
    return f"search of {count:,} codes of {levels} levels", len(queries) / seconds, "queries"
