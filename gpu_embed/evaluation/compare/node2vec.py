"""node2vec and node2vec-Weight, with their settings chosen by the star model's reward on the training labels."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from gpu_embed.curriculum.line.node2vec import node2vec
from gpu_embed.curriculum.settings import resolve
from gpu_embed.curriculum.star.supervision import supervise
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import EdgeType
from gpu_embed.evaluation.compare.trial import Result, Trial
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.planning.policies import WEIGHT_GRID

SAMPLES_PER_CENTER = 3000
Q_GRID = (0.25, 1.0, 4.0)  # p stays 1: on a bipartite graph only q / p matters


def best_node2vec(trial: Trial) -> Result:
    """The best single edge type, then the best q for it."""
    search = _Search(trial.changed(semi_supervised=False))
    search.offer({name: 1.0} for name in search.network.types)
    return search.finish()


def weighted_node2vec(trial: Trial) -> Result:
    """A grid search over one type's weight at a time, then over q."""
    search = _Search(trial)
    search.offer([dict.fromkeys(search.network.types, 1.0)])
    for name in search.network.types:
        search.offer([search.best["weights"] | {name: weight} for weight in WEIGHT_GRID])
    return search.finish()


class _Search:
    """Keeps the best of the settings that it is offered."""

    def __init__(self, trial: Trial) -> None:
        options, network = trial.options, trial.network
        self.options, self.backend = options, choose_backend(options.device, options.backend)
        supervision = supervise(network, trial.labels, options, None, True, self.backend.device)
        assert supervision.reward is not None
        self.reward, self.network = supervision.reward, supervision.network
        if (edges := supervision.label_edges) is not None:
            name = "labels"
            while name in network.types:
                name += "_"
            classes = EdgeType(Ids(range(edges.shape[1])), edges)
            self.network = replace(network, types=network.types | {name: classes})
        self.samples = SAMPLES_PER_CENTER * len(network.ids)
        if options.step_samples:  # as many as one LINE curriculum
            self.samples = options.step_samples * resolve(options, network, labelled=0, on_gpu=False).steps
        self.tried: list[tuple[dict[str, float], float]] = []
        self.best: dict[str, Any] = {"reward": -np.inf}
        self.vectors: np.ndarray | None = None

    def offer(self, candidates: Iterable[dict[str, float]], q: float = 1.0) -> None:
        dim, seed = self.options.dim, self.options.seed
        for weights in candidates:
            if not (total := sum(weights.values())):
                continue
            if (setting := ({name: weight / total for name, weight in weights.items()}, q)) in self.tried:
                continue
            self.tried.append(setting)
            vectors = node2vec(
                self.network, self.backend, weights=weights, q=q, dim=dim, samples=self.samples, seed=seed
            )
            if (reward := float(self.reward(vectors[self.reward.rows][None]))) > self.best["reward"]:
                self.best = {"reward": reward, "weights": weights, "p": 1.0, "q": q}
                self.vectors = vectors.cpu().numpy()

    def finish(self) -> Result:
        for q in Q_GRID:
            self.offer([self.best["weights"]], q)
        return Result(self.vectors, self.samples * len(self.tried), self.best)
