"""A star run's parts in the GPU check: every kind of action, new nodes, and a resume on the CPU."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import gpu_embed as ge
from benchmarks.harness.codes import quietly
from benchmarks.harness.line_runs import SCALES, micro_f1
from benchmarks.harness.timing import Row, guessing, held_to_first, label
from gpu_embed.data.generate import generate_paper_star
from gpu_embed.kernels.backend import Backend

_MARGINS = {"tiny": 3.0, "quick": 1.5, "full": 0.5}  # points of Micro-F1 below the CPU
_EVERY_ACTION = ("spectral", "more:word", "follow:citation", "merge", "propagate:author", "whiten", "labels")


def run(size: str, backends: list[Backend]) -> Iterator[Row]:
    network = generate_paper_star("dblp", SCALES[size] / 2)
    train, rows = network.labels.split(0.2, 0)[0], []
    unseen = network.take(np.arange(50))
    unseen = replace(unseen, types={"word": unseen.types["word"]})  # whole training rows would not be computed
    for backend in backends:
        place = {"device": backend.device.type, "backend": backend.name}
        with quietly(), tempfile.TemporaryDirectory() as folder:
            model = ge.Curriculum(replay=_EVERY_ACTION, semi_supervised=True, **place).fit(network, train)
            new = model.transform(unseen).vectors
            ge.Curriculum(steps=2, time_limit=0, **place).fit(network, train, run=folder)
            resumed = ge.Curriculum(steps=2, device="cpu").fit(network, train, run=folder).summary
        row = partial(Row, contender=label(backend), device=backend.device.type)
        yield row("new nodes", passed=bool(np.isfinite(new).all() and new.any()))
        yield row("continued on the CPU", passed=resumed["resumed_from_step"] == 1)
        score = micro_f1(network, model.embedding.vectors)
        rows.append(row("every action, replayed", quality=score, measure="Micro-F1"))
    yield from held_to_first(rows, _MARGINS[size], guessing(network.labels))
