"""From a fitted filter to a table of recommendations, under the user's ids."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import torch
from scipy import sparse

from gpu_embed.algebra.dense import upload
from gpu_embed.algebra.meta_paths import by_rows
from gpu_embed.curriculum.filters.scorer import Scorer, best_unseen, blocks
from gpu_embed.data.ids import Ids
from gpu_embed.data.interactions import Interactions
from gpu_embed.errors import InputError, notice
from gpu_embed.vectors import lookup
from gpu_embed.vectors.base import require_count
from gpu_embed.vectors.embedding import Embedding

NEW_USER = "new"


class Catalogue:
    """The log's items and then those added since. Of an item without pairs, only its vector can tell."""

    def __init__(self, log: Interactions, current: Embedding) -> None:
        edited = current.ids != log.items
        self.ids = log.items.extended(current.ids) if edited else log.items
        rows = current.ids.rows(self.ids) if edited else np.arange(len(current))
        self.offered = (rows >= 0) & current.evidence[rows] if len(current) else rows >= 0
        self.popularity = np.pad(log.popularity, (0, len(self.ids) - len(log.items)))
        self.unused = np.flatnonzero(self.offered & (self.popularity == 0))
        self.unused_vectors = current.vectors[rows[self.unused]]
        added = (current.titles or current.ids)[rows[len(log.items) :]]
        self.titles = log.titles and Ids.chain(log.titles, added)

    def rows(self, names: Any, what: str) -> np.ndarray:
        """Of the names that are an item's id or title."""
        names = lookup.as_ids(names)
        rows = lookup.find_rows(self.ids, _respelt(names, self.ids))
        if self.titles and (titled := (rows < 0) & lookup.member_mask(names, self.titles)).any():
            rows[titled] = lookup.require_rows(self.ids, self.titles, names[titled])
        if (unknown := rows < 0).any():
            start = f"Left out {unknown.sum():,} unknown items of `{what}`, such as"
            notice(str(lookup.unknown_id(names[unknown][0], [self.titles], start)))
        return rows[~unknown]

    def only_unused(self, had: Interactions, seen: sparse.csr_array) -> np.ndarray:
        """For each user, whether nothing but the vectors of items without pairs tells of them."""
        found = (had.lengths == 0) & (np.diff(seen.indptr) > 0)
        if found.any():
            found[found] = np.diff(seen[found][:, self.unused].indptr) > 0
        return found

    def restrict(self, allow: Any, deny: Any) -> None:
        if allow is not None:
            self.offered &= np.isin(np.arange(len(self.ids)), self.rows(allow, "allow"))
        if deny is not None:
            self.offered[self.rows(deny, "deny")] = False
        if not self.offered.any():
            raise InputError("No item is left to recommend. Check `allow` and `deny`.")


def recommend(
    scorer: Scorer, current: Embedding, users: Any, history: Any, k: int, allow: Any, deny: Any, explain: bool
) -> pd.DataFrame:
    require_count(k)
    if users is not None and history is not None:
        raise InputError("Name known users, or give a new one's `history`, but not both.")
    log = scorer.graph.log
    catalogue = Catalogue(log, current)
    catalogue.restrict(allow, deny)
    had, seen = _known(log, users) if history is None else _new(log, catalogue, history)
    scores, items = _best(scorer, catalogue, had, seen, min(k, int(catalogue.offered.sum())))
    found = np.isfinite(scores)
    if (sated := ~found.any(axis=1)).any():
        notice(f"{_some(had.users[sated])} already had every item that is on offer, so nothing is left to recommend.")
    owners, items = np.nonzero(found)[0], items[found]
    columns = {"user": had.users[owners].array, "item": catalogue.ids[items].array, "score": scores[found]}
    if catalogue.titles:
        columns["title"] = catalogue.titles[items].array
    if explain:
        columns["because"] = _because(scorer, catalogue, had, seen, owners, items)
    return pa.table(columns).to_pandas()


def _some(users: Ids) -> str:
    return f"The user {users[0]!r}" if len(users) == 1 else f"{len(users):,} users, such as {users[0]!r},"


def _respelt(names: Ids, known: Ids) -> Ids:
    """pandas turns whole ids into floats, as in `iterrows`. Only such names pay for a look through the `known`."""
    return names if names.canonical() is names else known.respelt(names)


def _known(log: Interactions, users: Any) -> tuple[Interactions, sparse.csr_array]:
    """The users' histories, and the items that they are not to be given. An unknown user has none."""
    if users is None:
        return log, log.matrix
    names = Ids(pc.unique(_respelt(lookup.as_ids(users), log.users).array))
    rows = lookup.find_rows(log.users, names)
    if (rows < 0).any():
        notice(f"{_some(names[rows < 0])} had nothing in the log, and will get the most popular items.")
    had = log.of_users(rows[rows >= 0])
    starts = had.matrix.indptr[np.r_[0, np.cumsum(rows >= 0)]]
    matrix = sparse.csr_array((had.matrix.data, had.matrix.indices, starts), (len(names), len(log.items)))
    return replace(had, users=names, matrix=matrix), matrix


