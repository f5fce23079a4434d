"""The one GPU check: `python -m benchmarks.gpu_check`. It is offline, and smaller on a machine without a GPU.

Every back end is held to the CPU for agreement and final quality, then timed. The exit status is 1 if a check failed.
"""

import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

import torch

from benchmarks.harness.timing import Row, label
from benchmarks.throughput import parse, publish
from gpu_embed.diagnostics.doctor import self_check
from gpu_embed.kernels.backend import BACKENDS, Backend, working_backends

_FIRST = "self_check"  # always runs, since it decides which back ends the other sections get
# Modules of `gpu`, each with `run(size: str, backends: list[Backend]) -> Iterable[Row]`.
# The first back end is the CPU's fastest, which the others are held to.
_SECTIONS: tuple[str, ...] = (
    "line",
    "star",
    "search",
    "codes",
)  # fmt: skip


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


def main(arguments: Sequence[str] | None = None) -> int:
    size = "full" if torch.cuda.is_available() else "quick"
    options = parse(arguments, (_FIRST, *_SECTIONS), size, "runs/gpu_check.csv")
    checks, backends = _self_checks()
    publish(options.output, _FIRST, options.size, checks)
    failures = _failures(checks)
    print(f"Checking {'; '.join(map(str, backends))}.", file=sys.stderr)
    for section in (each for each in options.only if each != _FIRST):
        rows: list[Row] = []
        try:
            rows.extend(import_module(f"benchmarks.gpu.{section}").run(options.size, backends))
        except Exception as error:  # time on a GPU is scarce: keep what was measured, and go on
            traceback.print_exc()
            rows.append(Row(section, "all", passed=False, note=repr(error)))
        publish(options.output, section, options.size, rows)
        failures += _failures(rows)
    print(f"{failures or 'No'} failed checks. The results are in {options.output}.", file=sys.stderr)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
