"""One filter at work: each user's best items, the reasons for them, and the vectors that come nearest to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.algebra.dense import upload
from gpu_embed.curriculum.filters.dials import Filter
from gpu_embed.curriculum.filters.item_graph import Bridge, ItemGraph, as_columns, places
from gpu_embed.data.interactions import Interactions, spans
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.kernels.sparse import SparseMatrix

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

    @cached_property
    def parts(self) -> tuple[list[Bridge], Tensor, Tensor]:
        """The paths through other nodes, h (rank,) and the diagonal of B (items,)."""
        with plain_torch():
            return self.graph.bridges(self.state), self.graph.response(self.state), self.graph.boost(self.state)

    @cached_property
    def head_and_tail(self) -> tuple[np.ndarray, np.ndarray]:
        """For `OneUser`: the first eighth of the eigenvectors, and the length of each item's row in the others."""
        vectors = self.graph.spectrum.vectors.numpy()
        head, tail = np.hsplit(vectors, [vectors.shape[1] // 8])
        return head.copy(), np.sqrt(np.einsum("ij,ij->i", tail, tail))

    def scores(self, had: Interactions) -> Iterator[tuple[slice, Tensor]]:
        """Blocks of users, with their scores (users, items)."""
        graph, ([first, *others], response, boost) = self.graph, self.parts
        queries, repeats = graph.queries(self.state, had), graph.repeats(self.state, had) if graph.habits else None
        for rows in blocks(len(had.users), self.block):
            dense = as_columns(some := queries[rows], graph.device)
            scores = first.back @ (first.there @ dense).mul_(first.weights)
            for there, back, weights in others:
                scores += back @ (there @ dense).mul_(weights)
            scores = scores.addmm_(graph.spectrum.vectors, graph.projected(some).mul_(response).T).T
            if repeats is not None:
                own = repeats[rows]
                scores[places(own, graph.device)] += upload(own.data, graph.device)
            yield rows, torch.mul(scores, boost, out=scores.new_empty(scores.shape))

    def _between(self, firsts: np.ndarray, seconds: np.ndarray) -> Tensor:
        """(firsts, seconds): the filter's inner matrix at these items."""
        graph, (bridges, response, _) = self.graph, self.parts
        left, right = (graph.spectrum.vectors.index_select(0, upload(each, graph.device)) for each in (firsts, seconds))
        entries = left @ right.mul_(response).T
        for _, back, weights in bridges:
            near = as_columns(back.on_host[seconds], graph.device).mul_(weights)
            entries += SparseMatrix(back.on_host[firsts], graph.backend) @ near
        return entries

    def reasons(self, had: Interactions, users: np.ndarray, items: np.ndarray, count: int) -> np.ndarray:
        """(pairs, count): the user's items that add most to each pair's score, or -1. A score is a sum over those."""
        device, queries = self.graph.device, self.graph.queries(self.state, had)
        found, order = np.full((len(users), count), -1), np.argsort(items, kind="stable")
        distinct, starts = np.unique(items[order], return_index=True)
        starts = np.r_[starts, len(items)]
        for part in blocks(len(distinct), self.block):
            pairs = order[starts[part.start] : starts[min(part.stop, len(distinct))]]
            firsts, ends = queries.indptr[users[pairs]], queries.indptr[users[pairs] + 1]
            held, owners = spans(firsts, ends), np.repeat(np.arange(len(pairs)), ends - firsts)
            history, used = queries.indices[held], np.zeros(queries.shape[1], bool)
            used[history] = True
            sources = np.flatnonzero(used)
            at = sources.searchsorted(history), distinct[part].searchsorted(items[pairs])[owners]
            terms = self._between(sources, distinct[part])[upload(at[0], device), upload(at[1], device)]
            found[pairs] = _largest(terms.cpu().numpy() * queries.data[held], owners, history, count)
        return found

    def item_vectors(self, dim: int) -> Tensor:
        """Each direction counts by its singular value, so that a cosine follows the broad tastes and not the noise."""
        values, vectors = self.graph.spectrum
        return _widened(vectors[:, :dim] * values[:dim].sqrt() * self.graph.boost(self.state)[:, None], dim)

    def user_vectors(self, had: Interactions, dim: int) -> Tensor:
        """Their dot products with `item_vectors` are the filter's scores along its first `dim` eigenvectors."""
        queries, response = self.graph.queries(self.state, had), self.user_scales[:dim]
        parts = [self.graph.projected(queries[rows])[:, :dim] for rows in blocks(len(had.users), 64 * self.block)]
        return _widened(torch.cat(parts) * response, dim)

    @cached_property
    def user_scales(self) -> Tensor:
        """(rank,): what turns a history's projection on the eigenvectors into its user's vector."""
        values = self.graph.spectrum.values
        response = torch.maximum(values + self.parts[1], LEAST_RESPONSE * values)
        return torch.where(values > 0, response * values.rsqrt(), 0)


def _largest(terms: np.ndarray, owners: np.ndarray, names: np.ndarray, count: int) -> np.ndarray:
    """(owners, count): the names of each one's largest positive terms, or -1. `owners` rises, and skips none."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    found = np.full((len(starts), count), -1)
    for place in range(count):
        entries = np.flatnonzero((terms == np.maximum.reduceat(terms, starts)[owners]) & (terms > 0))
        entries = entries[np.diff(owners[entries], prepend=-1) > 0]
        found[owners[entries], place], terms[entries] = names[entries], 0
    return found


def _widened(vectors: Tensor, dim: int) -> Tensor:
    """A small log has fewer eigenvectors than dimensions."""
    return pad(vectors, (0, dim - vectors.shape[1]))
