"""A default `interactions` run beside tuning implicit's ALS, one user's answer, and the memory of a large log.

The real log is $GPU_EMBED_DATA/interactions/lastfm.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import gpu_embed as ge
from benchmarks.accuracy.recommend import TOP, als, load, ours
from benchmarks.harness.timing import Row, peak_memory
from gpu_embed.errors import quietly

_PAIRS = {"tiny": 4000, "quick": 1_000_000, "full": 10_000_000}
_ASKED = 200  # users, one at a time


def run(size: str) -> Iterator[Row]:
    data, pairs = Path(os.environ.get("GPU_EMBED_DATA", ""), "interactions"), _PAIRS[size]
    case = "generated" if size == "tiny" else "lastfm"
    with quietly():
        log = load(data, case, pairs)[0]
        model, users = ge.Recommender(device="cpu").fit(log), log.users[:_ASKED].tolist()
        model.recommend(users[0])
        started = time.perf_counter()
        for user in users:
            model.recommend(user)
    seconds = (time.perf_counter() - started) / len(users)
    yield Row(f"{case}, one user with reasons", "ours", seconds, rate=1 / seconds, unit="users")
    own, peer = (_row(case, each.__name__, each(data, case, pairs)) for each in (ours, als))
    own.speedup, own.against = peer.seconds / own.seconds, peer.contender
    yield from (own, peer)
    if size != "tiny":
        peak, found = peak_memory(ours, data, "generated", pairs)
        large = _row(f"{pairs:,} generated pairs", "ours", found)
        large.peak_mb = peak
        yield large


def _row(case: str, contender: str, found: dict) -> Row:
    return Row(case, contender, found["whole s"], quality=found[f"recall@{TOP}"], measure=f"Recall@{TOP}")
