"""A tenth of the centres, left out of training and embedded later, against the same centres in a whole run."""

from collections.abc import Iterator

import numpy as np

import gpu_embed as ge
from benchmarks.harness.codes import quietly
from benchmarks.harness.timing import Row
from gpu_embed.tasks.classes import classify

_DATASETS = {"tiny": ("generated",), "quick": ("imdb",), "full": ("imdb", "acm", "cora_authors")}
_MARGIN = 3.0


def run(size: str) -> Iterator[Row]:
    options = {"steps": 1, "dim": 16} if size == "tiny" else {}
    for name in _DATASETS[size]:
        with quietly():
            network = ge.generate_star(300) if name == "generated" else ge.read_star(name)
            pairs = [scores(network, seed, **options) for seed in range(1 if size == "tiny" else 3)]
        whole, later = np.mean(pairs, axis=0)
        passed = None if size == "tiny" else bool(whole - later <= _MARGIN)
        note = f"{later - whole:+.1f} from {whole:.1f} in a whole run"
        yield Row(f"new nodes, {name}", "star", quality=later, measure="Micro-F1", passed=passed, note=note)


def scores(network: ge.StarNetwork, seed: int, **options: object) -> tuple[float, float]:
    """The planner and the classifier see a fifth of the labels, all on old centres."""
    test, rest = network.labels.split(0.1, seed)
    train = rest.split(0.2 / 0.9, seed)[0]
    is_new = test.ids.rows(network.ids) >= 0
    whole = ge.Curriculum(seed=seed, **options).fit(network, train).embedding
    model = ge.Curriculum(seed=seed, **options).fit(network.take(~is_new), train)
    grown = model.embedding.add(model.transform(network.take(is_new)))
    first, second = (classify(each.vectors, each.ids, train, test).micro for each in (whole, grown))
    return first, second
