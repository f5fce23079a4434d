"""Vectors for nodes that come after the fit: the same views of the grown graph, and the same map."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.path_choice import PathChoice
from gpu_embed.curriculum.graph.moves import ViewMoves
from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.graph.views.fitted import TABLE, Stored
from gpu_embed.curriculum.graph.views.summarised import DatedViews
from gpu_embed.curriculum.memory import MOST_KEPT_ON_HOST
from gpu_embed.curriculum.options import MetaPathOptions
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.graphs import Graph
from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.kernels.memory import MemoryPlan
from gpu_embed.kernels.transfer import download
from gpu_embed.summaries.cases import Study
from gpu_embed.summaries.summary import Summary


@dataclass(frozen=True, eq=False)
class Encoder:
    """All on the host. Views go by their stable names here, not by their titles."""

    names: list[str]  # of the views in the result
    matrix: Tensor  # (their columns, dim)
    choice: PathChoice
    views: dict[str, Stored]  # those views, and all that they are made from
    summaries: dict[str, Summary] = field(default_factory=dict)  # all that dated tables offered, by their views' names

    @classmethod
    def of(cls, views: Views, titles: list[str], matrix: Tensor) -> Self:
        needed = {views.names[title]: views.stored[views.names[title]] for title in views.needed_for(titles)}
        on_host = iter(download([each for view in needed.values() for each in view.tensors.values()]))
        stored = {
            name: replace(view, tensors={step: next(on_host) for step in view.tensors}) for name, view in needed.items()
        }
        names, summaries = [views.names[title] for title in titles], getattr(views, "summaries", {})
        return cls(names, matrix.cpu().contiguous(), views.choice, stored, summaries)

    def encode(self, graph: Graph, rows: np.ndarray, options: MetaPathOptions) -> Tensor:
        """The vectors of some target nodes of the graph, as it now stands."""
        backend = choose_backend(options.device, options.backend)
        if self.summaries:  # each case stands alone, so no other is described
            study = Study(graph, backend)
            views: Views = DatedViews(study, study.cases.take(rows), self.summaries, options.dim, options.seed)
        else:
            views = Views(graph, options.dim, options.seed, backend, choice=self.choice)
        ViewMoves(views, options.dim, options.without)  # its actions define the views
        for name, view in self.views.items():
            if name not in views.stored or views.stored[name].version != view.version:
                raise InputError(f"The run has version {view.version} of the view {name}. Upgrade gpu_embed to use it.")
        views.stored |= self.views
        if not self.summaries:  # else none is made from another
            views.room = min(MOST_KEPT_ON_HOST, MemoryPlan.budget(options, backend.device) // 4)
        titles = {name: title for title, name in views.names.items()}
        vectors = views.mapped([titles[name] for name in self.names], self.matrix.to(backend.device))
        vectors.mul_(views.evidence())
        return vectors if self.summaries else vectors[torch.as_tensor(rows, device=backend.device)]

    def keeping(self, kept: Mapping[str, np.ndarray]) -> Self:
        """With the tables' rows of only those nodes that each type's mask marks."""
        views = dict(self.views)
        for name, view in self.views.items():
            if view.rows_of and view.rows_of in kept:
                table = view.tensors[TABLE]
                rows = torch.from_numpy(kept[view.rows_of][: len(table)])
                views[name] = replace(view, tensors=view.tensors | {TABLE: table[rows]})
        return replace(self, views=views)

    def bundle(self) -> Bundle:
        about = {"names": self.names, "choice": asdict(self.choice), "views": [*self.views]}
        about["summaries"] = {name: each.as_json() for name, each in self.summaries.items()}
        views = {
            f"view{place}": Bundle({"version": view.version, "rows_of": view.rows_of}, view.tensors)
            for place, view in enumerate(self.views.values())
        }
        return Bundle.join(own=Bundle(about, {"matrix": self.matrix}), **views)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        about = bundle.meta["own"]
        parts = {name: bundle.part(f"view{place}") for place, name in enumerate(about["views"])}
        views = {name: Stored(**part.meta, tensors=part.tensors) for name, part in parts.items()}
        summaries = {name: Summary.from_json(each) for name, each in about.get("summaries", {}).items()}
        return cls(about["names"], bundle.tensors["own.matrix"], PathChoice(**about["choice"]), views, summaries)
