"""The views of one graph: which there are, and making each when it is asked for."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.algebra.meta_paths import Loop, PathOperator, Step, averaged
from gpu_embed.algebra.path_choice import PathChoice
from gpu_embed.curriculum.graph.views import columns
from gpu_embed.curriculum.graph.views.fitted import FittedView, Stored
from gpu_embed.curriculum.graph.views.signals import signal, smooth_axes
from gpu_embed.curriculum.moves import Pulse
from gpu_embed.data.graphs import Graph
from gpu_embed.data.relations import Hop, path_name
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import Backend

Make = Callable[[FittedView], Tensor]
ALL_SIGNALS, EVERY_LINK = "all signals", "every link"
FEW_COLUMNS = 32
SAMPLED_ROWS = 4096  # enough to find the principal axes of a few hundred columns


@dataclass(frozen=True)
class Source:
    """Something worth carrying along paths: a view, how to scale it afterwards, and how many hops may still help."""

    name: str  # in the stable names of the views that carry it
    view: str
    finish: Callable[[Tensor, FittedView], Tensor]
    hops: int


class Views:
    """A view goes by its title, which plans show. What it learns is `stored` under its name, which never changes.

    Views are kept within `room` bytes. One that has been dropped is made again from what it learnt.
    """

    def __init__(
        self,
        graph: Graph,
        dim: int,
        seed: int,
        backend: Backend,
        pulse: Pulse = lambda: None,
        choice: PathChoice | None = None,
    ) -> None:
        self.data, self.choice = graph, choice or PathChoice.of(graph)
        self.graph, self.seed, self.backend, self.pulse = self.choice.pooled(graph), seed, backend, pulse
        self.width, self.room, self.samples = int(np.clip(2 * dim // 3 - 2, 64, 256)), 0, 0
        self.beside = 0  # bytes that making the views takes, beyond what their graph shows
        self.names: dict[str, str] = {}  # by title
        self.stored: dict[str, Stored] = {}  # by name
        self.sources: dict[str, Source] = {}
        self.dense: dict[str, np.ndarray] = {}  # the target's own dense columns, by the name of their signal
        self._makers: dict[str, Make] = {}
        self._kept: dict[str, Tensor] = {}  # the least recently used first
        self._kept_bytes = 0
        self._making: list[str] = []
        self._made_from: dict[str, set[str]] = {}
        self.operator = PathOperator(self.graph, backend)
        self.paths = [tuple(map(self.graph.hop, path)) for path in self.choice.paths]
        loops = [tuple(map(self.graph.hop, path)) for path in self.choice.loops]
        self.loops = {path_name(loop): Loop(loop, self.operator) for loop in loops}
        self.nearest = [loop for loop in self.loops.values() if len(loop.path) <= 2]
        self.signals = list(self._define_signals())

    def define(self, name: str, title: str, make: Make, rows_of: str | None = None, version: int = 1) -> str:
        """Return the title. Whoever changes what a view computes raises its `version`, and migrates stored runs."""
        while title in self._makers or name in self.stored:  # a type may be called anything
            name, title = name + "'", title + "'"
        self._makers[title], self.names[title], self.stored[name] = make, name, Stored(version, rows_of)
        return title

    def __getitem__(self, name: str) -> Tensor:
        """(target nodes, columns). It may be shared, so it must not be changed."""
        if self._making:
            self._made_from.setdefault(self._making[-1], set()).add(name)
        if (view := self._kept.pop(name, None)) is None:
            self._making.append(name)
            view = self._makers[name](self.fitted(name))
            self._making.pop()
            self._kept_bytes += view.nbytes
            self.pulse()
        self._kept[name] = view
        while self._kept_bytes > self.room:
            self._kept_bytes -= self._kept.pop(next(iter(self._kept))).nbytes
        return view

    def fitted(self, name: str) -> FittedView:
        return FittedView(self.stored[self.names[name]].tensors, name, self.seed, self.backend.device)

    def in_order(self, names: Collection[str]) -> list[str]:
        """As they were defined, so that each comes soon after those that it is made from."""
        return [name for name in self._makers if name in names]

    def needed_for(self, names: Collection[str]) -> list[str]:
        """These views, once made, and all that they were made from."""
        return self.in_order(
            {*names, *(each for name in names for each in self.needed_for(self._made_from.get(name, ())))}
        )

    def evidence(self) -> Tensor:
        """(target nodes, 1): 0 for a node with no edge and no feature, else 1."""
        own = [hop.matrix for hop in self.graph.hops(self.graph.target)]
        own += [matrix for _, matrix in self._features(self.graph.choose_target())]
        filled = [
            np.diff(each.indptr) > 0 if sparse.issparse(each) else np.nan_to_num(each).any(axis=1) for each in own
        ]
        return upload(np.any(filled, axis=0).astype(np.float32)[:, None], self.backend.device)

    def ways(self) -> dict[str, list[Loop]]:
        """Each loop by its name, and the shortest ones together."""
        alone = {name: [loop] for name, loop in self.loops.items()}
        return alone | ({EVERY_LINK: self.nearest} if len(self.nearest) > 1 else {})

    def sample(self) -> Tensor:
        """Rows that stand for all the target nodes."""
        rows = np.random.default_rng(self.seed).permutation(len(self.graph.ids))[:SAMPLED_ROWS]
        return upload(np.sort(rows), self.backend.device)

    def mapped(self, names: list[str], matrix: Tensor) -> Tensor:
        """The views side by side, times `matrix`, with only one of them at hand at a time."""
        total, first = matrix.new_zeros(len(self.graph.ids), matrix.shape[1]), 0
        for name in names:
            view = self[name]
            total.addmm_(view, matrix[first : first + view.shape[1]])
            first += view.shape[1]
        return total

    def degrees(self) -> Tensor:
        """(target nodes, kinds of link): log degrees. A node's count of sparse features is one of them."""
        counted = [path[0].matrix for path in self.paths if len(path) == 1]
        counted += [matrix for _, matrix in self._features(self.graph.choose_target()) if sparse.issparse(matrix)]
        sums = [np.log1p(matrix.sum(axis=1, dtype=np.float64)) for matrix in counted]
        return upload(np.array(sums, np.float32).reshape(-1, len(self.graph.ids)).T.copy(), self.backend.device)

    def _define_signals(self) -> Iterator[str]:
        sparse_signal, names = partial(signal, width=self.width, backend=self.backend), []
        for path in self.paths:
            make = partial(sparse_signal, [hop.matrix for hop in path])
            names.append(self.define(f"path:{path_name(path)}", path_name(path), make, path[-1].target))
        for hop in (path[0] for path in self.paths if len(path) == 1 and path[0].target != path[0].source):
            for word, matrix in self._features(hop.target):
                make = (
                    partial(sparse_signal, [hop.matrix, matrix])
                    if sparse.issparse(matrix)
                    else partial(self._dense, matrix, hop)
                )
                names.append(self.define(f"near:{word}:{hop.name}", f"{word} along {hop.name}", make))
        for word, matrix in self._features(self.graph.choose_target()):
            if sparse.issparse(matrix):
                names.append(self.define(f"own:{word}", word, partial(sparse_signal, [matrix])))
                axes = self.define(f"axes:{word}", f"{word}, on their smooth axes", partial(self._on_axes, matrix))
                self.sources[word] = Source(word, axes, columns.unit, 3)
            else:
                names.append(self.define(f"own:{word}", word, partial(self._dense, matrix, None)))
                self.sources[word], self.dense[word] = Source(word, names[-1], columns.standard, 3), matrix
        if not names:
            raise InputError(
                f"The nodes of the type {self.graph.target!r} have no edges and no features to learn from."
            )
        joint = self.define("joint", ALL_SIGNALS, partial(self._joint, names))
        self.sources[ALL_SIGNALS] = Source("joint", joint, columns.unit, 1)
        yield from names
        if self.degrees().shape[1]:
            yield self.define("degrees", "degrees", lambda fitted: columns.waves(self.degrees(), fitted, self.width))

    def _features(self, node_type: str) -> Iterator[tuple[str, sparse.csr_array | np.ndarray]]:
        for word, blocks in ("features", self.graph.features), ("numbers", self.graph.numbers):
            if node_type in blocks and len(blocks[node_type].names):
                matrix = blocks[node_type].matrix
                # So few columns need no SVD, and keep their own meanings without one.
                dense = not sparse.issparse(matrix) or matrix.shape[1] <= FEW_COLUMNS
                yield word, blocks[node_type].dense() if dense else _by_sign(matrix)

    def _dense(self, matrix: np.ndarray, hop: Hop | None, fitted: FittedView) -> Tensor:
        values = columns.ranked(upload(matrix, fitted.device), fitted)
        if hop is not None:
            values = (self.operator.matrix(hop) @ values.sub_(0.5)).add_(
                0.5
            )  # a node with no such link gets the median
        return columns.narrowed(columns.standard(values, fitted), fitted, self.width)

    def _on_axes(self, matrix: sparse.csr_array, fitted: FittedView) -> Tensor:
        blur: Step = averaged([loop.blur for loop in self.nearest])
        return smooth_axes(matrix, blur, fitted, self.width, self.backend)

    def _joint(self, names: list[str], fitted: FittedView) -> Tensor:
        def axes() -> Tensor:
            rows = self.sample()
            return columns.top_axes(torch.cat([self[name].index_select(0, rows) for name in names], 1), self.width)

        return columns.unit(self.mapped(names, fitted.learn("axes", axes)), fitted)


def _by_sign(matrix: sparse.csr_array) -> sparse.csr_array:
    """A column for each feature's positive values, and then, if there are any, one for its negative values."""
    if not matrix.nnz or matrix.data.min() > 0:
        return matrix
    return sparse.hstack([matrix.maximum(0), (-matrix).maximum(0)], format="csr")
