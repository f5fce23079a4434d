"""Any nodes as the rows of one dense and one sparse matrix, which is all that the learners see."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.meta_paths import PathOperator
from gpu_embed.answers.examples import Examples
from gpu_embed.answers.label_hops import LabelHops
from gpu_embed.answers.learners import network, surroundings
from gpu_embed.answers.nodes import Nodes
from gpu_embed.answers.raw import Linked, Raw
from gpu_embed.answers.sources import COLUMNS, COMMON, NETWORK, VECTORS, Source, Sources, labels_along, path_needs
from gpu_embed.data.graphs import Graph
from gpu_embed.data.relations import path_name
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.transfer import upload

_COMMON = 48  # sparse columns that also come as dense ones
_MOST_WEIGHTS = 2**21  # sparse columns × outputs


class Rows(NamedTuple):
    dense: Tensor  # (nodes, d), or (folds, nodes, d): the vectors, numbers, common columns and label hops
    columns: sparse.csr_array  # (nodes, m)


class Walked(NamedTuple):
    """What the paths have brought through a graph, before their first hops."""

    operator: PathOperator
    numbers: Linked
    labels: list[Tensor]


class Inputs:
    """From the run's graph, if it has one, and the `examples`' labels. `planned` is as for `Request`."""

    def __init__(
        self, graph: Graph | None, examples: Examples, backend: Backend, planned: Collection[str] | None
    ) -> None:
        self.graph, self.examples, self.backend, self._planned = graph, examples, backend, planned
        self.raw: Raw | None = None
        self.hops: LabelHops | None = None
        if graph is not None:
            self._operator = PathOperator(graph, backend)
            self.raw, hops = Raw(graph, backend), LabelHops(self._operator, examples.nodes.rows, examples.targets)
            self.hops = hops if hops.paths and not examples.is_dated else None  # a later label must stay unknown

    def walked(self, grown: Graph | None = None) -> Walked | None:
        """Through the run's graph, or through that graph after new nodes have joined it."""
        return self._own_walk if grown is None or not self.raw else self._walk(PathOperator(grown, self.backend))

    def choose_columns(self, labelled: Nodes) -> np.ndarray:
        """The sparse columns that some of the nodes have, the most common first."""
        counts = np.bincount(self.raw.columns(labelled).indices if self.raw else np.zeros(0, int))
        most = min(np.count_nonzero(counts), _MOST_WEIGHTS // self.examples.targets.shape[1])
        return np.argsort(-counts, kind="stable")[:most]

    def rows(self, nodes: Nodes, kept: np.ndarray, walked: Walked | None, hops: Tensor | None = None) -> Rows:
        """`kept` is from `choose_columns`. Labelled nodes need their `hops` from `LabelHops.without_echo`."""
        device = self.backend.device
        vectors = upload(nodes.vectors.vectors, device).float()
        vectors = vectors / vectors.abs().amax(1, keepdim=True).clamp_min(1e-37)  # so that no square overflows
        parts, columns = [torch.nn.functional.normalize(vectors)], sparse.csr_array((len(nodes), 0), dtype="f")
        if self.raw and walked:
            columns = self.raw.columns(nodes)[:, kept]
            common = upload(columns[:, self._common(kept)].toarray(), device).sign()
            parts += [self.raw.numbers(nodes, walked.operator, walked.numbers), common]
            if self.hops:
                parts.append(self.hops.columns(nodes, walked.operator, walked.labels) if hops is None else hops)
        return Rows(torch.cat([each.expand(*parts[-1].shape[:-1], -1) for each in parts], dim=-1), columns)

    def sources(self, kept: np.ndarray, with_network: bool = False) -> Sources:
        """Of the columns of `rows`. A network's scores come after them."""
        dense, (of_sparse, owners) = [Source(VECTORS, VECTORS)] * self.examples.nodes.vectors.dim, self._owners(kept)
        if self.raw and self.graph:
            dense += self.raw.number_sources()
            dense += [of_sparse[each]._replace(block=COMMON) for each in owners[self._common(kept)]]
            for path in self.hops.paths if self.hops else ():
                dense += [labels_along(self.graph, path)] * self.hops.width  # type: ignore[union-attr]
            if with_network:
                name = f"nodes along {', '.join(map(path_name, self.followed))}"
                needs = frozenset().union(*(path_needs(self.graph, path) for path in self.followed))
                dense += [Source(NETWORK, name, needs)] * self.examples.targets.shape[1]
        places = {source: place for place, source in enumerate(dict.fromkeys([*of_sparse, *dense]))}
        return Sources(
            [*places],
            np.array([places[each] for each in dense]),
            np.array([places[each] for each in of_sparse], int)[owners],
        )

    @cached_property
    def followed(self) -> list[surroundings.MetaPath]:
        """The paths of a network, where one could learn."""
        labelled, outputs = self.examples.targets.shape
        if not self.graph or self._planned is None or self.examples.is_dated or (self.examples.nodes.rows < 0).any():
            return []
        enough = labelled >= network.FEWEST_LABELS and outputs <= network.MOST_OUTPUTS
        return surroundings.followed(self.graph, self._planned) if enough else []

    def around(self, grown: Graph | None = None) -> surroundings.Surroundings:
        assert self.graph
        return surroundings.Surroundings(self.graph, grown or self.graph, self.followed, self.backend)

    @cached_property
    def _own_walk(self) -> Walked | None:
        return self._walk(self._operator) if self.raw else None

    def _walk(self, operator: PathOperator) -> Walked:
        assert self.raw
        return Walked(operator, self.raw.linked(operator), self.hops.tables(operator) if self.hops else [])

    def _owners(self, kept: np.ndarray) -> tuple[list[Source], np.ndarray]:
        """The sparse columns' sources, and which of them each kept column has."""
        sources, widths = self.raw.column_sources() if self.raw else ([], [])
        return sources, np.cumsum(widths).searchsorted(kept, "right")

    def _common(self, kept: np.ndarray) -> np.ndarray:
        sources, owners = self._owners(kept[: 2 * _COMMON])
        return np.flatnonzero([sources[each].block == COLUMNS for each in owners])[:_COMMON]
