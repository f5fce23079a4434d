"""Kill runs of every kind at random moments, and compare what each rerun saves with an unbroken run's bytes.

Run: python -m benchmarks.stress.kills [KILLS] [--only JOB...]. It needs Linux. The tests do the same with a few kills.
"""

import argparse
import io
import json
import logging
import multiprocessing
import os
import random
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import torch

import gpu_embed as ge
from benchmarks.harness.kill_jobs import JOBS
from gpu_embed.models.base import Model
from gpu_embed.vectors.files import MANIFEST

PACKAGE = str(Path(ge.__file__).parent)
SAVING = ("keep", "_checksum", "move_into_place", "_switch", "_sweep")


class Outcome(NamedTuple):
    died: bool
    same_bytes: bool
    left_nothing: bool
    resumed_from: int


def watching(on_call: Callable[[str], object], work: Callable[[], object]) -> object:
    """Do the work, and report the name of each of the package's functions as it is entered."""
    before = sys.gettrace()
    sys.settrace(
        lambda frame, *_: on_call(frame.f_code.co_name) if frame.f_code.co_filename.startswith(PACKAGE) else None
    )
    try:
        return work()
    finally:
        sys.settrace(before)


def die_at_call(moment: int, work: Callable[[], object]) -> None:
    calls = iter(range(sys.maxsize))
    watching(lambda _: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == moment else None, work)


def die_within_a_write(size: int, work: Callable[[], object]) -> None:
    """The system ends the process when a file passes `size` bytes, and leaves that file cut short."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.stderr = sys.stdout = io.StringIO()  # they may be files too
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    work()


def in_child(work: Callable[[], object]) -> int | None:
    """The exit code of a forked child, or None if it hangs."""
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(120)
    code = child.exitcode
    child.kill()
    return code


def saved_bytes(run: Path) -> list[bytes]:
    """The result's tensors and tables. Its summary holds times, and so differs."""
    result = json.loads((run / MANIFEST).read_text())["result"]
    return [(run / file["name"]).read_bytes() for file in (result["tensors"], *result["tables"].values())]


def _facts(model: Model) -> str:
    return json.dumps([model.summary.get(name) for name in ("fingerprint", "curriculum", "rewards", "holdout")])


def kill_and_rerun(job: str, count: int, folder: Path, seed: int = 0) -> Iterator[Outcome]:
    """Of `count` kills, two come as the result is saved, one within a write, and the rest in steps and other saves.

    Call it with one thread, so that the children round as their parent does.
    """
    fit, calls, unbroken = partial(JOBS[job].work, JOBS[job].data()), [], folder / "unbroken"
    facts = _facts(fit(unbroken))
    watching(calls.append, partial(fit, folder / "counted"))
    draw, saving = random.Random(seed).sample, (count - 3) // 2
    in_saves = [moment for moment, name in enumerate(calls) if name in SAVING]
    moments = [*draw(range(len(calls)), count - 3 - saving), *draw(in_saves, saving), *in_saves[-2:]]
    deaths = [partial(die_at_call, moment) for moment in moments]
    deaths.append(partial(die_within_a_write, len(saved_bytes(unbroken)[0]) // 2))
    for number, die in enumerate(deaths):
        run = folder / str(number)
        died = in_child(partial(die, partial(fit, run))) in (-signal.SIGKILL, -signal.SIGXFSZ)
        model = fit(run)
        same = saved_bytes(run) == saved_bytes(unbroken) and _facts(model) == facts
        files = [len(list(each.iterdir())) for each in (run, unbroken)]
        yield Outcome(died, same, files[0] == files[1], model.summary.get("resumed_from_step", 0))


def main(kills: int = 200, jobs: Sequence[str] = tuple(JOBS)) -> bool:
    logging.getLogger("gpu_embed").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    passed = True
    for job in jobs:
        with TemporaryDirectory() as folder:
            outcomes = list(kill_and_rerun(job, max(3, -(-kills // len(jobs))), Path(folder), seed=1))
        died, same, clean, steps = zip(*outcomes, strict=True)
        print(
            f"{job:16} {sum(died)} of {len(died)} killed; {sum(same)} with the same bytes; {sum(clean)} left no file; "
            f"resumed from steps {sorted(set(steps))}",
            flush=True,
        )
        passed &= all(died + same + clean)
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int, nargs="?", default=200, help="in all, and at least 3 for each job")
    parser.add_argument("--only", choices=JOBS, nargs="+", default=[*JOBS])
    asked = parser.parse_args()
    sys.exit(not main(asked.kills, asked.only))
