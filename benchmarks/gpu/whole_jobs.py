"""A job in the GPU check: its quality and time on each back end, and whether the CPU gives the same answers."""

import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np

import gpu_embed as ge
from benchmarks.gpu.jobs import JOBS, Job
from benchmarks.gpu.pretend_cuda import unwatched
from benchmarks.harness.codes import quietly
from benchmarks.harness.timing import Contender, Row, held_to_first, label, timed
from gpu_embed.kernels.backend import Backend

# Points below the CPU. A GPU's batches and rounding lead the planner another way, as another seed would.
_MARGINS = {"tiny": 8.0, "quick": 3.0, "full": 2.0}
_AGREEMENT = 97.0  # rounding may swap answers that nearly tie


def run(name: str, size: str, backends: list[Backend]) -> Iterator[Row]:
    measured = []
    with quietly():
        job = JOBS[name](size)
        for backend in backends:
            with unwatched() if backend.device.type == "cpu" else nullcontext():
                if size != "tiny":
                    _rows(name, JOBS[name]("tiny"), backend, backends[0])  # imports and compiles
                measured.append(_rows(name, job, backend, backends[0]))
    fits, questions = (_against_first(rows) for rows in zip(*measured, strict=True))
    yield from held_to_first(fits, _MARGINS[size], job.chance)
    yield from questions


def _rows(name: str, job: Job, backend: Backend, reference: Backend) -> tuple[Row, Row]:
    """Of the fit, and of the question."""
    row = partial(Row, contender=label(backend), device=backend.device.type)
    fitting, model = timed(Contender(name, partial(job.fit, **_place(backend)), device=backend.device.type))
    asking, answers = timed(Contender(name, partial(job.ask, model, **_place(backend)), device=backend.device.type))
    fit = row(name, seconds=fitting, quality=job.score(model, answers), measure=job.measure)
    question = row(job.question, seconds=asking)
    if backend == reference:
        return fit, question
    with tempfile.TemporaryDirectory() as folder, unwatched():
        model.save(folder)
        same = 100 * float(np.mean(answers == job.ask(ge.load(folder, **_place(reference)), **_place(reference))))
    return fit, replace(question, quality=same, measure="% as on the CPU, from this run", passed=same >= _AGREEMENT)


def _place(backend: Backend) -> dict[str, str]:
    return {"device": backend.device.type, "backend": backend.name}


def _against_first(rows: tuple[Row, ...]) -> list[Row]:
    return [replace(row, speedup=rows[0].seconds / row.seconds, against=rows[0].contender) for row in rows]
