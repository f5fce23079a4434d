"""The one GPU check: `python -m benchmarks.gpu_check`. It is offline, and smaller on a machine without a GPU.

Every back end is held to the CPU for agreement and final quality, then timed. The exit status is 1 if a check failed.
"""

import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

import torch

from benchmarks.throughput import parse, publish
from benchmarks.timing import Row
from gpu_embed.kernels.backend import Backend, working_backends

# Modules of this package, each with `run(size: str, backends: list[Backend]) -> Iterable[Row]`.
# The first back end is the CPU's fastest, which the others are held to.
_SECTIONS: tuple[str, ...] = (
    "gpu_check_line",
    "gpu_check_star",
    "gpu_check_search",
    "gpu_check_codes",
)  # fmt: skip


def _backends() -> list[Backend]:
    """With a GPU, one on the CPU is enough; without, the CPU's others stand in for the GPU's."""
    on_cpu = working_backends("cpu")
    return on_cpu[:1] + working_backends("cuda") if torch.cuda.is_available() else on_cpu


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments, _SECTIONS, "full" if torch.cuda.is_available() else "quick", "runs/gpu_check.csv")
    backends, failures = _backends(), 0
    print(f"Checking {'; '.join(map(str, backends))}.", file=sys.stderr)
    for section in options.only:
        rows: list[Row] = []
        try:
            rows.extend(import_module(f"benchmarks.{section}").run(options.size, backends))
        except Exception as error:  # time on a GPU is scarce: keep what was measured, and go on
            traceback.print_exc()
            rows.append(Row(section, "all", passed=False, note=repr(error)))
        publish(options.output, section, options.size, rows)
        failures += sum(row.passed is not None and not row.passed for row in rows)
    print(f"{failures or 'No'} failed checks. The results are in {options.output}.", file=sys.stderr)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
