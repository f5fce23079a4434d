"""Dated tables: ROC AUC on the later cases and the time to train and answer, beside LightGBM on hand-made aggregates.

It reads timed/f1 and timed/retail in GPU_EMBED_DATA. The tiny size takes a generated shop.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import gpu_embed as ge
from benchmarks.harness import shop
from benchmarks.harness.codes import quietly
from benchmarks.harness.timing import Contender, Row, race
from benchmarks.peers.dated import lightgbm_chances

OURS, PEER = "graph --time", "LightGBM on hand-made aggregates"
_F1_NUMBERS = {
    "results": ["grid", "position", "positionOrder", "points", "laps"],
    "qualifying": ["position"],
    "standings": ["points", "position", "wins"],
}


class Job(NamedTuple):
    cases: pd.DataFrame  # case, `entity`, date, label and split
    entity: str
    tables: dict[str, Any]
    reading: dict[str, Any]
    events: list[pd.DataFrame]  # for the peer: `entity`, date and numbers
    horizon: int

    def graph(self) -> ge.Graph:
        """Without the test cases' labels."""
        cases = self.cases.assign(label=self.cases.label.mask(self.cases.split == "test")).drop(columns="split")
        tables = {"cases": (cases, "case"), **self.tables}
        return ge.read_graph(tables, **self.reading, target="cases", label="label", horizon=f"{self.horizon}d")


def f1(folder: Path, task: str) -> Job:
    keys = {"drivers": "driverId", "constructors": "constructorId", "races": "raceId", "results": "resultId"}
    keys |= {"qualifying": "qualifyId", "standings": "driverStandingsId"}
    files = {name: folder / f"{'driver_' * (name == 'standings')}{name}.csv.gz" for name in keys}
    frames = {name: pd.read_csv(file, na_values="\\N") for name, file in files.items()}
    joins = [f"{name}.{key}" for name in _F1_NUMBERS for key in ("driverId=drivers", "raceId=races")]
    reading = {
        "join": ["cases.driverId=drivers", "results.constructorId=constructors", *joins],
        "number": [f"{name}.{column}" for name, columns in _F1_NUMBERS.items() for column in columns],
        "category": "results.statusId",
        "time": ["cases.date", "races.date"],
    }
    dates = pd.to_datetime(frames["races"].set_index("raceId").date)
    frames["results"]["finished"] = frames["results"].statusId == 1
    events = [
        frames[name][["driverId", *columns, *["finished"] * (name == "results")]].assign(
            date=frames[name].raceId.map(dates)
        )
        for name, columns in _F1_NUMBERS.items()
    ]
    cases = pd.read_csv(folder / f"{task}.csv.gz", parse_dates=["date"])
    return Job(cases, "driverId", {name: (frames[name], key) for name, key in keys.items()}, reading, events, 30)


def retail(folder: Path) -> Job:
    invoices = pd.read_csv(folder / "invoices.csv.gz", parse_dates=["InvoiceDate"])
    tables = {
        "customers": (pd.read_csv(folder / "customers.csv.gz"), "CustomerID"),
        "invoices": (invoices, "InvoiceNo"),
    }
    reading = {
        "join": ["cases.CustomerID=customers", "invoices.CustomerID=customers"],
        "number": "invoices.Total",
        "category": "customers.Country",
        "time": ["cases.date", "invoices.InvoiceDate"],
    }
    events = [invoices[["CustomerID", "Total"]].assign(date=invoices.InvoiceDate)]
    return Job(pd.read_csv(folder / "back.csv.gz", parse_dates=["date"]), "CustomerID", tables, reading, events, 60)


def generated(count: int = 400) -> Job:
    tables = shop.shop(5 * count, count)
    cases = tables.pop("cases").rename(columns={"back": "label"})
    cases["split"] = np.where(cases.date > cases.date.quantile(0.8), "test", "train")
    reading = {name: shop.READING[name] for name in ("join", "number", "time")}
    return Job(cases, "customer", shop.keyed(tables), reading, [tables["orders"].drop(columns="channel")], shop.HORIZON)


def ours(job: Job, **options: Any) -> np.ndarray:
    test = job.cases.case[job.cases.split == "test"].astype(str)
    with quietly():
        return ge.MetaPaths(**options).fit(job.graph()).predict_proba().loc[test, "yes"].to_numpy()


def forecast(job: Job) -> np.ndarray:
    """For retail's test cases, with no table of cases."""
    test = job.cases[job.cases.split == "test"]
    reading = job.reading | {name: job.reading[name][1:] for name in ("join", "time")}
    asked = {"forecast": "any:invoices", "horizon": f"{job.horizon}d", "as_of": test.date.max()}
    with quietly():
        model = ge.MetaPaths().fit(ge.read_graph(job.tables, **reading, **asked, target="customers"))
        return model.predict_proba().loc[test.CustomerID.astype(str), "yes"].to_numpy()


def run(size: str) -> Iterator[Row]:
    if size == "tiny":
        jobs = {"generated": generated()}
    elif folder := os.environ.get("GPU_EMBED_DATA"):
        jobs = {f"f1, {task}": f1(Path(folder, "timed/f1"), task) for task in ("dnf", "top3")}
        jobs["retail, back"] = retail(Path(folder, "timed/retail"))
    else:
        yield Row("f1 and retail", OURS, note="skipped: GPU_EMBED_DATA is not set")
        return
    for name, job in jobs.items():
        truth = job.cases.label[job.cases.split == "test"] == "yes"
        runs = {
            OURS: partial(ours, job, steps=1 if size == "tiny" else None),
            PEER: partial(lightgbm_chances, job.cases, job.entity, job.events, job.horizon),
        }
        runs |= {"graph --forecast": partial(forecast, job)} if "invoices" in job.tables else {}
        contenders = [Contender(each, call, quality=partial(_auc, truth)) for each, call in runs.items()]
        for row in race(name, contenders, 1, measure="ROC AUC", against=PEER):
            yield replace(row, spread=None)


def _auc(truth: pd.Series, chances: np.ndarray) -> float:
    return 100 * roc_auc_score(truth, chances)
