"""Every job of the README, for the GPU check and the table of bounds. To add one, write a function with `@job`.

It gets a size, or the folder of real data, and returns what to fit, what to ask and how to score it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

import gpu_embed as ge
from benchmarks.harness import shop
from benchmarks.harness.graph_data import task
from benchmarks.harness.links import hidden as hidden_links
from benchmarks.harness.timing import guessing
from gpu_embed.models.compression import Compression

Size = str | Path
ROWS = {"tiny": 240, "quick": 4000, "full": 20_000}


@dataclass(frozen=True)
class Job:
    data: str
    fit: Callable[..., Any]  # (device=, backend=) -> a model
    question: str
    ask: Callable[..., Any]  # (model, device=, backend=) -> an array of answers, such as labels or row numbers
    measure: str
    score: Callable[[Any, np.ndarray], float]  # of the model and its answers, from 0 to 100
    chance: float  # the score of a guess


JOBS: dict[str, Callable[[Size], Job]] = {}


def job(make: Callable[[Size], Job]) -> Callable[[Size], Job]:
    JOBS[make.__name__] = make
    return make


def _rows(size: Size) -> int:
    """A job that has no real data gets the quick size there."""
    return ROWS[size if isinstance(size, str) else "quick"]


def _options(size: Size) -> dict[str, int]:
    return {"dim": 16, "steps": 2, "simulations": 6} if size == "tiny" else {}


def _by_id(labels: ge.Labels) -> pd.Series:
    nodes, classes = labels.pairs()
    return pd.Series(classes.tolist(), nodes.tolist())


def _predicting(data: str, fit: Callable[..., Any], truth: pd.Series) -> Job:
    """`truth` has the labels that `fit` does not see."""

    def ask(model: Any, **_: str) -> np.ndarray:
        return model.predict().set_index("id")["label"][truth.index].to_numpy(object, na_value="")

    chance = 100 * truth.value_counts(normalize=True).max()
    return Job(data, fit, "predict", ask, "% right", lambda _, found: 100 * np.mean(found == truth), chance)


def _planned(data: str, model: type, network: Any, size: Size, labels: ge.Labels | None = None) -> Job:
    train, test = (labels or network.labels).split(0.2, 0)
    network = replace(network, labels=None)
    return _predicting(data, lambda **place: model(**_options(size), **place).fit(network, train), _by_id(test))


def _published(case: str, folder: Path) -> Job:
    given = task(folder / "graphs", case)
    return _predicting(case, given.fit, given.test)


@job
def star(size: Size) -> Job:
    if isinstance(size, Path):
        edges, labels = (size / "star" / "imdb" / f"{part}.tsv.gz" for part in ("edges", "labels"))
        return _planned("imdb", ge.Curriculum, ge.read_star(edges), size, ge.read_labels(labels))
    return _planned("generated", ge.Curriculum, ge.generate_star(_rows(size)), size)


@job
def table(size: Size) -> Job:
    values, classes = make_classification(_rows(size), 8, n_informative=4, n_clusters_per_class=1, random_state=0)
    frame = pd.DataFrame(values).add_prefix("x").assign(band=np.digitize(values[:, 0], [-1, 0, 1]), label=classes)
    network = ge.read_star(frame, label="label", category="band", number=list(frame)[:8])
    return _planned("generated", ge.Curriculum, network, size)


@job
def graph(size: Size) -> Job:
    if isinstance(size, Path):
        return _published("dblp, hgb", size)
    return _planned("generated", ge.MetaPaths, ge.generate_graph(5 * _rows(size), features=8), size)


@job
def plain_graph(size: Size) -> Job:
    """One type of node and two classes, for which `predict` also grows boosted trees."""
    if isinstance(size, Path):
        return _published("minesweeper", size)
    network = ge.generate_attributed(_rows(size), features=24, classes=2)
    return _planned("generated", ge.MetaPaths, ge.read_graph(network), size, network.labels)


def _shop(size: Size, tables: dict[str, pd.DataFrame], truth: pd.Series, **reading: Any) -> Job:
    """`truth` is yes or no."""
    network = ge.read_graph(shop.keyed(tables), **reading)

    def auc(model: ge.MetaPaths, _: np.ndarray) -> float:
        return 100 * roc_auc_score(truth == "yes", model.predict_proba().loc[truth.index, "yes"])

    made = _predicting("a shop", lambda **place: ge.MetaPaths(**_options(size), **place).fit(network), truth)
    return replace(made, measure="ROC AUC", score=auc, chance=50)


@job
def tables(size: Size) -> Job:
    """Whether a customer is a big one, at which only the linked orders hint."""
    given = shop.shop(25 * _rows(size), 1)
    customers, orders = given["customers"], given["orders"].drop(columns="date")
    spent = orders.groupby("customer")["total"].sum().reindex(customers["customer"], fill_value=0)
    spent *= np.random.default_rng(0).lognormal(0, 0.7, len(spent))
    truth = (spent > spent.median()).map({True: "yes", False: "no"}).rename(str)
    given = {"customers": customers.assign(big=truth.where(spent.index % 2 == 0).to_numpy()), "orders": orders}
    reading = {"join": ["orders.customer=customers"], "number": "orders.total", "target": "customers", "label": "big"}
    return _shop(size, given, truth[1::2], **reading)


@job
def dated(size: Size) -> Job:
    given = shop.shop(10 * _rows(size), 2 * _rows(size))
    cases = given["cases"]
    late = cases["date"] > cases["date"].quantile(0.7)
    given["cases"] = cases.assign(back=cases["back"].mask(late))
    return _shop(size, given, cases["back"][late].rename(str), **shop.READING)


@job
def forecast(size: Size) -> Job:
    given, day = shop.shop(15 * _rows(size), 1), shop.START + pd.Timedelta(days=500)
    orders, later = given["orders"], (given["orders"]["date"] - day) / pd.Timedelta(days=shop.HORIZON)
    known = pd.Index(orders["customer"][later <= 0].unique())
    truth = pd.Series(np.where(known.isin(orders["customer"][later.between(0, 1)]), "yes", "no"), known.astype(str))
    reading = {"join": ["orders.customer=customers"], "time": "orders.date", "target": "customers", "as_of": str(day)}
    given = {"customers": given["customers"], "orders": orders}
    return _shop(size, given, truth, **reading, forecast="any:orders", horizon=f"{shop.HORIZON}d")


@job
def interactions(size: Size) -> Job:
    if isinstance(size, Path):
        data, log = "ml-latest-small", ge.read_interactions(size / "raw" / "ml-latest-small" / "ratings.csv")
    else:
        data, log = "generated", ge.generate_interactions(_rows(size), items=200 + _rows(size) // 20)
    rest, hidden = log.split(0, by_time=False)

    def fit(**place: str) -> ge.Recommender:
        return ge.Recommender(**_options(size), **place).fit(rest)

    def ask(model: ge.Recommender, **_: str) -> np.ndarray:
        return model.recommend(k=20)[["user", "item"]].to_numpy()

    def recall(_: ge.Recommender, found: np.ndarray) -> float:
        return 100 * hidden.matrix[log.users.rows(found[:, 0]), log.items.rows(found[:, 1])].astype(bool).sum() / wanted

    wanted = hidden.matrix.nnz
    return Job(data, fit, "recommend", ask, "% of hidden pairs in 20", recall, 100 * 20 / len(log.items))


@job
def links(size: Size) -> Job:
    """A knowledge graph, or one of several types, so that the search over paths has work to do."""
    if isinstance(size, Path):
        folder = size / "facts" / "umls"
        data, graph, test = (
            "umls",
            ge.read_graph(folder / "train.tsv.gz"),
            pd.read_csv(folder / "test.tsv.gz", sep="\t"),
        )
    else:
        data, (graph, test, _) = "generated", hidden_links(ge.generate_graph(_rows(size), edges=3 * _rows(size)), 2000)
        test = test[test["relation"].isin(["paper-author", "paper-venue"])]

    def fit(**place: str) -> ge.LinkPredictor:
        return ge.LinkPredictor(**{"dim": 16, "paths": 30} if size == "tiny" else {}, **place).fit(graph)

    def ask(model: ge.LinkPredictor, **_: str) -> np.ndarray:
        return model.recommend(queries=test.assign(target=""), k=10)[["query", "node"]].to_numpy()

    def hits(_: ge.LinkPredictor, found: np.ndarray) -> float:
        return 100 * np.sum(test["target"].to_numpy()[found[:, 0].astype(int)] == found[:, 1]) / len(test)

    return Job(
        data, fit, "recommend", ask, "% of hidden links in 10", hits, 100 * 10 / sum(map(len, graph.nodes.values()))
    )


@job
def compress(size: Size) -> Job:
    """Its question is 50 searches of one query each."""
    (count, dim), random = (600, 16) if size == "tiny" else (50_000, 128), np.random.default_rng(0)
    matrix = random.standard_normal((count, dim), np.float32) / np.arange(1, dim + 1, dtype=np.float32) ** 0.5
    queries = matrix[: 5 if size == "tiny" else 50]
    nearest = np.argsort(-queries @ matrix.T)[:, :10]

    def fit(**place: str) -> Compression:
        return Compression(bytes=dim // 4, **place).fit(matrix)

    def ask(model: Compression, **place: str) -> np.ndarray:
        return np.vstack([model.embedding.search(each[None], **place)[1] for each in queries])

    def recall(_: Compression, found: np.ndarray) -> float:
        return 100 * (found[:, :, None] == nearest[:, None]).any(axis=2).mean()

    return Job(f"{count:,} × {dim}", fit, "single searches", ask, "recall at 10", recall, 1000 / count)


def _coding(model: type, size: Size) -> Job:
    if isinstance(size, Path):
        edges, features, labels = (
            size / "attributed" / "cora" / f"{part}.tsv.gz" for part in ("edges", "features", "labels")
        )
        data, network = "cora", replace(ge.read_attributed(edges, features), labels=ge.read_labels(labels))
    else:
        data, network = "generated", ge.generate_attributed(_rows(size))

    def fit(**place: str) -> Any:
        return model(**{"dim": 32} if size == "tiny" else {}, **place).fit(network)

    def ask(fitted: Any, **place: str) -> np.ndarray:
        return fitted.embedding.search(fitted.embedding.vectors[:200], **place)[1]

    def micro_f1(fitted: Any, _: np.ndarray) -> float:
        return float(ge.evaluate(fitted.embedding, network.labels, ratios=[0.2], repeats=3)["micro_f1"][0])

    return Job(data, fit, "search", ask, "Micro-F1", micro_f1, guessing(network.labels))


@job
def codes(size: Size) -> Job:
    return _coding(ge.SpectralCodes, size)


@job
def lqanr(size: Size) -> Job:
    return _coding(ge.LQANR, size)
