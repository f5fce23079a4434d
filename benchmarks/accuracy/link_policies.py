"""The policies of the search over meta-paths: filtered MRR against the paths scored, as in the paper's Figure 7.

python -m benchmarks.accuracy.link_policies [--size tiny|full] [--case wn18rr] [-o benchmarks/results/link_policies]

Each point is a whole run without factors, so that only the paths count. It writes a CSV and a plot.
"""

import argparse
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import pandas as pd

import gpu_embed as ge
from benchmarks.harness.links import FACTS, load
from gpu_embed.errors import quietly
from gpu_embed.evaluation.links import trial_on
from gpu_embed.report.style import COLOURS, MARKERS, dress, legend, new_plot

POLICIES = "drl", "planning", "greedy", "random"
SEEDS = {"tiny": {10: 1}, "full": {1500: 3, 500: 1, 200: 1}}  # by the number of paths


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", choices=SEEDS, default="full")
    parser.add_argument("--case", choices=FACTS, default="wn18rr")
    parser.add_argument("-o", "--output", type=Path, default=Path("runs/link_policies"), help="without an ending")
    asked, rows = parser.parse_args(arguments), []
    tiny = asked.size == "tiny"
    asked.output.parent.mkdir(parents=True, exist_ok=True)
    with quietly():
        graph, test, validation = load("generated" if tiny else asked.case)
        for paths, seeds in SEEDS[asked.size].items():
            for seed, policy in product(range(seeds), POLICIES[:1] if tiny else POLICIES):
                model = ge.LinkPredictor(paths=paths, policy=policy, without="factors", seed=seed, dim=2)
                model.fit(graph, validation=validation)
                mrr = trial_on(model, test).scores(model._scorer(), 20)["mrr"]
                rows.append({"policy": policy, "paths": paths, "seed": seed, "mrr": round(mrr, 4)})
                print(*rows[-1].values(), flush=True)
                pd.DataFrame(rows).to_csv(asked.output.with_suffix(".csv"), index=False)
    means = pd.DataFrame(rows).pivot_table("mrr", "paths", "policy", sort=False).sort_index()
    print(means.round(3))
    plot = new_plot(3.4)
    axes = plot.subplots()
    lines = [
        (axes.plot(means[name], color=COLOURS[place], marker=MARKERS[place])[0], name)
        for place, name in enumerate(means)
    ]
    dress(axes, "paths scored", "filtered MRR", f"{asked.case}, by paths alone")
    legend(plot, lines, "policy")
    plot.savefig(asked.output.with_suffix(".png"), dpi=110)


if __name__ == "__main__":
    main()
