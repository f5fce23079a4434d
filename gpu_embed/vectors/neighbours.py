"""A model's similar nodes: across types of node, and with the attributes that two centres share."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import torch

from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import EdgeType
from gpu_embed.errors import InputError, suggestion
from gpu_embed.vectors import lookup
from gpu_embed.vectors.base import Vectors
from gpu_embed.vectors.embedding import Embedding

if TYPE_CHECKING:
    import pandas as pd

CENTER = "center"
_SHOWN = 5  # shared attributes of a pair


def unknown_type(name: str, attributes: Iterable[str]) -> InputError:
    known = [*attributes, CENTER]
    return InputError(f"There is no type {name!r}.{suggestion(name, known)} The run's types are {', '.join(known)}.")


def type_of(names: Ids, centers: Vectors, types: Mapping[str, EdgeType]) -> str:
    """The one type that holds all the names."""
    if not types or not len(names):
        return CENTER
    searched = {kind: [edges.ids] for kind, edges in types.items()}
    searched[CENTER] = [centers.ids, *filter(None, [centers.titles])]
    holds = {
        kind: np.any([lookup.find_rows(ids, names) >= 0 for ids in each], axis=0) for kind, each in searched.items()
    }
    unknown = ~np.any(list(holds.values()), axis=0)
    if unknown.any():
        raise lookup.unknown_id(names[unknown][0], chain(*searched.values()))
    fitting = [kind for kind, held in holds.items() if held.all()]
    if not fitting:
        raise InputError("These ids are of different types. Look up one type at a time.")
    if len(fitting) > 1:
        raise InputError(f"{names[0]!r} is a node of several types: {', '.join(fitting)}. Choose one with `type`.")
    return fitting[0]


def attribute_vectors(centers: Vectors, types: Mapping[str, EdgeType]) -> dict[str, Embedding]:
    """An attribute node lies at the mean of its centres' directions."""
    units = torch.nn.functional.normalize(torch.from_numpy(centers.vectors)).numpy()
    vectors = {}
    for name, edges in types.items():
        links = edges.matrix.astype(bool).astype(np.float32).T
        means = links @ units / links.sum(axis=1).clip(1)[:, None]
        linked = np.abs(means).sum(axis=1) > 0
        vectors[name] = Embedding(edges.ids, means, fingerprint=centers.fingerprint, evidence=linked)
    return vectors


def shared_attributes(
    pairs: "pd.DataFrame", current: Vectors, fitted: Vectors, types: Mapping[str, EdgeType]
) -> list[str]:
    """For each pair of `query` and `id`, the rarest attributes that both have, as "type: name; type: name"."""
    first, second = (fitted_rows(Ids(pairs[end]), current, fitted) for end in ("query", "id"))
    known = np.flatnonzero((first >= 0) & (second >= 0))
    found: list[list[tuple[int, str]]] = [[] for _ in range(len(pairs))]
    for kind, edges in types.items():
        both = edges.matrix[first[known]].astype(bool).multiply(edges.matrix[second[known]].astype(bool)).tocsr()
        degrees = np.bincount(edges.matrix.indices) if both.nnz else np.zeros(0, int)
        for pair in np.flatnonzero(np.diff(both.indptr)):
            columns = both.indices[both.indptr[pair] : both.indptr[pair + 1]]
            rarest = columns[np.argsort(degrees[columns], kind="stable")[:_SHOWN]]
            found[known[pair]] += [(degrees[column], f"{kind}: {edges.ids[column]}") for column in rarest]
    return ["; ".join(name for _, name in sorted(each)[:_SHOWN]) for each in found]


def fitted_rows(names: Ids, current: Vectors, fitted: Vectors) -> np.ndarray:
    """-1 for a node that was added or replaced since the fit: the run does not hold its edges."""
    rows = lookup.find_rows(fitted.ids, names)
    if current is not fitted:
        rows[(fitted._take(rows.clip(min=0)).vectors != current.select(names).vectors).any(axis=1)] = -1
    return rows
