"""Classes and confidences for the nodes that have no label."""

import numpy as np
import pandas as pd
import pyarrow as pa

from gpu_embed.answers.classifier import Classifier
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.lookup import member_mask

_FEW_LABELS = 30
_PIECE = 2**22  # numbers in the rows or probabilities of one pass


def predict(known: Vectors, labels: Labels, nodes: Vectors | None, shaping: Ids, seed: int) -> pd.DataFrame:
    """Learn from the labelled rows of `known`, and answer for `nodes` or else for its other rows.

    The labels of the nodes in `shaping` moved the vectors, so they look easier than they are and cannot calibrate.
    """
    rows, labels = labels.join(known.ids)
    if nodes is None:
        nodes = known._take(np.delete(np.arange(len(known)), rows))
        if not len(nodes):
            notice("Every node already has a label, so there is nothing to predict.")
    known._require_same_space(nodes)
    usable = known.evidence[rows]
    classifier, classes = _learn(known._take(rows[usable]), labels.take(usable), shaping, seed)
    if blank := np.count_nonzero(~nodes.evidence):
        notice(f"Left {blank:,} nodes without a class: they had no edges or features.")
    step = max(1, _PIECE // max(nodes.dim, len(classes)))
    pieces = np.split(np.arange(len(nodes)), range(step, len(nodes), step))
    return pa.concat_tables(_answers(nodes._take(piece), classifier, classes) for piece in pieces).to_pandas()


def _learn(labelled: Vectors, labels: Labels, shaping: Ids, seed: int) -> tuple[Classifier, Ids]:
    present = np.unique(labels.matrix.indices)
    if len(present) < 2:
        raise InputError(f"Predicting needs two classes or more among the nodes with evidence, not {len(present)}.")
    safe = ~member_mask(labelled.ids, shaping)
    if not safe.any():
        warn("Every label shaped the vectors, so the confidences are too high. Give further ones with `labels`.")
        safe = ~safe
    elif safe.sum() < _FEW_LABELS:
        warn(f"The confidences rest on only {safe.sum()} labels, so they are rough.")
    classifier = Classifier.fit(labelled.vectors, labels.matrix[:, present], labels.multi, safe, seed)
    return classifier, labels.classes[present]


def _answers(nodes: Vectors, classifier: Classifier, classes: Ids) -> pa.Table:
    """A row for each node's best class. With several labels a node, also for each other above one half."""
    chances = classifier.probabilities(nodes.vectors) * nodes.evidence[:, None]
    chosen = chances > 0.5
    chosen[np.arange(len(nodes)), chances.argmax(axis=1)] = True
    rows, columns = chosen.nonzero()
    columns = columns[np.lexsort((-chances[rows, columns], rows))]
    names = classes.array.take(pa.array(columns, mask=~nodes.evidence[rows]))
    return pa.table({**nodes._names(rows), "label": names, "confidence": chances[rows, columns]})
