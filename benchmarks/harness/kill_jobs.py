"""The small runs that `kills` interrupts: one of each kind, and the commands that write to a finished one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import gpu_embed as ge
from benchmarks.harness import shop
from gpu_embed.models.base import Model
from gpu_embed.models.compression import Compression
from gpu_embed.models.loading import editing

COMMON = {"device": "cpu", "checkpoint_seconds": 0, "dim": 16}
PLANNED = COMMON | {"steps": 3, "simulations": 2}
STAR = PLANNED | {"step_samples": 2000}


class Job(NamedTuple):
    data: Callable[[], Any]
    work: Callable[[Any, Path], Model]  # which is simply repeated after a kill


def _fit(model: type, options: dict[str, Any], **more: Any) -> Callable[[Any, Path], Model]:
    return lambda data, run: model(**options, **more).fit(data, run=run)


def _rows() -> pd.DataFrame:
    draw = np.random.default_rng(0).integers
    tags = [f"{row % 3}|t{draw(30)}" for row in range(120)]
    return pd.DataFrame({"id": range(120), "tags": tags, "size": draw(0, 99, 120), "kind": draw(0, 3, 120)})


def _table(label: str = "kind") -> ge.StarNetwork:
    return ge.read_star(_rows(), id="id", list="tags", number="size" if label == "kind" else "kind", label=label)


def _sales(seed: int = 0) -> pd.DataFrame:
    draw = np.random.default_rng(seed).integers
    return pd.DataFrame({"user": draw(0, 120, 900), "item": draw(0, 30 + seed, 900), "time": draw(0, 9, 900)})


def _related() -> ge.Graph:
    tables = {"people": (_rows(), "id"), "sales": _sales()}
    return ge.read_graph(tables, join="sales.user=people", target="people", category="sales.item", label="kind")


def _dated() -> ge.Graph:
    return ge.read_graph(shop.keyed(shop.shop(600, 200)), **shop.READING)


def _forecast() -> ge.Graph:
    tables = shop.keyed({name: table for name, table in shop.shop(900, 2).items() if name != "cases"})
    dates = {"time": "orders.date", "horizon": "60d", "forecast": "any:orders"}
    return ge.read_graph(tables, join="orders.customer=customers", target="customers", **dates)


def _plain() -> ge.Graph:
    return ge.Graph.from_attributed(ge.generate_attributed(80, features=20))


def _predict(data: Any, run: Path) -> Model:
    model = ge.Curriculum(**STAR).fit(data, run=run)
    model.predict(nodes=_rows()[:5])
    return model


def _add_events(log: ge.Interactions, run: Path) -> Model:
    ge.Recommender(**PLANNED, policy="start").fit(log, run=run)
    with editing(run, device="cpu") as model:
        model.add(_sales(seed=3))
    return model


JOBS = {
    "star": Job(lambda: ge.generate_star(120), _fit(ge.Curriculum, STAR)),
    "line": Job(lambda: ge.generate_star(120), _fit(ge.Curriculum, STAR, actions="line")),
    "semi-supervised": Job(lambda: ge.generate_star(120), _fit(ge.Curriculum, STAR, semi_supervised=True)),
    "table": Job(_table, _fit(ge.Curriculum, STAR)),
    "numbers": Job(lambda: _table("size"), _fit(ge.Curriculum, STAR, task="regression")),
    "holdout": Job(_table, lambda data, run: ge.fit_with_holdout(ge.Curriculum(**STAR), data, run=run)),
    "predict": Job(_table, _predict),
    "graph": Job(lambda: ge.generate_graph(300), _fit(ge.MetaPaths, PLANNED)),
    "related": Job(_related, _fit(ge.MetaPaths, PLANNED)),
    "dated": Job(_dated, _fit(ge.MetaPaths, PLANNED)),
    "forecast": Job(_forecast, _fit(ge.MetaPaths, PLANNED)),
    "links": Job(_plain, _fit(ge.LinkPredictor, COMMON, paths=4)),
    "relations": Job(lambda: ge.generate_graph(100), _fit(ge.LinkPredictor, COMMON, paths=40)),
    "recommender": Job(lambda: ge.generate_interactions(60), _fit(ge.Recommender, PLANNED)),
    "again": Job(lambda: ge.read_interactions(_sales(), time="time"), _fit(ge.Recommender, PLANNED, again=True)),
    "events": Job(lambda: ge.read_interactions(_sales(), time="time"), _add_events),
    "lqanr": Job(lambda: ge.generate_attributed(120), _fit(ge.LQANR, COMMON, iterations=3)),
    "spectral": Job(lambda: ge.generate_attributed(120), _fit(ge.SpectralCodes, COMMON)),
    "compress": Job(
        lambda: np.random.default_rng(0).normal(size=(600, 16)),
        _fit(Compression, {"device": "cpu", "checkpoint_seconds": 0}, bytes=4),
    ),
}
