"""A tenth of the nodes, left out of the fit and encoded later, against the same nodes in a fit of the whole network."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness.codes import MODELS, dataset, quietly
from benchmarks.harness.timing import Row
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.tasks.classes import classify

_DATASETS = {"tiny": ("generated",), "quick": ("cora",), "full": ("cora", "citeseer", "blogcatalog", "wiki")}
_SEEDS = {"tiny": 1, "quick": 3, "full": 3}
_MARGIN = 3.0


def run(size: str) -> Iterator[Row]:
    for name in _DATASETS[size]:
        network = dataset(name, size)
        for method in MODELS:
            with quietly():
                refit, later = np.mean([_scores(method, network, seed) for seed in range(_SEEDS[size])], axis=0)
            passed = None if size == "tiny" else bool(refit - later <= _MARGIN)
            note = f"{later - refit:+.1f} from {refit:.1f} in a full fit"
            yield Row(f"new nodes, {name}", method, quality=later, measure="Micro-F1", passed=passed, note=note)


def _scores(method: str, network: AttributedNetwork, seed: int) -> tuple[float, float]:
    """The classifier learns from half of the old nodes."""
    test, rest = network.labels.split(0.1, seed)
    train = rest.split(0.5, seed)[0]
    whole = MODELS[method](seed=seed).fit(network).embedding
    model = MODELS[method](seed=seed).fit(network.take(test.ids.rows(network.ids) < 0))
    grown = model.embedding.add(model.transform(network).select(test.ids))
    refit, later = (classify(each.vectors, each.ids, train, test, protocol="columns").micro for each in (whole, grown))
    return refit, later
