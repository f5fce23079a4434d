"""Device operations and host waits for each simulation of a default star run, counted on the pretend CUDA device.

python -m benchmarks.gpu.star_operations [DATA] [--labels FILE] [--top 15]
"""

import argparse
from collections import Counter

import gpu_embed as ge
from benchmarks.gpu.pretend_cuda import Card, pretend_cuda

BATCH = 32
# The simulations are all that runs under the planner: its own work, the actions, the snapshots and the rewards; but
# not the spectral start and the LINE training for `merge`, which a run does once however many states it simulates.
SEARCH, ONCE = "gpu_embed/planning/", "curriculum/star/starts.py"
KINDS = {"operation": "operations", "wait": "host waits", "float64": "float64 operations", "replayed": "in CUDA graphs"}


def counted_fit(network: object, labels: object = None, **options: object) -> tuple[Card, int]:
    """What a fit did on the device, and how many states it simulated."""
    with pretend_cuda() as card:
        model = ge.Curriculum(**{"simulations": BATCH, "branches": BATCH, "device": "cuda"} | options)
        model.fit(network, labels)
    return card, model.summary["simulations"]


def simulating(card: Card, kind: str, by: str = "op") -> Counter[str]:
    return card.breakdown(kind, by, SEARCH) - card.breakdown(kind, by, ONCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="a star network; by default a generated one of 1,000 centres")
    parser.add_argument("--labels")
    parser.add_argument("--top", type=int, default=0, help="list the search's commonest operators and lines")
    asked = parser.parse_args()
    network = ge.read_star(asked.data) if asked.data else ge.generate_star(1000)
    card, simulations = counted_fit(network, asked.labels and ge.read_labels(asked.labels))
    print(f"For each of {simulations} simulations, in batches of up to {BATCH}:")
    for kind, name in KINDS.items():
        own, whole = simulating(card, kind).total() / simulations, card.count(kind) / simulations
        print(f"  {name}: {own:.3g}; with the set-up, the start, LINE and the result shared out, {whole:.3g}")
    for kind, name in KINDS.items():
        for by in ("op", "line"):
            if commonest := simulating(card, kind, by).most_common(asked.top):
                print(f"\nThe simulations' {name}, by {by}:")
                print("\n".join(f"{count / simulations:9.3f}  {key}" for key, count in commonest))


if __name__ == "__main__":
    main()
