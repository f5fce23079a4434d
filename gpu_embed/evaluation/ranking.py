"""Recall@k, NDCG@k and coverage of a recommender, over all items, beside the list of the most popular."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from gpu_embed.curriculum.filters.scorer import best_unseen, blocks
from gpu_embed.data.ids import Ids
from gpu_embed.data.interactions import Interactions
from gpu_embed.errors import InputError, notice, quietly, warn
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.models.recommender import Recommender
from gpu_embed.readers.interactions import read_interactions
from gpu_embed.vectors.base import require_count

_SCORES_AT_ONCE = 1 << 24


def evaluate_ranking(
    model: Recommender, pairs: Any = None, *, test: Any = None, split: str | None = None, k: int = 20
) -> pd.DataFrame:
    """Return the scores of lists of `k` items: by the filter of `model`, by its vectors, and by popularity.

    With `test`, the fitted model is scored on those pairs. Otherwise a fifth of each user's `pairs` is hidden, by
    default of the model's own log, and a model with the same options is planned and fitted on the rest. The `split` is
    "time", which hides the latest and is the default where there are times, or "random".

    >>> scores = ge.evaluate_ranking(recommender, k=10)
    """
    require_count(k)
    if not isinstance(model, Recommender):
        raise InputError(f"Only a Recommender gives rankings, not {type(model).__name__}.")
    if test is None:
        rest, wanted = _hide(
            model.interactions if pairs is None else read_interactions(pairs), split, model.options.seed
        )
        options: dict[str, Any] = model.options.as_dict() | (
            {} if model._replay else {"shuffle": False}
        )  # a loaded run is planned anew
        model = Recommender(replay=model._replay, **options).fit(rest)
    elif split or pairs is not None:
        raise InputError("With `test`, the model is scored as it was fitted, so nothing is left to `split`.")
    else:
        wanted = read_interactions(test)
    log, users = model.interactions, wanted.users[wanted.lengths > 0]
    _check_overlap(log, wanted, users)
    with quietly():
        lists = {"filter": model.recommend(users, k, explain=False)}
    people, things = model.embedding_of("user").vectors, model._result.neighbours.placed.vectors
    rows, popularity = log.users.rows(users), log.popularity[:, None].astype(np.float32)
    lists["vectors"] = _by_dot_products(log, users, rows, people[rows] * (rows >= 0)[:, None], things, k)
    lists["most popular"] = _by_dot_products(log, users, rows, np.ones((len(users), 1), np.float32), popularity, k)
    return pd.DataFrame(
        [{"method": name} | ranking_scores(each, wanted, k, len(log.items)) for name, each in lists.items()]
    )


def ranking_scores(recommended: pd.DataFrame, wanted: Interactions, k: int, items: int) -> dict[str, float]:
    """Of lists of at most k, best first. Each user counts once, and coverage is the share of the `items` ever given."""
    users, things = (
        wanted.users.rows(Ids(pa.array(recommended["user"]))),
        wanted.items.rows(Ids(pa.array(recommended["item"]))),
    )
    hit = (users >= 0) & (things >= 0)
    hit[hit] = wanted.matrix[users[hit], things[hit]] > 0 if hit.any() else False
    gains = 1 / np.log2(np.arange(min(k, max(items, len(wanted.items)))) + 2)
    places, lengths = recommended.groupby("user", sort=False).cumcount().to_numpy()[hit], wanted.lengths[users[hit]]
    count = np.count_nonzero(wanted.lengths)
    return {
        f"recall@{k}": float(np.sum(1 / lengths) / count),
        f"ndcg@{k}": float(np.sum(gains[places] / gains.cumsum()[lengths.clip(max=k) - 1]) / count),
        "coverage": recommended["item"].nunique() / items,
    }


def _hide(log: Interactions, split: str | None, seed: int) -> tuple[Interactions, Interactions]:
    if split not in (None, "random", "time"):
        raise InputError(f"A log's `split` is random or time, not {split!r}.")
    if split == "time" and log.times is None:
        raise InputError("`split='time'` needs the pairs' times. Name their column with `time` when the log is read.")
    by_time = log.times is not None and split != "random"
    # The planner hides the latest pairs where it sees times, and would then learn for another test than this one.
    rest, hidden = (log if by_time else replace(log, times=None)).split([seed, 2], by_time=by_time)
    if not hidden.edge_count:
        raise InputError("No user has three items, so there is no pair to hide.")
    notice(f"Hid {hidden.edge_count:,} pairs: {'the latest' if by_time else 'a random'} fifth of each user's.")
    return rest, hidden


def _check_overlap(log: Interactions, wanted: Interactions, users: Ids) -> None:
    rows, columns = log.users.rows(wanted.users)[wanted.owners], log.items.rows(wanted.items)[wanted.matrix.indices]
    if not (known := (rows >= 0) & (columns >= 0)).any():
        raise InputError(f"No test pair has a user and an item that the run knows. Its first user is {users[0]!r}.")
    if repeated := np.count_nonzero(log.matrix[rows[known], columns[known]]):
        warn(
            f"{repeated:,} test pairs are in the training log too. A seen item is never given, so they count as missed."
        )


def _by_dot_products(
    log: Interactions, users: Ids, rows: np.ndarray, people: np.ndarray, things: np.ndarray, k: int
) -> pd.DataFrame:
    """`rows` are the users' in the log, or -1."""
    seen, tops = log.matrix[rows].multiply((rows >= 0)[:, None]).tocsr(), []
    seen.eliminate_zeros()
    with plain_torch():
        for part in blocks(len(users), max(1, _SCORES_AT_ONCE // len(things))):
            scores, items = best_unseen(torch.from_numpy(people[part] @ things.T), seen[part], k)
            tops.append(items.masked_fill_(scores.isinf(), -1).numpy())
    best = np.concatenate(tops)
    return pa.table(
        {"user": users[np.nonzero(best >= 0)[0]].array, "item": log.items[best[best >= 0]].array}
    ).to_pandas()
