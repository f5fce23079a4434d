"""A model that is all machinery: a random projection of the edges, reached in noisy steps."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.models.base import Model
from gpu_embed.options import TrainingOptions, option
from gpu_embed.vectors.embedding import Embedding

FILMS = {
    "alien": {"actor": ["Weaver", "Hurt"], "word": ["space", "film"]},
    "aliens": {"actor": ["Weaver", "Biehn"], "word": ["space", "film"]},
    "avatar": {"actor": ["Weaver"], "word": ["space", "blue", "film"]},
    "amelie": {"actor": ["Tautou"], "word": ["paris", "film"]},
    "1": {"actor": ["1", "Tautou"], "word": ["1", "paris"]},
    "blank": {},
}


def star(nodes, **details):
    types = {}
    for kind in sorted({kind for edges in nodes.values() for kind in edges}):
        names = sorted({name for edges in nodes.values() for name in edges.get(kind, [])})
        rows = [[name in edges.get(kind, []) for name in names] for edges in nodes.values()]
        types[kind] = EdgeType(Ids(names), sparse.csr_array(np.array(rows, float)))
    return StarNetwork(Ids(nodes), types, **details)


@dataclass(frozen=True, kw_only=True)
class ToyOptions(TrainingOptions):
    steps: int = option(4, "Steps.")


class Toy(Model):
    kind = "toy"
    options_type = ToyOptions

    def after_step(self, step):
        """Where a test makes something happen."""

    def _read(self, source):
        return source

    def _fit(self, network, labels, session):
        self.edges = network.types
        table = torch.zeros(sum(len(edges.ids) for edges in self.edges.values()), self.options.dim)
        first, table = (
            (session.resumed.meta["step"], session.resumed.tensors["table"]) if session.resumed else (0, table)
        )
        step = first

        def state():
            return Bundle({"step": step}, {"table": table})

        while step < self.options.steps:
            table += torch.randn(table.shape, generator=torch.Generator().manual_seed(self.options.seed + 99 * step))
            step += 1
            self.after_step(step)
            session.tick(state)
            if session.out_of_time and step < self.options.steps:
                session.checkpoint(state)
                break
        self.table = table
        self.embedding = self._transform(network)
        self.summary = {"steps": step, "resumed_from_step": first}

    def _transform(self, network):
        vectors = np.zeros((len(network.ids), self.options.dim))
        for kind, attributes in self._attributes().items():
            if edges := network.types.get(kind):
                rows = attributes.ids.rows(edges.ids)
                vectors += edges.matrix[:, rows >= 0] @ attributes.vectors[rows[rows >= 0]]
        return Embedding(network.ids, vectors, evidence=vectors.any(axis=1))

    def _attributes(self):
        tables = self.table.split([len(edges.ids) for edges in self.edges.values()])
        return {kind: Embedding(self.edges[kind].ids, table) for kind, table in zip(self.edges, tables, strict=True)}

    def _edge_types(self):
        return self.edges

    def _bundle(self):
        tensors = {kind: torch.from_numpy(edges.matrix.toarray()) for kind, edges in self.edges.items()}
        names = {kind: pa.table({"id": edges.ids.array}) for kind, edges in self.edges.items()}
        return Bundle({}, tensors | {"table": self.table}, names)

    def _restore(self, bundle):
        self.table = bundle.tensors["table"]
        self.edges = {
            kind: EdgeType(Ids(names["id"]), sparse.csr_array(bundle.tensors[kind].numpy()))
            for kind, names in bundle.tables.items()
        }
