"""What a link predictor has learnt. Walks and degrees are not among it: they follow from the run's graph."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.algebra.meta_paths import by_rows
from gpu_embed.curriculum.links import sizes
from gpu_embed.curriculum.links.closeness import feature_rows
from gpu_embed.curriculum.links.factors import Factors
from gpu_embed.curriculum.links.family import Fitted
from gpu_embed.curriculum.links.ranker import Ranker
from gpu_embed.curriculum.links.rules import Rules
from gpu_embed.curriculum.links.scene import Scene
from gpu_embed.curriculum.links.scorer import Scorer
from gpu_embed.curriculum.options import LinkPredictorOptions
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.edits import Erasure, NewData
from gpu_embed.data.graphs import Graph
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.models.planned import flagged
from gpu_embed.planning.tree import Tree
from gpu_embed.tasks.links import Edges, Links
from gpu_embed.vectors.embedding import Embedding


@dataclass(frozen=True, eq=False)
class LinkState:
    """Hops go by their numbers in the graph, whose relations no edit changes. All tensors are on the host."""

    tree: Tree
    design: sizes.Design
    rules: list[list[tuple[int, ...]]]  # by hop
    learnt: dict[str, Tensor]  # the ranker's, the rules' `counts`, and the factors of the `hops` if there are any
    others: dict[str, np.ndarray]  # the factors of each type but the target, whose own are the run's vectors
    validation: Links  # with each end as a row of its own type

    @classmethod
    def of(cls, fitted: Fitted, tree: Tree, edges: Edges, held: Links | None, dim: int) -> tuple[Self, np.ndarray]:
        """The state, and the vectors of the target type. An odd `dim` ends in a column of zeros."""
        numbering, nodes = edges.numbering, fitted.nodes.cpu().numpy()
        spare = (0, 0), (0, dim - nodes.shape[1])
        tables = {kind: np.pad(nodes[span.start : span.stop], spare) for kind, span in numbering.spans.items()}
        tensors = fitted.ranker.tensors() | {"counts": fitted.rules.counts, "hops": fitted.hops}
        learnt = {name: each.cpu().clone() for name, each in tensors.items() if each is not None}
        vectors = tables.pop(numbering.graph.choose_target())
        validation = numbering.shifted(held or edges.links.take(slice(0)), -1)
        return cls(tree, fitted.design, fitted.rules.lists, learnt, tables, validation), vectors

    def scorer(self, graph: Graph, fitted: np.ndarray, options: LinkPredictorOptions) -> Scorer:
        """`fitted` has a row for each target node."""
        if not graph.edge_count:
            raise InputError("The edits have left the run no edge to score links by.")
        backend, edges, design = choose_backend(options.device, options.backend), Edges.of(graph), self.design
        device, factors = backend.device, None
        blocks = sizes.lay_out(edges, options.dim, device.type != "cpu", MemoryPlan.budget(options, device), False)[1]
        if "hops" in self.learnt:
            nodes = self._table(edges, fitted)[:, : self.learnt["hops"].shape[1]]
            factors = Factors(upload(nodes, device), upload(self.learnt["hops"], device), edges.numbering)
        features = feature_rows(edges.numbering, backend, design.seed) if design.closeness else None
        rules, ranker = Rules(self.rules, upload(self.learnt["counts"], device)), Ranker.of(self.learnt, device)
        scene = Scene(edges, features, design, blocks, backend)
        return Scorer(scene, rules, factors, ranker, edges.numbering.shifted(self.validation))

    def encode(self, new: NewData, known: Graph, fitted: Embedding, options: LinkPredictorOptions) -> Embedding:
        ids, edges = new.asked(known), Edges.of(whole := new.after(known))
        rows = edges.numbering.spans[whole.choose_target()].start + whole.ids.rows(ids)
        return flagged(ids, torch.from_numpy(self._table(edges, fitted.vectors)[rows]))

    def _table(self, edges: Edges, fitted: np.ndarray) -> np.ndarray:
        """(nodes, dim). A node that came after the fit lies where its edges point, on average."""
        numbering = edges.numbering
        table = np.zeros((numbering.nodes, fitted.shape[1]), np.float32)
        for kind, own in (self.others | {numbering.graph.choose_target(): fitted}).items():
            table[numbering.spans[kind].start :][: len(own)] = own
        if (known := np.asarray(table.any(axis=1)))[: numbering.strangers[0]].all():
            return table
        links = numbering.both_ways(edges.links)
        sources, hops, targets = links.take(known[links.sources] & ~known[links.targets])
        pointed = table[sources]
        if "hops" in self.learnt:
            width = self.learnt["hops"].shape[1]
            factors = Factors(torch.from_numpy(table[:, :width]), self.learnt["hops"], numbering)
            turned = factors.queries(torch.from_numpy(sources), torch.from_numpy(hops)).numpy()
            lengths = np.linalg.norm(pointed, axis=1) / np.linalg.norm(turned, axis=1).clip(1e-12)
            pointed[:, :width] = turned * lengths[:, None]
        members = sparse.csr_array((np.ones(len(hops)), (targets, np.arange(len(hops)))), (len(table), len(hops)))
        return table + by_rows(members) @ pointed

    def keeping(self, erasure: Erasure) -> Self:
        others = {kind: own[erasure.kept[kind][: len(own)]] for kind, own in self.others.items()}
        (sources, hops, targets), ways = map(np.copy, self.validation), erasure.rest.hops()
        places = {kind: np.where(kept, kept.cumsum() - 1, -1) for kind, kept in erasure.kept.items()}
        for hop in np.unique(hops):
            for ends, kind in (sources, ways[hop].source), (targets, ways[hop].target):
                ends[hops == hop] = places[kind][ends[hops == hop]]
        validation = Links(sources, hops, targets).take(np.minimum(sources, targets) >= 0)
        return replace(self, others=others, validation=validation)

    def bundle(self, folder: Path) -> Bundle:
        about = {"design": asdict(self.design), "rules": self.rules, "types": list(self.others)}
        others = {f"others{place}": Bundle.of_matrix(each) for place, each in enumerate(self.others.values())}
        return Bundle.join(
            ranker=Bundle(about, self.learnt),
            search=Bundle(self.tree.as_dict()),
            validation=Bundle.of_matrix(np.array(self.validation)),
            **others,
        )

    @classmethod
    def restore(cls, bundle: Bundle, folder: Path) -> Self:
        own = bundle.part("ranker")
        others = {
            kind: np.asarray(bundle.part(f"others{place}").matrix()) for place, kind in enumerate(own.meta["types"])
        }
        rules = [[*map(tuple, paths)] for paths in own.meta["rules"]]
        search, validation = Tree.from_dict(bundle.meta["search"]), Links(*bundle.part("validation").matrix())
        return cls(search, sizes.Design(**own.meta["design"]), rules, own.tensors, others, validation)
