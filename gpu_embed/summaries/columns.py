"""Cases as a predictor reads them: one table of named columns, with no edge along which it could see later rows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse

from gpu_embed.algebra.dense import upload
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.summaries.cases import Study
from gpu_embed.summaries.history import Cases
from gpu_embed.summaries.summary import Summary, distinct
from gpu_embed.summaries.tables import Tables

MOST_CLASSES = 4  # whose earlier labels are columns
FORGOTTEN = 0.6  # the earliest share of the labelled cases, half of which are shown no earlier label


class Columns:
    """The same columns for the labelled cases of `study` and for any others."""

    def __init__(self, study: Study, summaries: Iterable[Summary], numeric: bool) -> None:
        self._study, self._numeric = study, numeric
        self._summaries = [each for each in summaries if each.aggregate != "labels" or not study.clock.forecast]
        self._classes = Ids([])
        if (labels := study.known.labels) and not numeric:
            classes = labels.commonest(MOST_CLASSES).classes
            self._classes = classes[1:] if len(labels.classes) == 2 else classes

    def of_labelled(self, most: int, seed: int) -> Graph:
        """Up to `most` of them, oldest first, with their labels."""
        cases, random = self._study.known.cases, np.random.default_rng(seed)
        order = np.sort(random.permutation(len(cases.rows))[:most])
        order = order[np.argsort(cases.times[order], kind="stable")]
        # A predictor must also learn to answer long after the last label, so some cases are shown none.
        early = np.arange(len(order)) < FORGOTTEN * len(order)
        forgetful = early & (random.random(len(order)) < 0.5)
        cases = cases.take(order)
        return self._study.labelled(self._filled(self._study, cases, forgetful))

    def of(self, study: Study, cases: Cases) -> Graph:
        """`study` may be of the tables with further rows."""
        return self._filled(study, cases, np.zeros(len(cases.rows), bool))

    def _filled(self, study: Study, cases: Cases, forgetful: np.ndarray) -> Graph:
        history, device, target = study.history(cases), study.backend.device, study.tables.target
        dense, names, wide = [torch.empty(len(forgetful), 0, device=device)], [], []
        words = ["mean label"] if self._numeric else [f"share of the label {each}" for each in self._classes]
        graph, labels = study.flat(cases), None
        for summary in self._summaries:
            own = summary.column_names(words if summary.aggregate == "labels" else _values(self._study.tables, summary))
            if summary.is_sparse:
                wide.append(Features(history.own_values(summary), Ids(own)))
                continue
            if summary.aggregate != "labels":
                dense.append(history.columns(summary))
            else:
                labels = upload(self._labels(study.graph), device) if labels is None else labels
                values = history.earlier_labels(summary, labels, graph.horizon or np.inf)
                dense.append(values.masked_fill_(upload(forgetful[:, None], device), torch.nan))
            names += own
        if names:
            graph = replace(graph, numbers={target: Features(torch.cat(dense, 1).cpu().numpy(), distinct(names))})
        if wide:
            matrix = sparse.hstack([each.matrix for each in wide], format="csr", dtype=np.float32)
            names = [name for each in wide for name in each.names]
            graph = replace(graph, features={target: Features(matrix, distinct(names))})
        return graph

    def _labels(self, graph: Graph) -> np.ndarray:
        """(target rows, columns), NaN for a row with no label."""
        labels = self._study.known.labels
        assert labels
        own = labels.classes.rows(self._classes)
        values = labels.numbers()[:, None] if self._numeric else labels.matrix[:, own].toarray()
        columns = np.full((len(graph.ids), values.shape[1]), np.nan, np.float32)
        columns[graph.ids.rows(labels.ids)] = values
        return columns


def _values(tables: Tables, summary: Summary) -> list[str]:
    if not summary.link:
        return []
    found, names = tables.chosen(summary.link, summary.values).tocoo(), tables.values(summary.link)
    known = dict(zip(found.col.tolist(), names[found.row].canonical(), strict=True))
    return [known.get(place, f"removed value {place}") for place in range(len(summary.values))]
