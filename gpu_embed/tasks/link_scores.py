"""The figures of merit for links."""

from typing import Protocol

import numpy as np

from gpu_embed.errors import InputError
from gpu_embed.tasks.links import Edges, Links

DEPTH = 200  # of the lists; a link that is further down counts as missed
_PAIRS = 20_000  # non-edges drawn, and the most hidden edges scored
_MOST_SCORES, _FEWEST_QUERIES = 2**26, 500  # queries × nodes of a sample


class Method(Protocol):
    def pairs(self, links: Links) -> np.ndarray:
        """(pairs,), higher for a likelier link."""

    def best(self, sources: np.ndarray, hops: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Each query's new answers and their scores, best first. -inf marks none."""


class LinkTest:
    """True links that the `edges` lack, and `others` that are no links: by default, random pairs of the same types.

    No list is blamed for the links that are `also_true`. With `sample`, a large graph is scored on some of the links.
    """

    def __init__(
        self,
        edges: Edges,
        links: Links,
        others: Links | None,
        random: np.random.Generator,
        *,
        also_true: Links | None = None,
        sample: bool = False,
    ) -> None:
        numbering, self.edges = edges.numbering, edges
        self.others = _non_edges(edges, links, random) if others is None else others
        self.links = links.take(random.permutation(links.size)[: _PAIRS if sample else None])
        self._excused = numbering.keys(numbering.both_ways(also_true or links.take(slice(0))))
        wanted = numbering.both_ways(links)
        strange = numbering.is_stranger(wanted.sources)  # no query can be put for these, so each counts as missed
        self._wanted, self._lost = (wanted := wanted.take(~strange)), int(strange.sum())
        queries = np.unique(wanted.sources * len(numbering.hops) + wanted.hops)
        most = max(_FEWEST_QUERIES, _MOST_SCORES // numbering.nodes) if sample else None
        self._queries = np.sort(random.permutation(queries)[:most])

    def scores(self, method: Method, k: int) -> dict[str, float]:
        """Each link is asked for from both ends. Its rank is filtered: other true answers above it do not count."""
        from sklearn.metrics import roc_auc_score

        numbering, count = self.edges.numbering, len(self.edges.numbering.hops)
        values = np.nan_to_num(method.pairs(Links.chain(self.links, self.others)), posinf=1e30, neginf=-1e30)
        auc = 100 * roc_auc_score(np.arange(len(values)) < self.links.size, values)
        sources, hops = np.divmod(self._queries, count)
        nodes, values = method.best(sources, hops, max(k, DEPTH))
        keys = numbering.keys(Links(sources[:, None], hops[:, None], nodes))
        hit = np.isin(keys, numbering.keys(self._wanted)) & np.isfinite(values)
        wrong = ~hit & ~np.isin(keys, self._excused)
        ranks, early = 1 + wrong.cumsum(axis=1)[hit], (hit | wrong).cumsum(axis=1) <= k
        asked = np.sort(self._wanted.sources * count + self._wanted.hops)
        wanted = asked.searchsorted(self._queries, "right") - asked.searchsorted(self._queries)
        sums = {"mrr": np.sum(1 / ranks), "hits@1": np.sum(ranks <= 1), "hits@10": np.sum(ranks <= 10)}
        recall = {f"recall@{k}": float(np.sum((hit & early).sum(axis=1) / wanted) / (len(wanted) + self._lost))}
        return (
            {"auc": float(auc)}
            | {name: float(total / (wanted.sum() + self._lost)) for name, total in sums.items()}
            | recall
        )


def _non_edges(edges: Edges, links: Links, random: np.random.Generator) -> Links:
    """Along the hops of the `links`, and uniformly among the nodes that have an edge."""
    numbering, everything = edges.numbering, Links.chain(edges.links, links)
    linked, hops = np.union1d(everything.sources, everything.targets), random.choice(links.hops, _PAIRS)
    bounds = (linked.searchsorted(numbering.bounds[each].T) for each in (numbering.reverse[hops], hops))
    sources, targets = (linked[random.integers(low, np.maximum(high, low + 1))] for low, high in bounds)
    drawn = Links(sources, hops, targets)
    absent = ~edges.has(drawn) & ~np.isin(numbering.keys(drawn), numbering.keys(numbering.both_ways(links)))
    if not (absent := absent & (sources != targets)).any():
        raise InputError("Every pair of linked nodes is an edge, so there is nothing to rank the hidden ones against.")
    return drawn.take(absent)
