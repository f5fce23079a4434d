"""The one GPU check: `python -m benchmarks.gpu_check`. It is offline, and smaller on a machine without a GPU.

Every back end is held to the CPU for agreement and final quality, and timed. The exit status is 1 if a check failed.
"""

import sys
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import torch

from benchmarks.gpu import kernels, line, search, star_actions, whole_jobs
from benchmarks.gpu.jobs import JOBS
from benchmarks.gpu.pretend_cuda import pretend_cuda
from benchmarks.harness.timing import Row, label
from benchmarks.throughput import parser_of, publish
from gpu_embed.diagnostics.doctor import self_check
from gpu_embed.kernels.backend import BACKENDS, Backend, working_backends

FIRST = "self_check"  # always runs, since it decides which back ends the other sections get
# Each gets the size and the back ends. The first of those is the CPU's fastest, which the others are held to.
SECTIONS: dict[str, Callable[[str, list[Backend]], Iterable[Row]]] = {
    "kernels": kernels.run,
    "search": search.run,
    "line": line.run,
    "star_actions": star_actions.run,
} | {name: partial(whole_jobs.run, name) for name in JOBS}


def _self_checks() -> tuple[list[Row], list[Backend]]:
    """A row for every back end, and those that passed.

    With a GPU, one on the CPU is enough; without, the CPU's others stand in for the GPU's.
    """
    candidates = working_backends("cpu")
    if torch.cuda.is_available():
        candidates[1:] = [Backend(name, torch.device("cuda")) for name in BACKENDS["cuda"]]
    rows = []
    for backend in candidates:
        result = self_check(backend)
        passed = None if result["status"] == "unavailable" else result["status"] == "ok"
        rows.append(Row("self-check", label(backend), passed=passed, note=result["note"], device=backend.device.type))
    return rows, [backend for backend, row in zip(candidates, rows, strict=True) if row.passed]


def _failures(rows: list[Row]) -> int:
    return sum(row.passed is not None and not row.passed for row in rows)


def _check(sections: Iterable[str], size: str, output: Path) -> int:
    """The number of failed checks."""
    checks, backends = _self_checks()
    publish(output, FIRST, size, checks)
    failures = _failures(checks)
    print(f"Checking {'; '.join(map(str, backends))}.", file=sys.stderr)
    for section in (each for each in sections if each != FIRST):
        rows: list[Row] = []
        started = time.perf_counter()
        try:
            rows.extend(SECTIONS[section](size, backends))
        except Exception as error:  # time on a GPU is scarce: keep what was measured, and go on
            traceback.print_exc()
            rows.append(Row(section, "all", passed=False, note=repr(error)))
        publish(output, section, size, rows)
        print(f"{section} took {time.perf_counter() - started:.0f} s.", file=sys.stderr)
        failures += _failures(rows)
    return failures


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_of([FIRST, *SECTIONS], None, "runs/gpu_check.csv", __doc__)
    parser.add_argument("--pretend", action="store_true", help="on the pretend GPU, whose times mean nothing")
    asked = parser.parse_args(arguments)
    size = asked.size or ("tiny" if asked.pretend else "full" if torch.cuda.is_available() else "quick")
    with pretend_cuda() if asked.pretend else nullcontext():
        failures = _check(asked.only or SECTIONS, size, asked.output)
    print(f"{failures or 'No'} failed checks. The results are in {asked.output}.", file=sys.stderr)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
