"""`LinkPredictor` with its defaults, beside the heuristics and, on knowledge graphs, a plain ComplEx.

python -m benchmarks.accuracy.links [--size tiny|quick|full] [--cases usair ...]

The data is in the folder that GPU_EMBED_DATA names. A plain graph's figures are means over its splits.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

import gpu_embed as ge
from benchmarks.harness.links import FACTS, PLAIN, load
from benchmarks.harness.timing import Row
from benchmarks.peers.complex import train_complex
from gpu_embed.errors import quietly
from gpu_embed.evaluation.links import trial_on
from gpu_embed.tasks.links import Edges
from gpu_embed.vectors.display import text_table

CASES = {"tiny": ["generated"], "quick": ["cora", "umls"], "full": [*PLAIN, *FACTS]}
_PASSES, _MOST_SAMPLES = 60, 10**6  # of ComplEx


def measure(name: str, size: str) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for split in (1, 2, 3) if name in PLAIN and size == "full" else (1,):
        with quietly():
            graph, test, validation = load(name, split)
            model = ge.LinkPredictor(device="cpu", **{"dim": 8, "paths": 10} if size == "tiny" else {})
            seconds = model.fit(graph, validation=validation).summary["seconds"]
            ours, *others = ge.evaluate_links(model, test=test).drop(columns="auc_std").to_dict("records")
        rows += [ours | {"seconds": seconds}, *others]
        if name not in PLAIN:
            edges, started = Edges.of(graph), time.perf_counter()
            peer = train_complex(edges, 2000 if size == "tiny" else min(_MOST_SAMPLES, 2 * _PASSES * edges.links.size))
            seconds = time.perf_counter() - started
            rows.append({"method": "ComplEx", "seconds": seconds} | trial_on(model, test).scores(peer, 20))
    return pd.DataFrame(rows).groupby("method", sort=False).mean().reset_index()


def run(size: str) -> Iterator[Row]:
    for name in CASES[size]:
        quality = "auc" if name in PLAIN else "mrr"
        for row in measure(name, size).dropna().to_dict("records"):
            yield Row(name, row["method"], row["seconds"], quality=row[quality], measure=quality.upper())


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", choices=CASES, default="full")
    parser.add_argument("--cases", nargs="+", choices=CASES["full"])
    asked = parser.parse_args(arguments)
    for name in asked.cases or CASES[asked.size]:
        print(name, text_table(measure(name, asked.size), floats=".3f"), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main()
