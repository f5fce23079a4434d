"""What each job asks of a GPU, counted on the pretend one: operations, waits, and the most that a GPU could gain.

python -m benchmarks.gpu.bounds DATA [--only graph] [--top 5]

The bound is the job's time on one CPU thread, over the time that an infinitely fast GPU would leave: the host's own
work, and 5 µs for each operation. Boosted trees run on the host, and are left out of both.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from benchmarks.gpu.jobs import JOBS, ROWS, Job
from benchmarks.gpu.pretend_cuda import Card, pretend_cuda
from benchmarks.harness.codes import quietly

LAUNCH = 5e-6  # seconds


class Cost(NamedTuple):
    seconds: float  # that the host worked, without the trees
    trees: float
    card: Card | None


@contextmanager
def _tree_seconds() -> Iterator[list[float]]:
    spent: list[float] = []

    def timed(fit: Callable[..., Any], *given: Any, **more: Any) -> Any:
        started, result = time.process_time(), fit(*given, **more)
        spent.append(time.process_time() - started)
        return result

    with ExitStack() as stack:
        for kind in HistGradientBoostingClassifier, HistGradientBoostingRegressor:
            stack.enter_context(patch.object(kind, "fit", autospec=True, side_effect=partial(timed, kind.fit)))
        yield spent


def _interception() -> float:
    """The host's seconds that the pretend card adds to each call."""
    with pretend_cuda() as card:
        tensor = torch.ones(1)
        for _ in range(2000):
            tensor.dim()
    return card.host_seconds / card.calls


def _measured(work: Callable[..., Any], device: str) -> tuple[Any, Cost]:
    with _tree_seconds() as trees, ExitStack() as stack:
        card = stack.enter_context(pretend_cuda()) if device == "cuda" else None
        started, result = time.process_time(), work(device=device)
        seconds = time.process_time() - started
    if card:
        seconds = card.host_seconds - card.calls * _interception()
    return result, Cost(seconds - sum(trees), sum(trees), card)


def costs(job: Job, device: str) -> tuple[Cost, Cost]:
    """Of the fit, and of the question."""
    model, fitting = _measured(job.fit, device)
    return fitting, _measured(partial(job.ask, model), device)[1]


def _line(name: str, cpu: Cost, gpu: Cost) -> str:
    operations, waits = gpu.card.count("operation"), gpu.card.count("wait")
    left, trees = gpu.seconds + LAUNCH * operations, f"{cpu.trees:.2f}" if cpu.trees else ""
    times = f"{cpu.seconds:.3f} | {left:.3f} | {cpu.seconds / left:.1f}"
    return f"| {name} | {operations:,} | {waits:,} | {times} | {trees} |"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("data", type=Path, nargs="?", help="the folder of the real data")
    source.add_argument("--size", choices=ROWS, help="generated data instead")
    parser.add_argument("--only", choices=JOBS, action="append", help="this job; may be repeated")
    parser.add_argument("--top", type=int, default=0, help="list the lines with the most waits and operations")
    asked, threads = parser.parse_args(arguments), torch.get_num_threads()
    print("| job | operations | waits | CPU seconds | seconds left | bound | trees' seconds |\n" + "|---" * 7 + "|")
    with quietly(), threadpool_limits(1), ExitStack() as stack:
        stack.callback(torch.set_num_threads, threads)
        torch.set_num_threads(1)
        for name in asked.only or (["interactions"] if asked.size == "tiny" else JOBS):
            job = JOBS[name](asked.data or asked.size)
            if asked.size != "tiny":  # a first run imports and compiles
                costs(JOBS[name]("tiny"), "cuda")
                costs(job, "cpu")
            titles = f"{name}, {job.data}", f"– {job.question}"
            for title, cpu, gpu in zip(titles, costs(job, "cpu"), costs(job, "cuda"), strict=True):
                print(_line(title, cpu, gpu), flush=True)
                for kind in "wait", "operation":
                    for line, count in gpu.card.breakdown(kind, by="line").most_common(asked.top):
                        print(f"    {count:,} {kind}s at {line}")


if __name__ == "__main__":
    main()
