"""The harness of every benchmark: contenders alternate after a warm-up, and each result is a row of one CSV."""

import gc
import platform
import re
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from gpu_embed.data.labels import Labels
from gpu_embed.diagnostics.doctor import versions
from gpu_embed.kernels.backend import Backend

REPEATS = {"tiny": 1, "quick": 3, "full": 5}
_LEARNT = 15.0  # points above a guess
_PEERS = "gensim", "torch-geometric", "faiss-cpu", "pycleora"


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[], Any]  # what is timed
    work: float | None = None  # units of work in one run, for a rate
    quality: Callable[[Any], float] | None = None  # of the last run's result; not timed
    prepare: Callable[[], Any] | None = None  # before every run; not timed
    device: str = "cpu"


@dataclass
class Row:
    """One measurement. Fill in what applies."""

    case: str
    contender: str
    seconds: float | None = None  # the median
    spread: float | None = None  # (slowest - fastest) / median
    compile_seconds: float | None = None  # what the first run took beyond the median
    rate: float | None = None  # units a second
    unit: str = ""
    speedup: float | None = None  # over `against`, in the same run
    against: str = ""
    peak_mb: float | None = None
    quality: float | None = None
    measure: str = ""  # what `quality` is
    passed: bool | None = None  # for a check
    note: str = ""
    device: str = "cpu"  # or cuda; the file names the hardware


def timed(contender: Contender) -> tuple[float, Any]:
    wait = torch.cuda.synchronize if contender.device == "cuda" else lambda: None
    if contender.prepare:
        contender.prepare()
    wait()
    start = time.perf_counter()
    result = contender.run()
    wait()
    return time.perf_counter() - start, result


def race(
    case: str, contenders: Sequence[Contender], repeats: int, *, unit: str = "", measure: str = "", against: str = ""
) -> list[Row]:
    """Time the contenders in turn, so that a busy machine slows them alike. `against` names the peer among them."""
    rows = [Row(case, each.name, device=each.device) for each in contenders]
    times: list[list[float]] = [[] for _ in contenders]
    for turn in range(1 + repeats):
        gc.collect()
        for contender, row, own in zip(contenders, rows, times, strict=True):
            seconds, result = timed(contender)
            own.append(seconds)
            if turn == repeats and contender.quality:
                row.quality, row.measure = contender.quality(result), measure
            del result
    paces = {}
    for contender, row, (first, *rest) in zip(contenders, rows, times, strict=True):
        row.seconds = statistics.median(rest)
        row.spread, row.compile_seconds = (max(rest) - min(rest)) / row.seconds, max(0, first - row.seconds)
        paces[row.contender] = (contender.work or 1) / row.seconds
        if contender.work:
            row.rate, row.unit = paces[row.contender], unit
    for row in rows if against in paces else ():
        row.speedup, row.against = paces[row.contender] / paces[against], against
    return rows


def guessing(labels: Labels) -> float:
    """The Micro-F1 of always naming the commonest class."""
    return 100 * labels.matrix.sum(axis=0).max() / len(labels)


def held_to_first(rows: Sequence[Row], margin: float, chance: float) -> list[Row]:
    """A score passes within `margin` of the first, and well above `chance`, on which any two kernels agree."""
    least = max(rows[0].quality - margin, chance + _LEARNT)
    return [replace(row, passed=bool(row.quality >= least), note=f"needs {least:.1f}") for row in rows]


def absent(case: str, *modules: str) -> list[Row]:
    """A visible row for each of the modules that is not installed; empty when all are."""
    return [Row(case, module, note="skipped: not installed") for module in modules if not find_spec(module)]


def _resident_mb(field: str) -> float:
    # Not getrusage: its peak is inherited from the parent.
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def _measured(function: Callable, arguments: tuple, beyond_imports: bool) -> tuple[float | None, Any]:
    if platform.system() != "Linux":
        return None, function(*arguments)
    before = _resident_mb("VmRSS") if beyond_imports else 0
    result = function(*arguments)
    return _resident_mb("VmHWM") - before, result


def peak_memory(function: Callable, *arguments: Any, beyond_imports: bool = False) -> tuple[float | None, Any]:
    """The peak resident MB (on Linux) and the result of a module-level function, called in a fresh process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measured, function, arguments, beyond_imports).result()


def label(backend: Backend) -> str:
    """A back end's name as a contender."""
    return f"{backend.name} ({backend.device.type})"


@cache
def hardware(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    name = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        name = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return f"{name}, {torch.get_num_threads()} threads"


def record(path: Path, section: str, size: str, rows: Iterable[Row]) -> pd.DataFrame:
    """Replace the section's rows of this size in the CSV, and return all that it then holds."""
    table = pd.DataFrame([asdict(row) for row in rows], columns=[each.name for each in fields(Row)])
    table.insert(0, "section", section)
    table.insert(1, "size", size)
    installed = ", ".join(f"{name} {version}" for name, version in versions(*_PEERS).items())
    table = table.assign(device=table["device"].map(hardware), versions=installed)
    if path.exists():
        kept = pd.read_csv(path).query("section != @section or size != @size")
        table = pd.DataFrame(kept.to_dict("records") + table.to_dict("records"), columns=table.columns)
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, float_format="%.5g")
    return pd.read_csv(path)
