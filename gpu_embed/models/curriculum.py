"""The curriculum model for star networks."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.rewards import UserReward
from gpu_embed.curriculum.star.family import StarFamily
from gpu_embed.curriculum.star.feature_edges import FeatureEdges
from gpu_embed.curriculum.star.projector import Projector
from gpu_embed.curriculum.trainer import Trainer
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.edits import Erasure, NewData
from gpu_embed.data.graphs import Graph
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork
from gpu_embed.errors import InputError, warn
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.models import fitting
from gpu_embed.models.planned import Planned, flagged
from gpu_embed.models.seen import SeenLabels
from gpu_embed.options import takes
from gpu_embed.planning.tree import Tree
from gpu_embed.runs.session import Session
from gpu_embed.vectors.embedding import Embedding


@dataclass(frozen=True, eq=False)
class StarState:
    tree: Tree
    projector: Projector  # on the host

    def encode(self, new: NewData, known: Graph, fitted: Embedding, options: StarOptions) -> Embedding:
        backend = choose_backend(options.device, options.backend)
        return flagged(new.graph.ids, self.projector.apply(new.graph, known, fitted.dim, backend))

    def keeping(self, erasure: Erasure) -> Self:
        return replace(self, projector=self.projector.keeping(erasure))

    def bundle(self, folder: Path) -> Bundle:
        return Bundle.join(projector=self.projector.bundle(), search=Bundle(self.tree.as_dict()))

    @classmethod
    def restore(cls, bundle: Bundle, folder: Path) -> Self:
        return cls(Tree.from_dict(bundle.meta["search"]), Projector.from_bundle(bundle.part("projector")))


@dataclass(frozen=True, kw_only=True)
class _Arguments(StarOptions):
    """The constructor's signature: the options, and the two arguments that are not JSON."""

    reward: UserReward | None = None
    replay: Any = None


class Curriculum(Planned[StarOptions, StarState]):
    """Vectors for a star network's centre nodes, trained in the order that a planner finds best.

    It maximises the sum of the actions' rewards: each one's gain in score, less a penalty (Qu, Tang and Han,
    "Curriculum Learning for Heterogeneous Star Network Embedding via Deep Reinforcement Learning", WSDM 2018).

    `reward` replaces the built-in score. It gets a (centres, dim) tensor on the run's device, in the order of the
    network's ids, and returns a number, higher being better. `replay` takes a saved curriculum instead of planning:
    a run folder, a fitted model or a list of actions' names.

    >>> model = ge.Curriculum(dim=8, steps=2).fit(star)
    """

    kind = "curriculum"
    options_type = StarOptions
    _state_type = StarState

    @takes(_Arguments)
    def __init__(self, *, reward: UserReward | None = None, replay: Any = None, **options: Any) -> None:
        super().__init__(StarOptions, reward, replay, options)

    def fit(
        self, network: Any, labels: Any = None, *, run: str | os.PathLike | None = None, overwrite: bool = False
    ) -> Self:
        """Train on `network`, which is what `read_star` gives or takes, and return this model.

        `labels` replace the network's own. With `run`, checkpoints and the result are saved in that folder, and the
        same run continues from it. `overwrite` lets it replace another run there.

        >>> model = ge.Curriculum(dim=8, steps=2).fit(star, run="runs/star")
        """
        if not isinstance(network, StarNetwork):
            from gpu_embed.readers.star import read_star

            network = read_star(network)
        if not network.edge_count and not network.features:
            raise InputError("The network has no edges to learn from.")
        data = fitting.TrainingData.of(network, "star", labels, task=self.options.task)
        made_with = self._made_with(data.labels)
        self._latest = fitting.fit(
            self, data, lambda session: self._train(network, data.labels, session), run, overwrite, made_with
        )
        return self

    def _train(self, network: StarNetwork, labels: Labels | None, session: Session) -> fitting.Learnt[StarState]:
        joined, features = FeatureEdges.join(network, self.options.seed)
        if not joined.types:
            raise InputError("The network has no edges, and its `features` are the same in every row.")
        family = StarFamily(joined, labels, self.options, session.backend, self._reward, self._replay is not None)
        trainer = Trainer(family, session, self._replay)
        (vectors, projector), summary = trainer.run()
        if not vectors.isfinite().all():
            raise InputError("Training diverged. Lower `rate`.")
        if not vectors.any():
            warn("Every vector is zero. Either all centres share the same edges, or `dim` is too low.")
        state = StarState(trainer.tree, projector.fitted_to(network, features))
        seen = SeenLabels.of(labels, shaping=family.supervision.shaping)
        return fitting.Learnt(flagged(network.ids, vectors), state, summary, seen)
