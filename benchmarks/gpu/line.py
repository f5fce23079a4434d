"""LINE in the GPU check: final quality, hubs, throughput, a sweep of its sizes, and a planned run."""

from collections.abc import Iterator
from unittest.mock import patch

import gpu_embed as ge
from benchmarks.harness.line_runs import SCALES, STEP_SAMPLES, LineRun, micro_f1
from benchmarks.harness.timing import REPEATS, Contender, Row, guessing, held_to_first, label, race
from gpu_embed.data.generate import generate_paper_star, generate_star
from gpu_embed.data.networks import StarNetwork
from gpu_embed.kernels.backend import Backend

_QUALITY_STEPS = {"tiny": (12, 10_000), "quick": (21, 300_000), "full": (60, 1_000_000)}  # and the samples of each
_MARGINS = {"tiny": 3.0, "quick": 2.0, "full": 0.5}  # points of Micro-F1 below the CPU
_HUB_MARGIN = 2.0  # times that, on a smaller network
_PLANNED_STEPS = {"tiny": 1, "quick": 5, "full": 50}
_BRANCHES = 8

# For each back end, constants of gpu_embed.kernels and the values to try in place of their own.
_SWEEPS = {
    "numba": {"line.edges.MAX_BLOCKS": (4, 8), "line.SHARED": (4, 16)},
    "torch": {"line.edges.MAX_BATCH": (4096, 8192), "line.on_torch.GRAPH_STEPS": (4, 64), "line.SHARED": (4, 16)},
    "triton": {
        "line.on_triton.PROGRAMS_PER_PROCESSOR": (4, 8, 32),
        "line.on_triton.COLUMNS_PER_WARP": (32, 64),
        "line.SHARED": (2, 4, 16),
    },
}


def run(size: str, backends: list[Backend]) -> Iterator[Row]:
    network = generate_paper_star("dblp", SCALES[size])
    yield from _quality("final quality, DBLP shape", network, backends, size, _MARGINS[size])
    yield from _quality("final quality, hubs", _hubs(size), backends, size, _HUB_MARGIN * _MARGINS[size])
    tuned = [backend for backend in backends if backend.device.type == "cuda"] or backends[:1]
    for branches in (1, _BRANCHES):
        for backend in tuned:
            yield _speed(f"throughput, branches: {branches}", network, backend, size, branches)
    for backend in tuned:
        yield from _sweep(network, backend, size)
    yield _planned(network, tuned[0], size)


def _hubs(size: str) -> StarNetwork:
    """Like a semi-supervised run: some types have so few attribute nodes that every batch hits each many times."""
    centers = int(20_000 * SCALES[size] ** 0.5)
    return generate_star(
        centers, types={"few": (4, centers, 0.5), "some": (60, centers, 0.6), "word": (2000, 20 * centers, 0.3)}
    )


def _quality(case: str, network: StarNetwork, backends: list[Backend], size: str, margin: float) -> Iterator[Row]:
    scores = [LineRun(network, each).advance(*_QUALITY_STEPS[size]).score() for each in backends]
    rows = [
        Row(case, label(backend), quality=score, measure="Micro-F1", device=backend.device.type)
        for backend, score in zip(backends, scores, strict=True)
    ]
    yield from held_to_first(rows, margin, guessing(network.labels))


def _speed(case: str, network: StarNetwork, backend: Backend, size: str, branches: int) -> Row:
    contender = LineRun(network, backend, branches=branches).contender(6, STEP_SAMPLES[size])
    return race(case, [contender], REPEATS[size], unit="samples", measure="Micro-F1")[0]


def _sweep(network: StarNetwork, backend: Backend, size: str) -> Iterator[Row]:
    """One constant at a time, with one branch, which is the harder case for filling a device."""
    for name, values in _SWEEPS.get(backend.name, {}).items():
        for value in values[:1] if size == "tiny" else values:
            with patch(f"gpu_embed.kernels.{name}", value):
                row = _speed(f"sweep, {name} = {value}", network, backend, size, 1)
            yield row


def _planned(network: StarNetwork, backend: Backend, size: str) -> Row:
    steps, (train, _) = _PLANNED_STEPS[size], network.labels.split(0.2, 0)
    options = {"preset": "paper", "steps": steps, "device": backend.device.type, "backend": backend.name}
    options["patience"] = steps  # so that it takes them all
    if size != "full":
        options["step_samples"] = STEP_SAMPLES[size]
    models = []
    contender = Contender(
        label(backend),
        lambda: models.append(ge.Curriculum(**options).fit(network, train)),
        quality=lambda _: micro_f1(network, models[-1].embedding.vectors),
        prepare=models.clear,
        device=backend.device.type,
    )
    return race(f"planned run, paper's constants, {steps} steps", [contender], 1, measure="Micro-F1")[0]
