"""A link predictor's answers as tables, with the user's ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from gpu_embed.curriculum.links.rules import Rules
from gpu_embed.curriculum.links.scorer import Scorer
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.relations import Hop
from gpu_embed.models.link_state import LinkState
from gpu_embed.readers.pairs import NamedPairs
from gpu_embed.tasks.links import Links, Numbering
from gpu_embed.tasks.pairs import as_pairs, as_queries, tell_of_strangers

NO_PATH = "no short path"


def scored(scorer: Scorer, named: NamedPairs, explain: bool) -> pd.DataFrame:
    """A pair without a relation gets the score of its likeliest."""
    rows, links = asked = as_pairs(named, scorer.scene.numbering)
    tell_of_strangers(named, asked, scorer.scene.numbering)
    logits = scorer.pairs(links) if links.size else np.zeros(0)
    best, frame = _firsts(rows, logits, 1), named.frame()
    frame["score"] = expit(logits[best], dtype=np.float64)
    if explain:
        frame["because"] = _because(scorer, links.take(best)).to_pylist()
    return frame


def listed(scorer: Scorer, named: NamedPairs, k: int, explain: bool) -> pd.DataFrame:
    numbering = scorer.scene.numbering
    rows, queries = asked = as_queries(named, numbering)
    tell_of_strangers(named, asked, numbering)
    nodes, logits = scorer.best(queries.sources, queries.hops, k) if queries.size else np.zeros((2, 0, 1), int)
    owners, places = np.isfinite(logits).nonzero()
    best = _firsts(rows[owners], logits[owners, places], k)
    owners, places = owners[best], places[best]
    links = queries.take(owners)._replace(targets=nodes[owners, places])
    columns = {"query": rows[owners], "node": _ids(numbering)[links.targets].array}
    if len(numbering.spans) > 1:
        columns["type"] = Ids(hop.target for hop in numbering.hops)[links.hops].array
    if len(numbering.graph.relations) > 1:
        own = Ids(hop.relation.name for hop in numbering.hops)[links.hops].array
        given = named.relations.ids[named.relations.codes[rows[owners]]].array
        columns["relation"] = pc.if_else(pc.equal(given, ""), own, given)
    columns["score"] = expit(logits[owners, places], dtype=np.float64)
    return pa.table(columns | ({"because": _because(scorer, links)} if explain else {})).to_pandas()


def queries_for(graph: Graph, nodes: Ids | None, relation: str | None) -> tuple[Ids, pa.Table]:
    """The nodes, which by default are all that the relation can start at, and a query for each."""
    if nodes is not None:
        return nodes, pa.table({"source": nodes.array})
    starts = [each.source for each in graph.relations if each.name == relation]
    mirrored = (graph.recipe or {}).get("mirrors", {}).get(relation)
    starts += [each.target for each in graph.relations if each.name == mirrored]
    nodes = graph.nodes[kind := starts[0] if starts else graph.choose_target()]
    return nodes, pa.table({"source": nodes.array, "source_type": pa.repeat(kind, len(nodes))})


def best_rules(state: LinkState, numbering: Numbering, count: int) -> list[dict[str, Any]]:
    """Those that found the most hidden edges the most surely, as JSON."""
    rules, hops = [(hop, path) for hop, paths in enumerate(state.rules) for path in paths], numbering.hops
    hits, sure = state.learnt["counts"][0].numpy(), Rules(state.rules, state.learnt["counts"]).confidences.numpy()

    def words(path: Sequence[int]) -> str:
        return " ".join([hops[path[0]].source, *(f"{arrow(hops[each])} {hops[each].target}" for each in path)])

    forwards = [place for place in np.argsort(-hits * sure, kind="stable") if not hops[rules[place][0]].backward]
    return [
        {
            "link": words(rules[at][:1]),
            "path": words(rules[at][1]),
            "hits": int(hits[at]),
            "confidence": float(sure[at]),
        }
        for at in forwards[:count]
    ]


def arrow(hop: Hop) -> str:
    """-[cites]->, <-[cites]- or, for a relation with neither a name nor a direction, --."""
    relation = hop.relation
    line, directed = (
        f"-[{relation.name}]-" if relation.named else "--",
        relation.named or relation.source == relation.target,
    )
    return line if relation.symmetric or not directed else f"<{line}" if hop.backward else f"{line}>"


def _firsts(rows: np.ndarray, logits: np.ndarray, k: int) -> np.ndarray:
    """The places of each row's k highest, in order. `rows` is sorted."""
    return np.lexsort([-logits, rows])[np.arange(len(rows)) - rows.searchsorted(rows) < k]


def _ids(numbering: Numbering) -> Ids:
    return Ids.chain(*numbering.graph.nodes.values(), Ids([""] * len(numbering.strangers)))


def _because(scorer: Scorer, links: Links) -> pa.Array:
    """One walk along the surest rule that joins each pair, as in "ann -[knows]-> bob -[works at]-> acme"."""
    ids, paths = _ids(scorer.scene.numbering), [path for own in scorer.rules.lists for path in own]
    if not paths or not links.size:
        return Ids([NO_PATH])[np.zeros(links.size, int)].array
    rules, *between = scorer.reasons(links).T
    hops = np.array([path + (-1,) * (len(between) - len(path)) for path in (*paths, ())])[rules].T
    arrows, words = Ids(map(arrow, scorer.scene.numbering.hops)), [ids[links.sources].array]
    for hop, nodes in zip(hops, between, strict=True):
        step = arrows[hop.clip(0)], ids[np.where(nodes < 0, links.targets, nodes)]
        words += [pc.if_else(hop < 0, None, each.array) for each in step]
    texts = pc.binary_join_element_wise(*words, pa.scalar(" ", pa.large_string()), null_handling="skip")
    return pc.if_else(rules < 0, NO_PATH, texts)
