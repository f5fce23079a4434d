"""One filter at work: each user's best items, the reasons for them, and the vectors that come nearest to it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.algebra.dense import upload
from gpu_embed.curriculum.filters.dials import Filter
from gpu_embed.curriculum.filters.item_graph import ItemGraph, places
from gpu_embed.data.interactions import Interactions

LEAST_RESPONSE = 0.25  # of an eigenvalue: the vectors lack the rest of the filter, which makes up for sharpening


def blocks(count: int, size: int) -> Iterator[slice]:
    return (slice(first, first + size) for first in range(0, count, size))


def best_unseen(scores: Tensor, seen: sparse.csr_array, k: int) -> tuple[Tensor, Tensor]:
    """The top scores and their items, each (users, k). It overwrites `scores`. A seen item scores -inf."""
    scores[places(seen, scores.device)] = scores.new_full((), -torch.inf)
    values, items = scores.topk(min(k, scores.shape[1]))
    return values, items


@dataclass(frozen=True, eq=False)
class Scorer:
    graph: ItemGraph
    state: Filter
    block: int  # users at a time

    def scores(self, had: Interactions) -> Iterator[tuple[slice, Tensor]]:
        """Blocks of users, with their scores (users, items)."""
        queries, boost = self.graph.queries(self.state, had), self.graph.boost(self.state)
        for rows in blocks(len(had.users), self.block):
            spread = self.graph.spread(self.state, queries[rows])
            yield rows, torch.mul(spread, boost, out=spread.new_empty(spread.shape))

    def reasons(self, had: Interactions, users: np.ndarray, items: np.ndarray, count: int) -> np.ndarray:
        """(pairs, count): the user's items that add most to each pair's score, or -1.

        A score is a sum over the history. The filter is symmetric, so spreading the recommended item gives its terms.
        """
        graph, found = self.graph, np.full((len(users), count), -1)
        queries, identity = (
            graph.queries(self.state, had),
            sparse.eye_array(len(graph.degrees), dtype=np.float32, format="csr"),
        )
        order = np.argsort(items, kind="stable")
        distinct, starts = np.unique(items[order], return_index=True)
        starts = np.r_[starts, len(items)]
        for part in blocks(len(distinct), self.block):
            pairs = order[starts[part.start] : starts[min(part.stop, len(distinct))]]
            histories = queries[users[pairs]]
            owners = np.repeat(np.arange(len(pairs)), np.diff(histories.indptr))
            rows = upload(np.searchsorted(distinct[part], items[pairs])[owners], graph.device)
            columns = upload(histories.indices.astype(np.int64), graph.device)
            terms = graph.spread(self.state, identity[distinct[part]])[rows, columns].cpu().numpy() * histories.data
            for place in range(count):
                most = np.maximum.reduceat(terms, histories.indptr[:-1])
                entries = np.flatnonzero((terms == most[owners]) & (terms > 0))
                entries = entries[np.unique(owners[entries], return_index=True)[1]]
                found[pairs[owners[entries]], place], terms[entries] = histories.indices[entries], 0
        return found

    def item_vectors(self, dim: int) -> Tensor:
        """Each direction counts by its singular value, so that a cosine follows the broad tastes and not the noise."""
        values, vectors = self.graph.spectrum
        return _widened(vectors[:, :dim] * values[:dim].sqrt() * self.graph.boost(self.state)[:, None], dim)

    def user_vectors(self, had: Interactions, dim: int) -> Tensor:
        """Their dot products with `item_vectors` are the filter's scores along its first `dim` eigenvectors."""
        graph, values = self.graph, self.graph.spectrum.values
        response = torch.maximum(values + graph.response(self.state), LEAST_RESPONSE * values)
        response = torch.where(values > 0, response * values.rsqrt(), 0)[:dim]
        queries = graph.queries(self.state, had)
        parts = [graph.projected(queries[rows])[:, :dim] * response for rows in blocks(len(had.users), 64 * self.block)]
        return _widened(torch.cat(parts), dim)


def _widened(vectors: Tensor, dim: int) -> Tensor:
    """A small log has fewer eigenvectors than dimensions."""
    return pad(vectors, (0, dim - vectors.shape[1]))