def _by_user(history: Any) -> Mapping[Any, Any]:
    if isinstance(history, Mapping):
        return history
    items = history if lookup.is_single(history) or isinstance(history, pd.DataFrame) else list(history)
    if not isinstance(items, list) or all(map(lookup.is_single, items)):
        return {NEW_USER: items}
    if isinstance(history, pd.Series) and history.index.is_unique:  # as from `groupby`
        return history.to_dict()
    raise InputError("`history` is one user's list of items. For several users, give a dict of such lists.")


def _new(log: Interactions, catalogue: Catalogue, history: Any) -> tuple[Interactions, sparse.csr_array]:
    lists = _by_user(history)
    # An entry is its item's last place in the list, counted from 1.
    places = sparse.lil_array((len(lists), len(catalogue.ids)), dtype=np.float64)
    for user, names in enumerate(lists.values()):
        rows = catalogue.rows(names, "history")
        places[user, rows] = np.arange(1, len(rows) + 1)
    seen = places.tocsr()
    # The filter leads nowhere from items that nobody had, so a history of only those goes by their vectors.
    order = seen[:, : len(log.items)].multiply(seen @ catalogue.popularity[:, None] > 0).tocsr()
    order.eliminate_zeros()
    had = replace(log, users=Ids(lists), matrix=order.sign().astype(np.float32), times=order.data)
    if (strangers := (had.lengths == 0) & ~catalogue.only_unused(had, seen)).any():
        notice(f"{_some(had.users[strangers])} had no item of the log, and will get the most popular items.")
    return had, seen


def _best(
    scorer: Scorer, catalogue: Catalogue, had: Interactions, seen: sparse.csr_array, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Scores and items, each (users, k). A list that runs out is padded with scores of -inf."""
    device, added = scorer.graph.device, len(catalogue.ids) - len(had.items)
    scores, items = np.empty((len(had.users), k), np.float32), np.empty((len(had.users), k), np.int64)
    barred, unused, vectors = (
        upload(each, device)
        for each in (np.flatnonzero(~catalogue.offered), catalogue.unused, catalogue.unused_vectors)
    )
    shares = upload((catalogue.popularity / len(scorer.graph.log.users)).astype(np.float32), device)
    for part in blocks(len(had.users), 64 * scorer.block):  # the host waits once for each of these
        some, lists = had.of_users(np.arange(len(had.users))[part]), []
        strangers, hidden = upload(some.lengths[:, None] == 0, device), seen[part]
        tastes = scorer.user_vectors(some, vectors.shape[1]) if len(unused) else None
        guessed = catalogue.only_unused(some, hidden)
        if tastes is not None and guessed.any():
            means = by_rows(hidden[:, catalogue.unused].sign()) @ catalogue.unused_vectors
            tastes += upload((means * guessed[:, None]).astype(np.float32), device)
            strangers, known = strangers & upload(~guessed[:, None], device), scorer.item_vectors(vectors.shape[1])
        for rows, block in scorer.scores(some):
            if tastes is not None and guessed[rows].any():
                block = torch.where(upload(guessed[rows, None], device), tastes[rows] @ known.T, block)
            block = torch.nn.functional.pad(block, (0, added)) if added else block
            if tastes is not None:
                block.index_copy_(1, unused, tastes[rows] @ vectors.T)
            if not some.lengths[rows].all():
                block = torch.where(strangers[rows], shares, block)
            lists.append(best_unseen(block.index_fill_(1, barred, -torch.inf), hidden[rows], k))
        scores[part], items[part] = (torch.cat(each).cpu().numpy() for each in zip(*lists, strict=True))
    return scores, items


def _because(
    scorer: Scorer,
    catalogue: Catalogue,
    had: Interactions,
    seen: sparse.csr_array,
    users: np.ndarray,
    items: np.ndarray,
) -> pa.Array:
    """The two items of the history that add most to each score."""
    personal, new = had.lengths[users] > 0, catalogue.popularity[items] == 0
    reasons, scored = np.full((len(users), 2), -1), personal & ~new
    reasons[scored] = scorer.reasons(had, users[scored], items[scored], 2)
    names = (catalogue.titles or catalogue.ids).array
    first, second = (names.take(pa.array(each, mask=each < 0)).cast(pa.string()) for each in reasons.T)
    kinds = np.select([scored, personal, catalogue.only_unused(had, seen)[users]], [0, 1, 2], 3)
    others = pa.array(["", "its attributes", "the history's attributes", "its popularity"]).take(kinds)
    return pc.coalesce(pc.binary_join_element_wise(first, second, " and "), first, others)
