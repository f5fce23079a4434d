"""Related tables as summaries read them: each row is a node, and has the time from which it is known."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from gpu_embed.data.clock import Clock, inherited, joins_of, known_times
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph, Hop
from gpu_embed.data.ids import Ids
from gpu_embed.summaries.summary import Link

_LAST_SECOND = 1 - 1 / 86_400  # of a day


class Tables:
    """The bins of numbers and dates are left out, since later rows had a part in them."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.target = graph.unfolded() if graph.records else graph, graph.choose_target()
        self.dated, recipe = Clock.of(graph) is not None, graph.recipe or {}
        learnt = recipe.get("tables", {}).values()
        self.names = set(recipe.get("keys", graph.nodes))  # the other types of node are values of roles
        self.dates = {name for table in learnt for name in table.get("dates", ())}
        binned = {kind for table in learnt for kind in table["bins"]}
        self._relations = {each.key: each for each in self.graph.relations if each.target not in binned}
        self._checksums: dict[Link, np.ndarray] = {}

    @cached_property
    def times(self) -> dict[str, np.ndarray]:
        """The time from which each node is known.

        Beside cases with a time of day, a bare date may mean a later hour, so it counts from the day's end.
        """
        times, forecast = known_times(self.graph), (Clock.of(self.graph) or Clock()).forecast
        if not self.dated or _bare_share(times[asked := forecast.table if forecast else self.target]) >= 0.5:
            return times
        earlier, joins = {self.target, asked}, joins_of(self.graph)
        for _ in joins:  # a row that is named was there before
            earlier |= {parent for child, parent in joins if child in earlier}
        bare = (kind for kind in self.names & times.keys() - earlier if _bare_share(times[kind]) > 0.9)
        return times | {kind: times[kind] + (times[kind] == np.floor(times[kind])) * _LAST_SECOND for kind in bare}

    @cached_property
    def sources(self) -> dict[str, set[str]]:
        """For each table that has no time of its own, those from which it takes one."""
        return inherited(joins_of(self.graph), self.graph.times)

    def is_calendar(self, column: str) -> bool:
        """Whether a column of numbers holds a date, its month or its weekday, none of which adds up."""
        return column in self.dates or column.removesuffix(" month").removesuffix(" weekday") in self.dates

    def links(self, kind: str, backward: bool) -> list[Link]:
        """The joins and roles that leave a type, or those that lead to it."""
        found = (Link(*key, backward) for key in sorted(self._relations))
        return [link for link in found if link.start == kind]

    def value_links(self, kind: str) -> list[Link]:
        """The roles of a table that have values, and its sparse features."""
        own = self.graph.features.get(kind)
        features = [Link("features", kind, "", False)] if own and sparse.issparse(own.matrix) else []
        return [link for link in self.links(kind, False) if link.end not in self.names] + features

    def hop(self, link: Link) -> Hop:
        return Hop(self._relations[link.relation, link.source, link.target], link.backward)

    def matrix(self, link: Link) -> sparse.csr_array:
        return self.hop(link).matrix if link.target else self.graph.features[link.source].matrix

    def values(self, link: Link) -> Ids:
        return self.graph.nodes[link.target] if link.target else self.graph.features[link.source].names

    def checksums(self, link: Link) -> np.ndarray:
        """int64, for each value. A fit keeps these, since values change their places and may be erased."""
        if link not in self._checksums:
            self._checksums[link] = pd.util.hash_array(np.asarray(self.values(link).canonical())).view(np.int64)
        return self._checksums[link]

    def chosen(self, link: Link, checksums: tuple[int, ...]) -> sparse.csr_array:
        """(values, chosen): a 1 for each value that has one of the checksums."""
        places = pd.Index(checksums).get_indexer(self.checksums(link))
        known = np.flatnonzero(places >= 0)
        return sparse.csr_array((np.ones(len(known), "f"), (known, places[known])), (len(places), len(checksums)))

    def numbers(self, kind: str) -> Features | None:
        blocks = [self.graph.numbers.get(kind), self.graph.features.get(kind)]
        dense = [each for each in blocks if each and not sparse.issparse(each.matrix)]
        return Features.side_by_side(*dense) if dense[1:] else dense[0] if dense else None


def _bare_share(times: np.ndarray) -> float:
    """Of the rows with a time, those at midnight."""
    return np.count_nonzero((known := times[np.isfinite(times)]) == np.floor(known)) / max(1, len(known))
