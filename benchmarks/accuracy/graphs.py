"""`graph` on the benchmark graphs: the probe's and `predict`'s test scores, and what each part of the planner adds.

python -m benchmarks.accuracy.graphs FOLDER [--policies drl ...] [--cases cora ...] [-o runs.csv]
"""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks.harness.codes import quietly
from benchmarks.harness.graph_data import CASES, GENERATED, parser_of_cases, task
from gpu_embed.curriculum.options import GRAPH_POLICIES

POLICIES = "drl", "start", "random", "greedy"


def measure(data: Path, case: str, policy: str, seed: int) -> dict[str, object]:
    given = task(data, case, seed)
    model = given.fit(policy=policy, seed=seed, **{"dim": 8, "steps": 1, "simulations": 2} if case == GENERATED else {})
    row = {"case": case, "policy": policy, "seed": seed, "probe": given.probe(model)}
    row["predict"] = given.answers(model) if policy == "drl" else None
    row["strict"] = given.answers(model, strict=True) if policy == "drl" else None
    return row | {name: model.summary[name] for name in ("reward", "simulations", "seconds")}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_of_cases(__doc__, CASES)
    parser.add_argument("--policies", nargs="+", default=POLICIES, choices=GRAPH_POLICIES)
    parser.add_argument("--seeds", type=int, default=3, help="seed i takes a case's split i, where it has several")
    parser.add_argument("-o", "--output", type=Path, help="a CSV of the runs; those that it has are not repeated")
    asked = parser.parse_args(arguments)
    if asked.size == "tiny":
        asked.cases, asked.seeds = [GENERATED], 1
    rows = pd.read_csv(asked.output).to_dict("records") if asked.output and asked.output.exists() else []
    for policy, case, seed in product(asked.policies, asked.cases, range(asked.seeds)):
        if not any((row["case"], row["policy"], row["seed"]) == (case, policy, seed) for row in rows):
            with quietly():
                rows.append(measure(asked.data, case, policy, seed))
            if asked.output:
                pd.DataFrame(rows).round(4).to_csv(asked.output, index=False)
    runs = pd.DataFrame(rows)
    for column in "probe", "predict", "strict", "reward", "simulations", "seconds":
        table = runs.dropna(subset=column).pivot_table(column, "case", "policy", sort=False)
        print(f"\n{column}\n{table.round(3).to_string()}")
    # Not the scores' mean, which would mix accuracy with AUC and follow the one graph that starts at chance.
    probes = runs.pivot_table("probe", "case", "policy", sort=False)
    if "start" in probes:
        print(f"\nThe median graph's gain over the start\n{probes.sub(probes['start'], axis=0).median().round(1)}")


if __name__ == "__main__":
    main()
