"""`graph` and `predict` beside a graph neural network from PyG, tuned on the validation labels in the same run.

python -m benchmarks.accuracy.graph_peers FOLDER [--cases cora ...] [--epochs 200]
"""

import argparse
import time
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor, nn
from torch_geometric.nn import GCNConv, SAGEConv, to_hetero

import gpu_embed as ge
from benchmarks.harness.codes import quietly
from benchmarks.harness.graph_data import CASES, Task, score, task

WIDTH, RATE = 64, 0.01


class Network(nn.Module):
    def __init__(self, layer: type[nn.Module], depth: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layer(WIDTH, WIDTH) for _ in range(depth))
        self.dropout, self.output = nn.Dropout(dropout), nn.Linear(WIDTH, classes)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(self.dropout(x), edges).relu()
        return self.output(self.dropout(x))


class Peer:
    """Features go through a linear layer, sparse ones as a sparse product. A type without any learns a row a node."""

    def __init__(self, given: Task, device: str) -> None:
        self.given, self.graph, self.device, self.classes = given, given.graph, device, np.unique(given.train)
        self.edges = {
            (hop.source, f"r{number}", hop.target): torch.as_tensor(
                np.array(hop.matrix.nonzero()), device=device
            ).long()
            for number, hop in enumerate(self.graph.hops())
        }
        self.features = {kind: self._bags(each.matrix) for kind, each in self.graph.features.items()}
        self.rows = [self.graph.ids.rows(ge.Labels.from_pairs(part.index, part).ids) for part in given[1:]]

    def settings(self) -> list[tuple]:
        """Eight, of layer, depth and dropout or weight decay. `to_hetero` cannot take a GCN."""
        if len(self.graph.nodes) > 1:
            return list(product([SAGEConv], (2, 3), (0.2, 0.5), (1e-4, 1e-3)))
        return [
            (layer, depth, *rest)
            for layer in (GCNConv, SAGEConv)
            for depth in (2, 4)
            for rest in ((0.1, 0), (0.5, 5e-4))
        ]

    def train(
        self, layer: type[nn.Module], depth: int, dropout: float, decay: float, epochs: int
    ) -> tuple[float, float]:
        """The best epoch's validation score, and its test score."""
        torch.manual_seed(0)
        network, typed = Network(layer, depth, len(self.classes), dropout), len(self.graph.nodes) > 1
        network = (to_hetero(network, (list(self.graph.nodes), list(self.edges))) if typed else network).to(self.device)
        sizes = {kind: len(ids) for kind, ids in self.graph.nodes.items()}
        sizes |= {kind: len(each.names) for kind, each in self.graph.features.items()}
        tables = {
            kind: nn.init.xavier_uniform_(torch.empty(size, WIDTH, device=self.device)).requires_grad_()
            for kind, size in sizes.items()
        }
        optimiser = torch.optim.Adam([*network.parameters(), *tables.values()], RATE, weight_decay=decay)
        truth = torch.as_tensor(np.searchsorted(self.classes, self.given.train), device=self.device)

        def scores() -> Tensor:
            x = {
                kind: self.features[kind] @ table if kind in self.features else table for kind, table in tables.items()
            }
            return network(x, self.edges)[self.graph.target] if typed else network(*x.values(), *self.edges.values())

        best = (0.0, None)
        for epoch in range(epochs):
            network.train()
            optimiser.zero_grad()
            nn.functional.cross_entropy(scores()[self.rows[0]], truth).backward()
            optimiser.step()
            if epoch % 5 == 4 or epoch == epochs - 1:
                network.eval()
                with torch.no_grad():
                    chances = scores().softmax(1).cpu().numpy()
                found = score(self.given.validation, chances[self.rows[1]], self.classes), chances
                best = max(best, found, key=lambda each: each[0])
        return best[0], score(self.given.test, best[1][self.rows[2]], self.classes)

    def _bags(self, matrix: sparse.csr_array | np.ndarray) -> Tensor:
        entries = sparse.coo_array(matrix)
        return torch.sparse_coo_tensor(
            np.array(entries.coords), entries.data, entries.shape, device=self.device, check_invariants=True
        ).coalesce()


def race(given: Task, epochs: int) -> dict[str, float]:
    started = time.perf_counter()
    with quietly():
        ours = given.answers(model := given.fit())
    middle, peer = time.perf_counter(), Peer(given, "cuda" if torch.cuda.is_available() else "cpu")
    theirs = max((peer.train(*setting, epochs) for setting in peer.settings()), key=lambda each: each[0])[1]
    seconds = {"our seconds": middle - started, "PyG's seconds": time.perf_counter() - middle}
    with quietly():
        return {"ours": ours, "ours, strict": given.answers(model, strict=True), "PyG": theirs, **seconds}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the graphs' folders")
    parser.add_argument("--cases", nargs="+", default=["dblp, hgb", "cora", "minesweeper"], choices=CASES)
    parser.add_argument("--epochs", type=int, default=200)
    asked = parser.parse_args(arguments)
    with quietly():
        ge.MetaPaths(steps=1).fit(ge.generate_graph(200))  # loads the kernels
    table = pd.DataFrame({case: race(task(asked.data, case), asked.epochs) for case in asked.cases}).T
    table.loc["mean"] = table.mean()
    print(table.assign(share=table["our seconds"] / table["PyG's seconds"]).round(2).to_string())


if __name__ == "__main__":
    main()
