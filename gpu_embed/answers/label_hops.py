"""Label hops: the known labels, averaged along the meta-paths that lead back to the target type."""

from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.algebra.meta_paths import MetaPath, PathOperator, edge_count
from gpu_embed.answers import paths
from gpu_embed.answers.learners.batch import Targets
from gpu_embed.answers.nodes import Nodes
from gpu_embed.kernels.transfer import upload

_CLASSES = 32  # the most common ones are carried
_PATHS, _COLUMNS = 16, 200
_WORK = 2**30  # edges × columns, over all parts
_FEWEST_PARTS, _MOST_PARTS = 3, 20
_PIECE = 2**24  # numbers that go along a path at a time
_DOUBT = 0.1  # a mean of few labels is drawn to the overall one, as by this share of a usual node's labels


class LabelHops:
    """What the labels `targets` (labelled, outputs) of the graph's `rows` say about the nodes around them."""

    def __init__(self, operator: PathOperator, rows: np.ndarray, targets: sparse.csr_array) -> None:
        self._operator, self._count, self._rows = operator, len(operator.graph.ids), rows
        common = np.argsort(-np.bincount(targets.indices, minlength=targets.shape[1]), kind="stable")[:_CLASSES]
        self._targets, self.width = targets[:, common], len(common) + 1  # of each path's columns
        self.paths: list[MetaPath] = []
        for path in paths.loops(operator.graph):
            fits = edge_count([*self.paths, path]) * self.width * _FEWEST_PARTS <= _WORK
            if fits and len(self.paths) < min(_PATHS, _COLUMNS // len(common)):
                self.paths.append(path)
        self._parts = int(np.clip(_WORK // (max(1, edge_count(self.paths)) * self.width), _FEWEST_PARTS, _MOST_PARTS))

    def tables(self, operator: PathOperator) -> list[Tensor]:
        """For `columns`. Paths lead out through the operator's graph, which new nodes may have joined.

        They come back through the run's own, so that many new nodes do not thin out the labels that each one sees.
        """
        tables = []
        for path, back in zip(self.paths, self._returned, strict=True):
            out = path[: paths.turn(path)]
            more = len(operator.graph.nodes[out[-1].target]) - len(back)
            tables.append(operator.apply(out[1:], pad(back, (0, 0, 0, more)) if more else back))
        return tables

    def columns(self, nodes: Nodes, operator: PathOperator, tables: list[Tensor]) -> Tensor:
        """(nodes, paths × width), for nodes that have no label."""
        sums = torch.stack([*paths.gather(operator, nodes, self.paths, tables)], dim=1)
        return self._finish(sums, self._values.sum(0))

    def without_echo(self, nodes: Nodes, places: np.ndarray, learns: np.ndarray, groups: np.ndarray) -> Tensor:
        """(folds, nodes, paths × width), for the labelled nodes at `places`, from the labels that each fold `learns`.

        A path can return to its start in more ways than can be counted and subtracted. So the labels go along it in
        parts, and a node adds up all parts but its own: no trace of its label, or of its `groups`', is in its columns.
        """
        device, count = self._operator.backend.device, len(self._rows)
        kinds = np.unique(2 ** np.arange(len(learns)) @ learns, return_inverse=True)[1]  # by the folds that learn them
        shares = np.ceil(np.bincount(kinds) / count * self._parts).astype(int)
        draws = np.random.default_rng(0).permutation(count)[groups]
        parts = (shares.cumsum() - shares)[kinds] + draws % shares[kinds]
        shown = np.zeros((shares.sum(), len(learns)), np.float32)
        shown[parts] = learns.T
        others = upload((parts[places, None] != np.arange(len(shown))).astype(np.float32), device)[:, None]
        known, shown_on = self._rows >= 0, upload(shown, device)
        member = self._values.new_zeros(self._count, 1, len(shown))
        member[upload(self._rows[known], device), 0, upload(parts[known], device)] = self._values.new_ones(())
        totals = (self._values.T @ member[:, 0] * others) @ shown_on  # (nodes, width, folds)
        step = max(1, _PIECE // (len(shown) * max(hop.matrix.shape[0] for path in self.paths for hop in path)))
        found = []
        for values in self._values.split(step, dim=1):
            apart = (values[:, :, None] * member).flatten(1)
            tables = (self._operator.apply(path[1:], apart) for path in self.paths)
            sums = paths.gather(self._operator, nodes, self.paths, tables)
            found.append(torch.stack([(each.view(len(nodes), -1, len(shown)) * others) @ shown_on for each in sums], 1))
        return self._finish(torch.cat(found, dim=2).permute(3, 0, 1, 2), totals.permute(2, 0, 1)[:, :, None])

    @cached_property
    def _values(self) -> Tensor:
        """(target nodes, width): the labels, and a 1 that counts them."""
        device, known = self._operator.backend.device, self._rows >= 0
        labels = pad(Targets.of(self._targets[known], device).dense().T, (0, 1), value=1)
        return labels.new_zeros(self._count, self.width).index_copy_(0, upload(self._rows[known], device), labels)

    @cached_property
    def _returned(self) -> list[Tensor]:
        return [self._operator.apply(path[paths.turn(path) :], self._values) for path in self.paths]

    def _finish(self, sums: Tensor, totals: Tensor) -> Tensor:
        """From (..., paths, width), and the sums of all the labels that were shown, whose mean becomes 0."""
        labelled = totals[..., -1:].clamp_min(1)
        sums = sums * (self._count / labelled)  # so a usual node's count is near 1
        count = sums[..., -1:]
        centred = sums[..., :-1] - count * (totals[..., :-1] / labelled)
        return torch.cat([centred / (count + _DOUBT), count / (count + 1)], dim=-1).flatten(-2)
