"""Recall@k, NDCG@k and coverage of a recommender, over all items, beside the list of the most popular."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from scipy import sparse

from gpu_embed.curriculum.filters.scorer import best_unseen, blocks
from gpu_embed.curriculum.filters.trials import Trial
from gpu_embed.curriculum.options import FilterOptions
from gpu_embed.data.edits import erase
from gpu_embed.data.ids import Ids
from gpu_embed.data.interactions import LOG, USER, Interactions
from gpu_embed.errors import InputError, notice, quietly, warn
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.models.recommender import Recommender
from gpu_embed.readers.interactions import read_interactions
from gpu_embed.readers.log_times import time_text, time_within
from gpu_embed.vectors.base import require_count

_SCORES_AT_ONCE = 1 << 24


def evaluate_ranking(
    model: Recommender, pairs: Any = None, *, test: Any = None, split: str | None = None, cut: Any = None, k: int = 20
) -> pd.DataFrame:
    """Return Recall, NDCG and coverage of lists of `k` items: by the filter of `model`, its vectors, and simple rules.

    With `test`, the fitted model is scored on those pairs. Otherwise part of the log `pairs` is hidden, by default of
    the model's own, and a model with the same options is planned and fitted on the rest. It is scored on the users
    with an earlier item, and without `again` on the items that are new to them.

    `cut` is a date, or a number like the log's times, from which all events are hidden. Without one, the `split`
    "time" hides the latest fifth: the whole log's if 200 users come on both sides of it, and else each user's. That is
    the default where there are times. "random" hides any fifth of each user's. No split divides a user's moment.

    >>> scores = ge.evaluate_ranking(recommender, k=10)
    """
    require_count(k)
    if not isinstance(model, Recommender):
        raise InputError(f"Only a Recommender gives rankings, not {type(model).__name__}.")
    if test is None:
        whole = model.interactions if pairs is None else read_interactions(pairs)
        trial = _hide(whole, split, cut, model.options)
        options: dict[str, Any] = model.options.as_dict()
        options["shuffle"] &= model._replay is not None  # a loaded run is planned anew
        model, wanted = Recommender(replay=model._replay, **options).fit(_without_unseen(trial.rest)), trial.wanted
    elif split or pairs is not None or cut is not None:
        raise InputError("With `test`, the model is scored as it was fitted, so nothing is left to `split` or `cut`.")
    else:
        whole, wanted = model.interactions, read_interactions(test)
        _check_overlap(whole, wanted, model.options.again)
    users = wanted.users[wanted.lengths > 0]
    with quietly():
        lists = {"filter": model.recommend(users, k, explain=False)} | _rivals(model, users, k)
    return pd.DataFrame(
        [{"method": name} | ranking_scores(each, wanted, k, len(whole.items)) for name, each in lists.items()]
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


def _hide(log: Interactions, split: str | None, cut: Any, options: FilterOptions) -> Trial:
    if split not in (None, "random", "time"):
        raise InputError(f"A log's `split` is random or time, not {split!r}.")
    if split == "time" and log.times is None:
        raise InputError("`split='time'` needs the pairs' times. Name their column with `time` when the log is read.")
    if split == "random" and cut is not None:
        raise InputError("`cut` splits by time, so it does not go with `split='random'`.")
    by_time, seed = log.times is not None and split != "random", [options.seed, 2]
    if cut is not None:
        trial = Trial.at(log, time_within(log, cut), options.again)
    elif by_time and (latest := Trial.latest(log, options.again)):
        trial = latest
    else:
        trial = Trial.by_user(log if by_time else _out_of_order(log, seed), seed, options.again, by_time)
    if not len(trial.users):
        raise InputError(_nothing_hidden(log, cut))
    if trial.cut is None:
        which = f"{'the latest' if by_time else 'a random'} fifth of each user's"
    else:
        which = f"those from {time_text(log, trial.cut)} on, of the {len(trial.users):,} users who also came before"
    notice(f"Hid {trial.wanted.edge_count:,} pairs: {which}.")
    return trial


def _without_unseen(rest: Interactions) -> Interactions:
    """Without the users and items that only hidden events name. Even their number would tell of what came later."""
    graph, unseen = rest.graph, {}
    for kind, named in graph.records[LOG].joins.values():
        counts = np.bincount(named, minlength=len(graph.nodes[kind]))
        for hop in graph.hops(kind):  # an item's attributes
            counts += np.diff(hop.matrix.indptr)
        unseen[kind] = graph.nodes[kind][counts == 0]
    return Interactions.from_graph(erase(graph, unseen).rest) if any(unseen.values()) else rest


def _nothing_hidden(log: Interactions, cut: Any) -> str:
    if cut is not None:
        return f"No user who had an item before {cut} has one to recommend after it. Try another `cut`."
    if log.times is None:
        return "No user has three items, so there is no pair to hide."
    return "No user has three items, some of them later than others. To hide part of a moment, train without `time`."


def _out_of_order(log: Interactions, seed: Any) -> Interactions:
    """With a random time for each moment. The planner hides the latest, and would else learn for another test."""
    if (rows := log.rows).times is None:
        return log
    moments = pd.Series(np.random.default_rng([*seed, 1]).random(len(rows)))
    times = moments.groupby([rows.joins[USER].nodes, rows.times], sort=False).transform("first").to_numpy()
    return log.with_events(replace(rows, times=times))


def _check_overlap(log: Interactions, wanted: Interactions, again: bool) -> None:
    rows, columns = log.users.rows(wanted.users)[wanted.owners], log.items.rows(wanted.items)[wanted.matrix.indices]
    if not (known := (rows >= 0) & (columns >= 0)).any():
        first = wanted.users[int(wanted.owners[0])]
        raise InputError(f"No test pair has a user and an item that the run knows. Its first user is {first!r}.")
    if repeated := np.count_nonzero(log.barred(again)[rows[known], columns[known]]):
        warn(f"{repeated:,} test pairs are in the training log too. They are never given, so they count as missed.")


def _rivals(model: Recommender, users: Ids, k: int) -> dict[str, pd.DataFrame]:
    """The lists of the vectors, and of the rules that need no model."""
    log, again = model.interactions, model.options.again
    had = log.of_users(rows := log.users.rows(users), users)
    people, things = (
        model.embedding_of("user").vectors[rows] * (rows >= 0)[:, None],
        model._result.neighbours.placed.vectors,
    )
    shares = (log.popularity / (len(log.users) + 1)).astype(np.float32)
    counts = had.counts
    rules = {
        "vectors": lambda part: people[part] @ things.T,
        "most popular": lambda part: np.tile(shares, (len(rows[part]), 1)),
    } | ({"had most often": lambda part: counts[part].toarray() + shares} if again else {})
    return {name: _lists(had, had.barred(again), rule, k) for name, rule in rules.items()}


def _lists(had: Interactions, barred: sparse.csr_array, scores: Callable[[slice], np.ndarray], k: int) -> pd.DataFrame:
    tops = []
    with plain_torch():
        for part in blocks(len(had.users), max(1, _SCORES_AT_ONCE // len(had.items))):
            values, items = best_unseen(torch.from_numpy(scores(part)), barred[part], k)
            tops.append(items.masked_fill_(values.isinf(), -1).numpy())
    best = np.concatenate(tops)
    ends = {"user": had.users[np.nonzero(best >= 0)[0]].array, "item": had.items[best[best >= 0]].array}
    return pa.table(ends).to_pandas()
