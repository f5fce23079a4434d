"""The baselines that a run's score is shown beside."""

import numpy as np
import pandas as pd
from scipy import sparse

from gpu_embed.algebra.svd import host_svd
from gpu_embed.answers.sources import column_need, hop_need
from gpu_embed.data.clock import Clock
from gpu_embed.data.graphs import Graph
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork
from gpu_embed.data.tfidf import column_counts, tfidf
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.task import Task

_MOST_COLUMNS, _MOST_VALUES, _MOST_CLASSES, _MOST_SCORES = 256, 128, 20, 100_000  # for the trees


def tfidf_svd(network: StarNetwork | Graph, dim: int, seed: int = 0) -> np.ndarray:
    """(nodes, at most dim): a truncated SVD of each node's own links and features, as TF-IDF matrices side by side."""
    if isinstance(network, Graph):
        target = network.choose_target()
        # Of dated tables, only a row's own cells: the rows that name it may be later.
        links = [hop.matrix for hop in network.hops(target) if not (hop.backward and Clock.of(network))]
        columns = [network.features.get(target), network.numbers.get(target)]
    else:
        links, columns = [edges.matrix for edges in network.types.values()], [network.features]
    blocks = [*links, *(each.matrix for each in columns if each)] or [np.zeros((len(network.ids), 1))]
    parts = [tfidf(each) if sparse.issparse(each) else _standardised(each) for each in blocks]
    matrix = sparse.hstack(parts, format="csr", dtype=np.float32)
    values, vectors = host_svd(matrix.T, dim, seed)
    return vectors * values


def boosted_trees(graph: Graph, task: Task, train: Labels, test: Labels, seed: int = 0) -> pd.DataFrame | None:
    """The answers of scikit-learn's default boosted trees on the target's own cells, where those can give some."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    outputs = 1 if task is NUMBERS else len(np.unique(train.matrix.indices))
    train = train.take(np.random.default_rng(seed).permutation(len(train))[: _MOST_SCORES // outputs])
    rows = graph.ids.rows(train.ids), graph.ids.rows(test.ids)
    if train.multi or outputs > _MOST_CLASSES or min(map(min, rows)) < 0:
        return None
    known, asked = np.split(_own_cells(graph, *rows), [len(train)])
    if not (varied := pd.DataFrame(known).nunique().to_numpy() > 1).any():
        return None
    known, asked, settings = known[:, varied], asked[:, varied], {"early_stopping": False, "random_state": seed % 2**32}
    if task is NUMBERS:
        return pd.DataFrame(HistGradientBoostingRegressor(**settings).fit(known, train.numbers()).predict(asked))
    model = HistGradientBoostingClassifier(**settings).fit(known, train.matrix.indices)
    return pd.DataFrame(
        model.predict_proba(asked)[:, : len(model.classes_)], columns=train.classes[model.classes_].tolist()
    )


def _own_cells(graph: Graph, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """These rows' numbers, and a column for each of the commonest values. Nothing of another table, and no bins."""
    target, rows, tables = graph.choose_target(), np.r_[train, test], (graph.recipe or {}).get("keys", ())
    numbers, features = graph.numbers.get(target), graph.features.get(target)
    names = numbers.names.tolist() if numbers else []
    dense = [numbers.matrix[rows][:, [column_need(graph, name) == name for name in names]]] if numbers else []
    others = {target, *tables, *names}
    roles = [hop for hop in graph.hops(target) if not hop.backward and not {hop.target, hop_need(graph, hop)} & others]
    counts = [hop.matrix[rows] for hop in roles]
    if features:
        (counts if sparse.issparse(features.matrix) else dense).append(features.matrix[rows])
    values = sparse.hstack([sparse.csr_array((len(rows), 0)), *counts], format="csr")
    common = np.argsort(-column_counts(values[: len(train)]), kind="stable")[:_MOST_VALUES]
    return np.hstack([*dense, values[:, common].toarray()], dtype=np.float32)[:, :_MOST_COLUMNS]


def _standardised(columns: np.ndarray) -> sparse.csr_array:
    """Dense columns are no counts. Their rows get about the unit length of TF-IDF's, and a blank is the mean."""
    known = np.ma.masked_invalid(columns.astype(np.float64))
    return sparse.csr_array(((known - known.mean(axis=0)) / known.std(axis=0)).filled(0) / np.sqrt(known.shape[1]))
