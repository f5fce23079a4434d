"""Whole star runs at the paper's three sizes: time, peak memory against the plan, and the cost of a checkpoint."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import gpu_embed as ge
from benchmarks.harness.codes import added_memory, quietly
from benchmarks.harness.line_runs import SCALES, STEP_SAMPLES, micro_f1
from benchmarks.harness.timing import Row, peak_memory
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.star.family import StarFamily
from gpu_embed.curriculum.trainer import Trainer
from gpu_embed.data.generate import generate_paper_star
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.runs.folder import RunFolder
from gpu_embed.runs.session import Session

_NAMES = {"tiny": ("dblp",), "quick": ("dblp", "imdb", "yelp"), "full": ("dblp", "imdb", "yelp")}
_STEPS = {"tiny": 2, "quick": 4, "full": 4}  # the peak is reached by then


def run(size: str) -> Iterator[Row]:
    for name in _NAMES[size]:
        for actions in ("all", "line")[: 1 if size == "tiny" else 2]:
            peak, row = peak_memory(_whole_run, name, actions, size)
            yield replace(row, peak_mb=peak)
    yield from _checkpoints(size)


def _whole_run(name: str, actions: str, size: str) -> Row:
    network = generate_paper_star(name, SCALES[size])
    model = ge.Curriculum(actions=actions, steps=_STEPS[size], step_samples=STEP_SAMPLES[size], device="cpu")
    train = network.labels.split(0.2, 0)[0]
    with quietly():
        added = added_memory(lambda: model.fit(network, train))
    planned = sum(model.summary["memory_plan"].values()) / 1e6
    return Row(
        f"{name} shape, {network.edge_count:,} edges, {_STEPS[size]} steps",
        f"--actions {actions}",
        model.summary["seconds"],
        quality=micro_f1(network, model.embedding.vectors),
        measure="Micro-F1",
        note=f"training added {added:,.0f} MB; the plan said {planned:,.0f}",
    )


def _checkpoints(size: str) -> Iterator[Row]:
    network, backend = generate_paper_star("dblp", SCALES[size]), choose_backend()
    for actions in ("all", "line"):
        options = StarOptions(actions=actions, steps=2, simulations=4, step_samples=STEP_SAMPLES[size])
        with tempfile.TemporaryDirectory() as path, (folder := RunFolder(Path(path))).locked():
            folder.claim({"kind": "curriculum"}, {}, overwrite=False)
            session = Session(backend, options, folder)
            trainer = Trainer(StarFamily(network, network.labels.join(network.ids)[1], options, backend), session)
            trainer.search()
            started = time.perf_counter()
            session.checkpoint(trainer.checkpoint)
            seconds = time.perf_counter() - started
        note = f"{seconds / options.checkpoint_seconds:.2%} of the default interval"
        yield Row("a checkpoint, dblp shape", f"--actions {actions}", seconds, note=note, device=backend.device.type)
