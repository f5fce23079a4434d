"""Link prediction: hide edges, fit on the rest, and rank the hidden ones against pairs that are no edge."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import roc_auc_score

from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.errors import InputError
from gpu_embed.evaluation.options import LinkOptions
from gpu_embed.models import LQANR, SpectralCodes
from gpu_embed.readers.attributed import read_attributed

_HIDDEN_SHARE = 0.1
_PAIRS = 20_000  # non-edges drawn, and the most hidden edges scored


def evaluate_links(
    model: SpectralCodes | LQANR, network: Any, *, repeats: int = LinkOptions.repeats, split: str = LinkOptions.split
) -> pd.DataFrame:
    """The AUC in percent of the codes' dot product and of Adamic-Adar, with its standard deviation over the splits.

    A model with the options of `model` is fitted anew for each of `repeats` splits. The `split` "uniform" hides a
    tenth of all edges, and "neighbours" a tenth of each node's.
    """
    chosen, network, scores = LinkOptions(repeats=repeats, split=split), read_attributed(network), []
    for repeat in range(chosen.repeats):
        random = np.random.default_rng([model.options.seed, repeat])
        rest, hidden = hide_edges(network, chosen.split, random)
        hidden = random.permutation(hidden, axis=1)[:, :_PAIRS]
        first, second = pairs = np.hstack([hidden, _non_edges(network.adjacency, random)])
        codes = type(model)(**model.options.as_dict()).fit(rest).embedding.vectors
        products = np.einsum("ij,ij->i", codes[first], codes[second], dtype=np.int32)
        linked = np.arange(len(first)) < hidden.shape[1]
        scores.append([100 * roc_auc_score(linked, each) for each in (products, adamic_adar(rest.adjacency, pairs))])
    names = [model.kind, "adamic-adar"]
    return pd.DataFrame({"method": names, "auc": np.mean(scores, axis=0), "auc_std": np.std(scores, axis=0)})


def hide_edges(
    network: AttributedNetwork, split: str, random: np.random.Generator
) -> tuple[AttributedNetwork, np.ndarray]:
    """The network without some edges, in either direction, and those edges as (2, hidden) rows.

    "uniform" hides a tenth of the edges. With "neighbours", as in the LQANR paper, each node hides a tenth of its
    own (rounded, so none below five), and an edge is hidden if either end chose it.
    """
    edges = network.adjacency
    entries = edges.tocoo()
    if split == "uniform":
        once = np.flatnonzero(entries.row < entries.col)
        chosen = random.choice(once, int(_HIDDEN_SHARE * len(once)), replace=False)
    else:
        shuffled = np.lexsort((random.random(edges.nnz), entries.row))  # within each row
        place = np.arange(edges.nnz) - edges.indptr[entries.row]
        chosen = shuffled[place < np.floor(_HIDDEN_SHARE * np.diff(edges.indptr) + 0.5)[entries.row]]
    if not len(chosen):
        raise InputError(
            f"The {split} split hides none of the network's {network.edge_count:,} edges: it is too small."
        )
    mask = sparse.csr_array((np.ones(len(chosen), bool), (entries.row[chosen], entries.col[chosen])), edges.shape)
    mask = mask + mask.T
    rest = sparse.csr_array(edges - edges.multiply(mask)).sorted_indices()
    return replace(network, adjacency=rest, labels=None), np.array(sparse.triu(mask).nonzero())


def adamic_adar(edges: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    """Σ 1 / ln(degree) over the neighbours that each pair shares."""
    linked, weights = edges.astype(bool), 1 / np.log(np.diff(edges.indptr).clip(min=2))
    batches = np.array_split(pairs, 1 + pairs.shape[1] // 1000, axis=1)  # hubs have long rows
    return np.concatenate([linked[first].multiply(linked[second]) @ weights for first, second in batches])


def _non_edges(edges: sparse.csr_array, random: np.random.Generator) -> np.ndarray:
    """(2, pairs), drawn uniformly among the nodes that have an edge."""
    first, second = drawn = random.choice(np.flatnonzero(np.diff(edges.indptr)), (2, _PAIRS))
    absent = drawn[:, (first != second) & (edges[first, second] == 0)]
    if not absent.size:
        raise InputError("Every pair of linked nodes is an edge, so there is nothing to rank the hidden ones against.")
    return absent
