"""How close two nodes are, whatever the relation: by walks, by the recommender's filter, and by features."""

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from gpu_embed.algebra.dense import unit_rows, upload
from gpu_embed.algebra.meta_paths import by_rows
from gpu_embed.algebra.svd import power_rounds
from gpu_embed.curriculum.filters.item_graph import ItemGraph
from gpu_embed.curriculum.links.frontier import Adjacency
from gpu_embed.curriculum.links.sizes import Design
from gpu_embed.curriculum.links.walks import ExactWalks, LocalWalks
from gpu_embed.data.ids import Ids
from gpu_embed.data.interactions import Interactions
from gpu_embed.data.tfidf import tfidf
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.tasks.links import Edges, Numbering

RANKS = (4, 16, 64)  # of the low-pass filters
FEATURE_WIDTH = 128
SMOOTHINGS = (0, 1, 2, 4)
_ROUNDS = 2


def noise(rows: int, columns: int, seed: int, device: torch.device) -> Tensor:
    """The same on every device. Row i does not depend on how many follow."""
    return upload(np.random.default_rng(seed).standard_normal((rows, columns), np.float32), device)


def feature_rows(numbering: Numbering, backend: Backend, seed: int) -> Tensor | None:
    """(nodes, width): the strongest directions of the features and numbers. Each type has columns of its own."""
    graph, blocks = numbering.graph, []
    for kind, ids in graph.nodes.items():
        parts = [each[kind].matrix for each in (graph.features, graph.numbers) if kind in each]
        parts = [tfidf(each) if sparse.issparse(each) else sparse.csr_array(_standard(each)) for each in parts]
        blocks.append(sparse.hstack([sparse.csr_array((len(ids), 0)), *parts]))
    joined = sparse.csr_array(sparse.block_diag(blocks))
    if not joined.nnz:
        return None
    joined.resize(numbering.nodes, joined.shape[1])
    matrix, width = SparseMatrix(joined, backend), min(FEATURE_WIDTH, joined.shape[1])
    start = noise(joined.shape[1], width, seed, backend.device)
    return matrix @ power_rounds(lambda basis: matrix.T @ (matrix @ basis), start, 2 * _ROUNDS, exact=True)


def _standard(values: np.ndarray) -> np.ndarray:
    """Rows of about unit length, whatever the columns' units. A blank is the mean."""
    columns = np.ma.masked_invalid(values.astype(np.float64))
    standard = ((columns - columns.mean(0)) / columns.std(0)).filled(0).clip(-5, 5)
    return standard.astype(np.float32) / values.shape[1] ** 0.5


def low_pass(edges: Edges, rank: int, backend: Backend, seed: int) -> tuple[Tensor, Tensor]:
    """The recommender's filter, where each node is a user who had its neighbours.

    Both are (nodes, rank): the items' eigenvectors, and the sum of those over each node's neighbours.
    """
    links, ids = edges.pooled, Ids.numbered(edges.numbering.nodes)
    graph = ItemGraph(Interactions(ids, ids, links), rank, backend)
    graph.decompose(noise(len(ids), rank, seed, backend.device), _ROUNDS, lambda: None)
    vectors = graph.spectrum.vectors * (graph.log_degrees / 2).exp_()[:, None]
    return vectors, graph.projected(by_rows(links, 0.5))


class Closeness:
    def __init__(
        self, edges: Edges, graph: Adjacency, features: Tensor | None, design: Design, block: int, backend: Backend
    ) -> None:
        links, device = edges.pooled, backend.device
        components = connected_components(links, directed=False)[1]
        self.components = upload(components, device)
        degrees, means = np.diff(links.indptr), by_rows(links)
        counts = degrees, links.sum(axis=1), np.bincount(components)[components], means @ degrees
        columns = [*map(np.log1p, counts), means @ (1 / degrees.clip(1)), degrees == 0, degrees == 1]
        self.nodes = upload(np.stack(columns, 1).astype(np.float32), device)  # (nodes, columns)
        self.walks: ExactWalks | LocalWalks
        self.filter = low_pass(edges, RANKS[-1], backend, design.seed) if design.exact else None
        if design.exact:
            self.walks = ExactWalks(links, design.steps, backend)
            returns = self.walks.returns(block)
            self.nodes = torch.cat([self.nodes, returns.sqrt(), returns * self.walks.shares], 1)
        else:
            several = len(edges.numbering.hops) > 1
            pooled = Adjacency([edges], device, graph.most_entries, pooled=True) if several else graph
            self.walks = LocalWalks(pooled, design.steps)
        self.smoothed: list[Tensor] = []
        if features is not None:
            blur = SparseMatrix(by_rows(sparse.csr_array(links + sparse.eye_array(len(degrees)))), backend)
            for times in range(SMOOTHINGS[-1] + 1):
                features = blur @ features if times else unit_rows(features)
                if times in SMOOTHINGS:
                    self.smoothed.append(unit_rows(features))

    def pairs(self, sources: Tensor, targets: Tensor) -> Tensor:
        """(pairs, columns), the same from either end."""
        columns = [(self.components[targets] == self.components[sources])[:, None]]
        if self.filter:
            (own, around), (other, beyond) = ([each[end] for each in self.filter] for end in (sources, targets))
            bands = torch.stack([torch.arange(RANKS[-1], device=own.device) < rank for rank in RANKS], 1).float()
            near, alike = (own * beyond).addcmul_(around, other) @ bands, (around * beyond) @ bands
            lengths = (around.square() @ bands).mul_(beyond.square() @ bands).sqrt_().add_(1e-12)
            columns += [near.mul(100).asinh_(), alike / lengths]
        if self.smoothed:
            first, second = ([each[end] for each in self.smoothed] for end in (sources, targets))
            cosines = [torch.linalg.vecdot(*ends) for ends in zip(first, second, strict=True)]
            cosines += [torch.linalg.vecdot(first[0], second[2]) + torch.linalg.vecdot(first[2], second[0])]
            columns.append(torch.stack(cosines, 1))
        return torch.cat(columns, 1)
