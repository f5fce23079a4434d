"""A default star run against DeepWalk's and Cleora's time, and our time to reach the best peer's score."""

from collections.abc import Iterator

from benchmarks.harness.codes import quietly
from benchmarks.harness.star_study import GENERATED, TINY, read_network, run_peer, warm_up
from benchmarks.harness.timing import Row
from gpu_embed.curriculum.options import StarOptions
from gpu_embed.evaluation.compare.options import TRAIN_SHARE
from gpu_embed.evaluation.compare.runs import Runs
from gpu_embed.evaluation.compare.store import Run
from gpu_embed.kernels.backend import choose_backend

_SMALL, _LARGE = ("imdb", "acm"), ("cora_authors", "facebook_pages")
_CLEORA = "cleora", "cleora-bipartite"
_STEPS = 1, 2, 3, 4, 6, 9


def run(size: str) -> Iterator[Row]:
    """Each contender is timed once, after our kernels are loaded: DeepWalk takes too long to repeat."""
    options = TINY if size == "tiny" else StarOptions()
    for name in [GENERATED] if size == "tiny" else [*_SMALL, *_LARGE]:
        peers = _CLEORA if size == "quick" and name in _LARGE else (*_CLEORA, "deepwalk")
        with quietly():
            warm_up(options.dim)
            rows = _race(f"star, {name}", Runs(read_network(name), options, TRAIN_SHARE, None), peers)
        yield from rows


def _race(case: str, runs: Runs, names: tuple[str, ...]) -> list[Row]:
    for peer in names:
        run_peer(runs, peer, [0])
    peers = {name: runs.get(name, 0) for name in ("tfidf-svd", *names)}
    best, whole = max(peers.values(), key=lambda each: each["micro_f1"]), runs.get("default", 0)
    shorter = (runs.get("default", 0, steps=steps) for steps in _STEPS)
    reaching = next((each for each in shorter if each["micro_f1"] >= best["micro_f1"]), whole)
    reached = reaching["micro_f1"] >= best["micro_f1"]
    return [
        *(_row(case, each) for each in peers.values()),
        *(_row(case, whole, peers[name]) for name in names[1:]),
        _row(case, reaching, best if reached else None, f"{'reaches' if reached else 'misses'} the best peer's score"),
    ]


def _row(case: str, run: Run, peer: Run | None = None, note: str = "") -> Row:
    row = Row(case, run["method"], run["seconds"], quality=run["micro_f1"], measure="Micro-F1", note=note)
    if run["method"].startswith("default"):
        row.device = choose_backend("auto", "auto").device.type
    if peer:
        row.speedup, row.against = peer["seconds"] / run["seconds"], peer["method"]
    return row
