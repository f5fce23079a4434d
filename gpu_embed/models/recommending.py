"""From a fitted filter to a table of recommendations, under the user's ids."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import torch
from scipy import sparse

from gpu_embed.algebra.dense import upload
from gpu_embed.algebra.meta_paths import by_rows
from gpu_embed.curriculum.filters.one_user import OneUser
from gpu_embed.curriculum.filters.scorer import Scorer, best_unseen, blocks
from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import as_frame
from gpu_embed.data.interactions import Interactions, as_events
from gpu_embed.errors import InputError, notice
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.vectors import lookup
from gpu_embed.vectors.base import require_count
from gpu_embed.vectors.embedding import Embedding

NEW_USER = "new"
_REASONS = 2  # items of the history that `because` names
_as_text = getattr(pd.Series([""]).dtype, "__from_arrow__", np.asarray)  # before pandas 3, a text is an object


class Catalogue:
    """The log's items and then those added since. Of an item without pairs, only its vector can tell."""

    def __init__(self, log: Interactions, current: Embedding) -> None:
        edited = current.ids != log.items
        self.ids = log.items.extended(current.ids) if edited else log.items
        rows = current.ids.rows(self.ids) if edited else np.arange(len(current))
        self.offered = (rows >= 0) & current.evidence[rows] if len(current) else rows >= 0
        self.popularity, lately = (np.pad(each, (0, len(rows) - len(each))) for each in (log.popularity, log.lately))
        self.shares = (lately / max(len(log.users), 1)).astype(np.float32)  # the scores for a user without a history
        self.unused = np.flatnonzero(self.offered & (self.popularity == 0))
        self.unused_vectors = current.vectors[rows[self.unused]]
        added = (current.titles or current.ids)[rows[len(log.items) :]]
        self.titles = log.titles and Ids.chain(log.titles, added)

    def rows(self, names: Any, what: str) -> np.ndarray:
        """Of the names that are an item's id or title."""
        names = lookup.as_ids(names)
        rows = lookup.find_rows(self.ids, names)
        if self.titles and (titled := (rows < 0) & lookup.member_mask(names, self.titles)).any():
            rows[titled] = lookup.require_rows(self.ids, self.titles, names[titled])
        if (unknown := rows < 0).any():
            start = f"Left out {unknown.sum():,} unknown items of `{what}`, such as"
            notice(str(lookup.unknown_id(names[unknown][0], [self.titles], start)))
        return rows[~unknown]

    def on_offer(self, allow: Any, deny: Any) -> np.ndarray:
        offered = self.offered.copy()
        if allow is not None:
            offered &= np.isin(np.arange(len(self.ids)), self.rows(allow, "allow"))
        if deny is not None:
            offered[self.rows(deny, "deny")] = False
        if not offered.any():
            raise InputError("No item is left to recommend. Check `allow` and `deny`.")
        return offered


class Asked(NamedTuple):
    """The users to answer for."""

    had: Interactions
    barred: sparse.csr_array  # (users, items)
    guesses: np.ndarray | None = None  # (users, dim): the mean vector of a history that the filter knows no item of

    @property
    def guessed(self) -> np.ndarray:
        return np.zeros(len(self.had.users), bool) if self.guesses is None else np.asarray(self.guesses.any(axis=1))

    def part(self, rows: slice) -> "Asked":
        had = self.had.of_users(np.arange(len(self.had.users))[rows])
        return Asked(had, self.barred[rows], None if self.guesses is None else self.guesses[rows])


class Best(NamedTuple):
    scores: np.ndarray  # (users, k). A list that runs out is padded with -inf
    items: np.ndarray  # (users, k)
    reasons: Callable[[np.ndarray, np.ndarray], np.ndarray]  # for pairs of a user and an item, as `Scorer.reasons`


