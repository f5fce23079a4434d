"""A model that is all machinery: a random projection of the edges, reached in noisy steps."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.edits import NewData
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.models import fitting
from gpu_embed.models.base import Model
from gpu_embed.models.seen import SeenLabels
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


def film_table(first, count):
    """Even films draw their tags from one half of the vocabulary, and odd ones from the other."""
    numbers = range(first, first + count)
    tags = ["|".join(f"t{n % 2}.{tag}" for tag in np.random.default_rng(n).integers(0, 20, 5)) for n in numbers]
    return pd.DataFrame({"film": [f"f{n}" for n in numbers], "genre": [f"g{n % 2}" for n in numbers], "tags": tags})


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
    task: str = option("classification", "What the labels are.")


@dataclass(frozen=True)
class ToyState:
    tables: dict  # by type, a row for each attribute node

    def encode(self, new, known, fitted, options):
        vectors = np.zeros((len(new.graph.ids), options.dim))
        for edges in new.graph.relations:
            if (table := self.tables.get(edges.target)) is not None:
                rows = known.nodes[edges.target][: len(table)].rows(new.graph.nodes[edges.target])
                vectors += edges.matrix[:, rows >= 0] @ table.double().numpy()[rows[rows >= 0]]
        return Embedding(new.graph.ids, vectors, evidence=vectors.any(axis=1))

    def keeping(self, erasure):
        return ToyState({kind: table[erasure.kept[kind][: len(table)]] for kind, table in self.tables.items()})

    def bundle(self, folder):
        return Bundle(tensors=self.tables)

    @classmethod
    def restore(cls, bundle, folder):
        return cls(bundle.tensors)


class Toy(Model):
    kind = "toy"
    options_type = ToyOptions
    _state_type = ToyState
    shaping = None  # the nodes whose labels it pretends to have moved their vectors

    def __init__(self, **options):
        super().__init__(self.options_type.create(**options))

    def after_step(self, step):
        """Where a test makes something happen."""

    def fit(self, network, labels=None, *, run=None, overwrite=False):
        data = fitting.TrainingData.of(network, "star", labels)
        self._latest = fitting.fit(self, data, partial(self._train, network, data.labels), run, overwrite)
        return self

    def _train(self, network, labels, session):
        table = torch.zeros(sum(len(edges.ids) for edges in network.types.values()), self.options.dim)
        first, table = (
            (session.resumed.meta["step"], session.resumed.tensors["table"]) if session.resumed else (0, table)
        )
        step = first

        def checkpoint():
            return Bundle({"step": step}, {"table": table})

        while step < self.options.steps:
            table += torch.randn(table.shape, generator=torch.Generator().manual_seed(self.options.seed + 99 * step))
            step += 1
            self.after_step(step)
            session.tick(checkpoint)
            if session.out_of_time and step < self.options.steps:
                session.checkpoint(checkpoint)
                break
        graph, summary = network._as_graph(), {"steps": step, "resumed_from_step": first}
        sizes = {each.target: each.matrix.shape[1] for each in graph.relations}
        state = ToyState(dict(zip(sizes, table.split([*sizes.values()]), strict=True)))
        seen = SeenLabels.of(labels, shaping=self.shaping)
        return fitting.Learnt(state.encode(NewData(graph), graph, None, self.options), state, summary, seen)
