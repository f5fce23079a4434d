"""The default star run in the GPU check: its quality on each back end, new nodes, and a resume on the CPU."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import gpu_embed as ge
from benchmarks.harness.codes import quietly
from benchmarks.harness.line_runs import SCALES, micro_f1
from benchmarks.harness.timing import Row, held_to_first, label
from gpu_embed.data.generate import generate_paper_star
from gpu_embed.kernels.backend import Backend

_MARGINS = {"tiny": 3.0, "quick": 1.5, "full": 0.5}  # points of Micro-F1 below the CPU
_EVERY_ACTION = ("spectral", "more:word", "follow:citation", "merge", "propagate:author", "whiten", "labels")


def run(size: str, backends: list[Backend]) -> Iterator[Row]:
    network = generate_paper_star("dblp", SCALES[size] / 2)
    train, replayed_rows, planned_rows = network.labels.split(0.2, 0)[0], [], []
    unseen = network.take(np.arange(50))
    unseen = replace(unseen, types={"word": unseen.types["word"]})  # whole training rows would not be computed
    for backend in backends:
        place = {"device": backend.device.type, "backend": backend.name}
        with quietly(), tempfile.TemporaryDirectory() as folder:
            model = ge.Curriculum(replay=_EVERY_ACTION, semi_supervised=True, **place).fit(network, train)
            new = model.transform(unseen).vectors
            ge.Curriculum(steps=2, time_limit=0, **place).fit(network, train, run=folder)
            resumed = ge.Curriculum(steps=2, device="cpu").fit(network, train, run=folder).summary
            planned = ge.Curriculum(steps=2 if size == "tiny" else 6, **place).fit(network, train)
        row = partial(Row, contender=label(backend), device=backend.device.type)
        yield row("new nodes", passed=bool(np.isfinite(new).all() and new.any()))
        yield row("continued on the CPU", passed=resumed["resumed_from_step"] == 1)
        scored = partial(row, measure="Micro-F1")
        replayed_rows.append(scored("every action, replayed", quality=micro_f1(network, model.embedding.vectors)))
        score, seconds = micro_f1(network, planned.embedding.vectors), planned.summary["seconds"]
        planned_rows.append(scored("default actions, planned", quality=score, seconds=seconds))
    yield from held_to_first(replayed_rows, _MARGINS[size], network.labels)
    # Another batch size or rounding may lead the planner another way.
    yield from held_to_first(planned_rows, 2 * _MARGINS[size], network.labels)