def recommend(
    scorer: Scorer, catalogue: Catalogue, users: Any, history: Any, k: int, allow: Any, deny: Any, explain: bool
) -> pd.DataFrame:
    require_count(k)
    if users is not None and history is not None:
        raise InputError("Name known users, or give a new one's `history`, but not both.")
    log, again, offered = scorer.graph.log, scorer.graph.again, catalogue.on_offer(allow, deny)
    asked = _known(log, users, again) if history is None else _new(log, catalogue, history, again)
    names, k = asked.had.users, min(k, int(np.count_nonzero(offered)))
    alone = len(names) == 1 and asked.had.edge_count and scorer.graph.device.type == "cpu"
    best = (_best_for_one if alone else _best_for_many)(scorer, catalogue, asked, offered, k)
    found = np.isfinite(best.scores)
    if (sated := ~found.any(axis=1)).any():
        notice(f"{_some(names[sated])} already had every item that is on offer, so nothing is left to recommend.")
    owners, items = found.nonzero()[0], best.items[found]
    columns = {"user": names[owners].array, "item": catalogue.ids[items].array, "score": best.scores[found]}
    if catalogue.titles:
        columns["title"] = catalogue.titles[items].array
    if explain:
        columns["because"] = _because(best, catalogue, asked, owners, items, again)
    return _frame(columns)


def _frame(columns: dict[str, Any]) -> pd.DataFrame:
    """Arrow's own conversion of a table would take a third of one user's answer."""
    arrays = [each if isinstance(each, np.ndarray) else _as_text(each) for each in columns.values()]
    frame = pd.DataFrame(dict(enumerate(arrays)), copy=False)
    frame.columns = _header(*columns).view()
    return frame


@cache
def _header(*names: str) -> pd.Index:
    return pd.Index(names)


def _some(users: Ids) -> str:
    return f"The user {users[0]!r}" if len(users) == 1 else f"{len(users):,} users, such as {users[0]!r},"


def _known(log: Interactions, users: Any, again: bool) -> Asked:
    """An unknown user has no history."""
    if users is not None:
        names = lookup.as_ids(users)
        names = Ids(pc.unique(names.array)) if len(names) > 1 else names
        if ((rows := lookup.find_rows(log.users, names)) < 0).any():
            notice(f"{_some(names[rows < 0])} had nothing in the log, and will get {_popular(log)}.")
        log = log.of_users(rows, names)
    return Asked(log, log.barred(again))


def _popular(log: Interactions) -> str:
    return "the most popular items" if log.times is None else "the items that are most popular lately"


def _by_user(history: Any) -> Mapping[Any, Any]:
    if isinstance(history := as_frame(history), Mapping):
        return history
    items = history if lookup.is_single(history) or isinstance(history, pd.DataFrame) else list(history)
    if not isinstance(items, list) or all(map(lookup.is_single, items)):
        return {NEW_USER: items}
    if isinstance(history, pd.Series) and history.index.is_unique:  # as from `groupby`
        return history.to_dict()
    raise InputError("`history` is one user's list of items. For several users, give a dict of such lists.")


def _new(log: Interactions, catalogue: Catalogue, history: Any, again: bool) -> Asked:
    lists = _by_user(history)
    rows = [catalogue.rows(names, "history") for names in lists.values()]
    users, items = np.repeat(np.arange(len(rows)), [*map(len, rows)]), np.concatenate([*rows, np.zeros(0, int)])
    named = sparse.csr_array((np.ones(len(items)), (users, items)), (len(rows), len(catalogue.ids)))
    # The filter leads nowhere from items that nobody had, so a history of only those goes by their vectors.
    placed = named @ catalogue.popularity > 0
    events = as_events(users, items, np.full(len(items), np.nan), np.arange(len(items), dtype=np.float64))
    had = replace(log, users=Ids(lists)).with_events(events.take(placed[users] & (items < len(log.items))))
    guesses = None
    if not placed.all():
        guesses = by_rows(named[:, catalogue.unused].sign()) @ catalogue.unused_vectors * ~placed[:, None]
    asked = Asked(had, had.barred(again) if again else named, guesses)
    if (strangers := ~placed & ~asked.guessed).any():
        notice(f"{_some(had.users[strangers])} had no item of the log, and will get {_popular(log)}.")
    return asked


