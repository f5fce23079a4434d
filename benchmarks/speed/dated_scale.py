"""A default run on generated dated tables, one ten times the other: time from the files, and the process's memory."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.metrics import roc_auc_score

import gpu_embed as ge
from benchmarks.harness import shop
from benchmarks.harness.codes import quietly
from benchmarks.harness.timing import Row, peak_memory

_EVENTS = {"tiny": 10_000, "quick": 1_000_000, "full": 10_000_000}
_ASKED = 0.02  # of the cases, the latest


def run(size: str) -> Iterator[Row]:
    rows = []
    for events in _EVENTS[size] // 10, _EVENTS[size]:
        with TemporaryDirectory() as folder:
            truth = _write(events, Path(folder))
            peak, row = peak_memory(_whole_run, events, Path(folder), truth, size)
        rows.append(replace(row, peak_mb=peak))
    small, large = rows
    yield small
    yield replace(large, note=f"{large.seconds / small.seconds:.1f} times the time; {large.note}")


def _write(events: int, folder: Path) -> pd.Series:
    """Return the hidden labels."""
    tables = shop.shop(events, max(events // 10, 500))
    cases = tables["cases"]
    late = cases.date > cases.date.quantile(1 - _ASKED)
    for name, table in (tables | {"cases": cases.assign(back=cases.back.mask(late))}).items():
        csv.write_csv(pa.table(table.astype({"date": "datetime64[s]"}) if "date" in table else table), folder / name)
    return cases.back[late].rename(str)


def _whole_run(events: int, folder: Path, truth: pd.Series, size: str) -> Row:
    with quietly():
        started = time.perf_counter()
        graph = ge.read_graph(shop.keyed({each.name: each for each in sorted(folder.iterdir())}), **shop.READING)
        model = ge.MetaPaths(device="cpu", steps=1 if size == "tiny" else None).fit(graph)
        trained = time.perf_counter()
        chances = model.predict_proba().loc[truth.index, "yes"]
    return Row(
        f"{events:,} events, {len(graph.ids):,} cases",
        "graph --time",
        trained - started,
        quality=100 * roc_auc_score(truth == "yes", chances),
        measure="ROC AUC",
        note=f"predict took {time.perf_counter() - trained:.1f} s more",
    )
