"""`graph` and `predict` beside a tuned graph neural network from PyG, on the graphs in $GPU_EMBED_DATA/graphs."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch_geometric.nn import GCNConv, SAGEConv

import gpu_embed as ge
from benchmarks.harness.codes import quietly
from benchmarks.harness.graph_data import CASES, GENERATED, Task, score, task
from benchmarks.harness.timing import Row


class Setting(NamedTuple):
    rate: float
    depth: int
    width: int
    dropout: float
    decay: float
    epochs: int
    residual: bool  # with batch normalisation


# The first three are the GCNs of Luo, Shi and Wu, "Classic GNNs are Strong Baselines" (NeurIPS 2024). That paper has
# no typed graph, so there the validation labels choose the depth of a GraphSAGE with the same residual layers.
SETTINGS = {
    "cora": [Setting(0.001, 3, 512, 0.7, 5e-4, 500, False)],
    "chameleon": [Setting(0.005, 5, 512, 0.2, 0.001, 200, False)],
    "minesweeper": [Setting(0.01, 12, 64, 0.2, 0, 2000, True)],
    "dblp, hgb": [Setting(0.01, depth, 64, 0.5, 1e-4, 200, True) for depth in (2, 3, 4)],
}
_TINY = [Setting(0.01, 2, 8, 0.2, 0, 10, True)]
_SCORED_EVERY = 5  # epochs


class Layer(nn.Module):
    """One convolution for each kind of hop, summed at the type that it leads to."""

    def __init__(self, hops: list[tuple[int, int]], types: int, inputs: int, setting: Setting) -> None:
        super().__init__()
        self.hops, width, residual = hops, setting.width, setting.residual
        self.convolutions = nn.ModuleList(
            SAGEConv(inputs, width, root_weight=False) if types > 1 else GCNConv(inputs, width, cached=True)
            for _ in hops
        )
        self.skips = nn.ModuleList(nn.Linear(inputs, width) for _ in range(types * residual))
        self.ends = nn.ModuleList(
            nn.Sequential(*[nn.BatchNorm1d(width)] * residual, nn.ReLU(), nn.Dropout(setting.dropout))
            for _ in range(types)
        )

    def forward(self, states: list[Tensor], adjacencies: list[Tensor]) -> list[Tensor]:
        sums = [skip(state) for skip, state in zip(self.skips, states, strict=False)] or [0] * len(states)
        for (source, target), convolution, adjacency in zip(self.hops, self.convolutions, adjacencies, strict=True):
            given = states[source] if source == target else (states[source], states[target])
            sums[target] = sums[target] + convolution(given, adjacency)
        return [end(each) for end, each in zip(self.ends, sums, strict=True)]


class Network(nn.Module):
    """A typed graph's features first go through a linear layer each. A type without any learns a row for each node."""

    def __init__(self, graph: ge.Graph, classes: int, setting: Setting, device: str) -> None:
        super().__init__()
        kinds, hops = list(graph.nodes), graph.hops()
        columns = [
            graph.features[kind].matrix if kind in graph.features else sparse.eye_array(len(ids))
            for kind, ids in graph.nodes.items()
        ]
        self.features, self.target = [_tensor(each, device) for each in columns], kinds.index(graph.target)
        self.adjacencies = [_tensor(hop.matrix.T != 0, device).to_sparse_csr() for hop in hops]
        typed, ends = len(kinds) > 1, [(kinds.index(hop.source), kinds.index(hop.target)) for hop in hops]
        self.inputs = nn.ModuleList(
            nn.Linear(each.shape[1], setting.width) if typed else nn.Identity() for each in columns
        )
        widths = [setting.width if typed else columns[0].shape[1], *[setting.width] * (setting.depth - 1)]
        self.layers = nn.ModuleList(Layer(ends, len(kinds), width, setting) for width in widths)
        self.output = nn.Linear(setting.width, classes)
        self.to(device)

    def forward(self) -> Tensor:
        states = [first(features) for first, features in zip(self.inputs, self.features, strict=True)]
        for layer in self.layers:
            states = layer(states, self.adjacencies)
        return self.output(states[self.target])


def _tensor(matrix: sparse.sparray | np.ndarray, device: str) -> Tensor:
    if not sparse.issparse(matrix):
        return torch.tensor(matrix, dtype=torch.float32, device=device)
    entries = matrix.tocoo().astype(np.float32)
    where = np.array(entries.coords)
    return torch.sparse_coo_tensor(where, entries.data, entries.shape, device=device, check_invariants=True).coalesce()


def train_peer(given: Task, setting: Setting, device: str) -> tuple[float, float]:
    """The best epoch's validation score, and its test score."""
    torch.manual_seed(0)
    classes = np.unique(given.train)
    train, validation, test = (given.graph.ids.rows(ge.Labels.from_pairs(part.index, part).ids) for part in given[1:])
    network = Network(given.graph, len(classes), setting, device)
    optimiser = torch.optim.Adam(network.parameters(), setting.rate, weight_decay=setting.decay)
    truth, best = torch.as_tensor(np.searchsorted(classes, given.train), device=device), (-1.0, 0.0)
    for epoch in range(1, setting.epochs + 1):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network.train()()[train], truth).backward()
        optimiser.step()
        if epoch % _SCORED_EVERY == 0:
            with torch.no_grad():
                chances = network.eval()().softmax(1).cpu().numpy()
            if (found := score(given.validation, chances[validation], classes)) > best[0]:
                best = found, score(given.test, chances[test], classes)
    return best


def race(case: str, given: Task, settings: list[Setting], **options: object) -> Iterator[Row]:
    """Both sides learn from the training labels alone, and choose by the validation labels. Each is timed once."""
    device, started = "cuda" if torch.cuda.is_available() else "cpu", time.perf_counter()
    ours = given.answers(given.fit(**options), strict=True)
    middle = time.perf_counter()
    theirs = max((train_peer(given, setting, device) for setting in settings), key=lambda each: each[0])[1]
    own, peers = middle - started, time.perf_counter() - middle
    row = partial(Row, case, measure="ROC AUC" if given.train.nunique() == 2 else "accuracy", device=device)
    yield row("ours", own, quality=ours, speedup=peers / own, against="PyG")
    yield row("PyG", peers, quality=theirs, note=f"published: {CASES[case].published}" if case in CASES else "")


def run(size: str) -> Iterator[Row]:
    """On each graph's first split. The quick size leaves out the two on which the peer takes minutes."""
    with quietly():
        if size == "tiny":
            yield from race(GENERATED, task(Path(), GENERATED), _TINY, dim=8, steps=1, simulations=2)
            return
        ge.MetaPaths(steps=1, simulations=1).fit(ge.generate_graph(600)).predict()  # loads the kernels
        for case in SETTINGS if size == "full" else ("cora", "chameleon"):
            yield from race(case, task(Path(os.environ["GPU_EMBED_DATA"], "graphs"), case), SETTINGS[case])