def _best_for_many(scorer: Scorer, catalogue: Catalogue, asked: Asked, offered: np.ndarray, k: int) -> Best:
    count = len(asked.had.users)
    scores, items = np.empty((count, k), np.float32), np.empty((count, k), np.int64)
    with plain_torch():
        for part in blocks(count, 64 * scorer.block):  # the host waits once for each of these
            scores[part], items[part] = _best(scorer, catalogue, asked.part(part), offered, k)
    return Best(scores, items, plain_torch()(lambda users, some: scorer.reasons(asked.had, users, some, _REASONS)))


def _best(scorer: Scorer, catalogue: Catalogue, asked: Asked, offered: np.ndarray, k: int) -> list[np.ndarray]:
    had, guessed, lists = asked.had, asked.guessed, []
    device, added, strangers = scorer.graph.device, len(catalogue.ids) - len(had.items), (had.lengths == 0) & ~guessed
    off, unused, vectors = (
        upload(each, device) for each in (np.flatnonzero(~offered), catalogue.unused, catalogue.unused_vectors)
    )
    tastes = scorer.user_vectors(had, vectors.shape[1]) if len(unused) else None
    if tastes is not None and asked.guesses is not None:
        tastes, known = tastes + upload(asked.guesses, device), scorer.item_vectors(vectors.shape[1])
    for rows, block in scorer.scores(had):
        if tastes is not None and guessed[rows].any():
            block = torch.where(upload(guessed[rows, None], device), tastes[rows] @ known.T, block)
        block = torch.nn.functional.pad(block, (0, added)) if added else block
        if tastes is not None:
            block.index_copy_(1, unused, tastes[rows] @ vectors.T)
        if strangers[rows].any():
            block = torch.where(upload(strangers[rows, None], device), upload(catalogue.shares, device), block)
        lists.append(best_unseen(block.index_fill_(1, off, -torch.inf), asked.barred[rows], k))
    return [torch.cat(each).cpu().numpy() for each in zip(*lists, strict=True)]


def _best_for_one(scorer: Scorer, catalogue: Catalogue, asked: Asked, offered: np.ndarray, k: int) -> Best:
    user, scores, known = OneUser(scorer, asked.had), np.empty(len(offered), np.float32), asked.had.matrix.shape[1]
    wanted = offered.copy()
    wanted[asked.barred.indices] = False
    scores[:known] = user.scores((wanted & (catalogue.popularity > 0))[:known], k)
    if len(catalogue.unused):
        taste = (user.projected * scorer.user_scales.numpy())[: catalogue.unused_vectors.shape[1]]
        scores[catalogue.unused] = catalogue.unused_vectors[:, : len(taste)] @ taste
    scores[~wanted] = -np.inf
    values, items = torch.from_numpy(scores).topk(k)
    return Best(values.numpy()[None], items.numpy()[None], lambda _, some: user.reasons(some, _REASONS))


def _because(
    best: Best, catalogue: Catalogue, asked: Asked, users: np.ndarray, items: np.ndarray, again: bool
) -> pa.Array:
    """The two items of the history that add most to each score, or how often the user had the item itself."""
    had, texts = asked.had, np.full(len(users), "its popularity", object)
    personal = had.lengths[users] > 0
    texts[asked.guessed[users]], texts[personal] = "the history's attributes", "its attributes"
    scored = np.flatnonzero(personal & (catalogue.popularity[items] > 0))
    if again and len(scored):
        counts = had.counts[users[scored], items[scored]].astype(int)
        texts[scored] = ["had once" if count == 1 else f"had {count:,} times" for count in counts.tolist()]
        scored = scored[counts == 0]
    reasons = best.reasons(users[scored], items[scored])
    names = iter((catalogue.titles or catalogue.ids)[reasons[reasons >= 0]].tolist())
    texts[scored] = [" and ".join(islice(names, count)) for count in (reasons >= 0).sum(axis=1).tolist()]
    return pa.array(texts, pa.large_string())
