"""Label hops: the known labels, averaged along the meta-paths that lead back to the target type."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.meta_paths import MetaPath, PathOperator, edge_count
from gpu_embed.answers import paths
from gpu_embed.answers.learners import dense_on
from gpu_embed.answers.nodes import Nodes
from gpu_embed.data.graphs import Graph

_CLASSES = 32  # the most common ones are carried
_PATHS, _COLUMNS = 16, 200
_WORK = 2**30  # edges × columns, over all parts
_FEWEST_PARTS, _MOST_PARTS = 3, 20
_DOUBT = 0.1  # a mean of few labels is drawn to the overall one, as by this share of a usual node's labels


class LabelHops:
    """What the labels `targets` (labelled, outputs) of the graph's `rows` say about the nodes around them."""

    def __init__(self, graph: Graph, operator: PathOperator, rows: np.ndarray, targets: sparse.csr_array) -> None:
        self._operator, self._count, self._rows = operator, len(operator.graph.ids), rows
        common = np.argsort(-np.bincount(targets.indices, minlength=targets.shape[1]), kind="stable")[:_CLASSES]
        self._targets = targets[:, common]
        self.paths: list[MetaPath] = []
        for path in paths.loops(graph):
            fits = edge_count([*self.paths, path]) * (len(common) + 1) * _FEWEST_PARTS <= _WORK
            if fits and len(self.paths) < min(_PATHS, _COLUMNS // len(common)):
                self.paths.append(path)
        work = max(1, edge_count(self.paths)) * (len(common) + 1)
        self._parts = int(np.clip(_WORK // work, _FEWEST_PARTS, _MOST_PARTS))

    def tables(self, shown: np.ndarray) -> list[Tensor]:
        """For `columns`: from the labels that the mask `shown` marks."""
        return list(self._tables(self._values(shown)))

    def columns(self, nodes: Nodes, tables: list[Tensor], shown: np.ndarray) -> Tensor:
        """(nodes, paths × (classes + 1)), for nodes whose own labels are not shown."""
        return self._finish(paths.gather(self._operator, nodes, self.paths, tables), shown.sum())

    def without_echo(self, nodes: Nodes, shown: np.ndarray) -> Tensor:
        """`columns` for nodes whose labels are shown, and come in a random order.

        A path can return to its start in more ways than can be counted and subtracted. So the nodes go in parts,
        and a part's labels are hidden while its columns are made: no trace of a node's label is in its own columns.
        """
        values, found = self._values(shown), []
        for part in np.array_split(np.arange(len(nodes)), min(self._parts, len(nodes))):
            some, others = nodes.take(part), values.clone()
            others[torch.from_numpy(some.rows[some.rows >= 0])] = 0
            sums = paths.gather(self._operator, some, self.paths, self._tables(others))
            found.append(self._finish(sums, shown.sum() - len(part)))
        return torch.cat(found)

    def _values(self, shown: np.ndarray) -> Tensor:
        """(target nodes, classes + 1): the labels, and a 1 that counts them."""
        shown = shown & (self._rows >= 0)
        known = dense_on(self._targets[shown], self._operator.backend.device)
        values = known.new_zeros(self._count, known.shape[1] + 1)
        values[torch.from_numpy(self._rows[shown])] = torch.nn.functional.pad(known, (0, 1), value=1)
        return values

    def _tables(self, values: Tensor) -> Iterator[Tensor]:
        """Centred here, after the hiding, so that the mean holds no hidden label."""
        counts = values[:, -1:]
        means = values[:, :-1].sum(0) / counts.sum().clamp_min(1)
        centred = torch.cat([values[:, :-1] - counts * means, counts], dim=1)
        return (self._operator.apply(path[1:], centred) for path in self.paths)

    def _finish(self, sums: list[Tensor], labelled: int) -> Tensor:
        both = torch.stack(sums, dim=1) * (self._count / max(1, labelled))  # so a usual node's count is near 1
        count = both[..., -1:]
        return torch.cat([both[..., :-1] / (count + _DOUBT), count / (count + 1)], dim=2).flatten(1)
