"""`Recommender` beside implicit's ALS, tuned on validation pairs: test scores, times and peak memory.

python -m benchmarks.accuracy.recommend FOLDER [--cases lastfm ...] [--no-als] [-o results.csv]

FOLDER holds NAME/train.tsv.gz and NAME/test.tsv.gz for gowalla and lastfm. In ml-latest-small each user's latest fifth
is the test, and in the generated log a random fifth of the pairs of 2,000 users.
"""

import argparse
import time
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import gpu_embed as ge
from benchmarks.harness.timing import peak_memory
from gpu_embed.errors import quietly
from gpu_embed.evaluation.ranking import ranking_scores
from gpu_embed.vectors.display import text_table

TOP = 20
CASES = "lastfm", "ml-latest-small", "gowalla", "generated"
FACTORS, ALPHAS, REGULARIZATION = (64, 256), (3, 10, 30), 20
_TESTED_USERS = 2000  # of the generated log


def load(data: Path, case: str, pairs: int) -> tuple[ge.Interactions, ge.Interactions]:
    if case == "generated":
        log = ge.generate_interactions(pairs // 50, items=pairs // 200, pairs=pairs, tastes=max(2, pairs // 50_000))
        return log.split(0, by_time=False, users=np.arange(_TESTED_USERS))
    if case == "ml-latest-small":
        return ge.read_interactions(case).split(0, by_time=True)
    return ge.read_interactions(data / case / "train.tsv.gz"), ge.read_interactions(data / case / "test.tsv.gz")


def ours(data: Path, case: str, pairs: int) -> dict[str, Any]:
    """A whole default run: it plans, refits, and answers for every tested user."""
    with quietly():
        train, test = load(data, case, pairs)
        started = time.perf_counter()
        model = ge.Recommender(device="cpu").fit(train)
        fitted = time.perf_counter()
        lists = model.recommend(test.users[test.lengths > 0], TOP, explain=False)
    times = {"fit s": fitted - started, "whole s": time.perf_counter() - started}
    return ranking_scores(lists, test, TOP, len(train.items)) | times | {"chosen": "; ".join(model.curriculum)}


def als(data: Path, case: str, pairs: int) -> dict[str, Any]:
    """Its `fit s` is the tuning alone: six fits, each scored on the validation pairs."""
    with quietly():
        train, test = load(data, case, pairs)
    rest, validation = train.split(1, by_time=True)
    started = time.perf_counter()
    best = max(product(FACTORS, ALPHAS), key=lambda tried: _als_scores(rest, validation, *tried)[f"recall@{TOP}"])
    tuned = time.perf_counter()
    scores = _als_scores(train, test, *best)
    times = {"fit s": tuned - started, "whole s": time.perf_counter() - started}
    return scores | times | {"chosen": "{} factors, alpha {}".format(*best)}


def _als_scores(train: ge.Interactions, test: ge.Interactions, factors: int, alpha: float) -> dict[str, float]:
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    matrix, rows = sparse.csr_matrix(train.matrix.sign()), train.users.rows(test.users[test.lengths > 0])
    rows = rows[rows >= 0]
    with threadpool_limits(1, "blas"):  # as implicit advises: it has threads of its own
        model = AlternatingLeastSquares(factors, REGULARIZATION, alpha, random_state=0)
        model.fit(matrix, show_progress=False)
    items = model.recommend(rows, matrix[rows], TOP)[0]
    lists = pd.DataFrame({"user": train.users[rows.repeat(TOP)].tolist(), "item": train.items[items.ravel()].tolist()})
    return ranking_scores(lists, test, TOP, len(train.items))


def main(arguments: Sequence[str] | None = None) -> pd.DataFrame:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of the logs' folders")
    parser.add_argument("--cases", nargs="+", default=CASES, choices=CASES)
    parser.add_argument("--pairs", type=int, default=10**7, help="of the generated log, on which ALS is not run")
    parser.add_argument("--no-als", action="store_true", help="run only our side")
    parser.add_argument("-o", "--output", type=Path, help="a CSV for the results")
    asked, rows = parser.parse_args(arguments), []
    for case in asked.cases:
        found = []
        for contender in [ours] if asked.no_als or case == "generated" else [ours, als]:
            peak, row = peak_memory(contender, asked.data, case, asked.pairs)
            found.append({"case": case, "method": contender.__name__, "peak MB": peak, **row})
        if len(found) == 2:
            found[0]["tuning / our whole run"] = found[1]["fit s"] / found[0]["whole s"]
        rows += found
        print(text_table(pd.DataFrame(found).drop(columns="chosen"), floats=".4g"), end="\n\n", flush=True)
    table = pd.DataFrame(rows)
    if asked.output:
        table.to_csv(asked.output, index=False, float_format="%.5g")
    return table


if __name__ == "__main__":
    main()
