"""The user's pairs and queries in a graph's `Numbering`."""

from typing import NamedTuple

import numpy as np

from gpu_embed.data.graphs import require_type
from gpu_embed.errors import InputError, notice, suggestion
from gpu_embed.readers.assembly import Coded
from gpu_embed.readers.pairs import NamedPairs
from gpu_embed.tasks.links import Links, Numbering
from gpu_embed.vectors.lookup import unknown_id

BLANK = -1


class Asked(NamedTuple):
    """A row that names no relation comes once for each that fits it. An unknown node is a stranger."""

    rows: np.ndarray  # (links,), in order
    links: Links


def as_pairs(named: NamedPairs, numbering: Numbering) -> Asked:
    for end, coded in ("source", named.sources), ("target", named.targets):
        if coded.has_blank:
            raise InputError(
                f"{named.sheet.where(int(coded.codes.argmin()))}: a pair needs a {end}, and this has none."
            )
    return _resolved(named, numbering)


def as_queries(named: NamedPairs, numbering: Numbering) -> Asked:
    """Each starts at its given end, so a blank source turns the hop round."""
    if (wrong := _blanks(named.sources) == _blanks(named.targets)).any():
        row = int(wrong.argmax())
        has = (
            "both are blank" if _blanks(named.sources)[row] else "neither is. To score a pair, use predict with `pairs`"
        )
        raise InputError(f"{named.sheet.where(row)}: a query leaves its source or its target blank, and here {has}.")
    rows, links = _resolved(named, numbering)
    return Asked(rows, Links(*np.where(links.sources == BLANK, numbering.reversed(links), links)))


def as_edges(named: NamedPairs, numbering: Numbering) -> Links:
    """One link for each row."""
    rows, links = as_pairs(named, numbering)
    if len(rows) > len(named.sheet):
        where = named.sheet.where(int(rows[np.diff(rows).argmin()]))
        raise InputError(f"{where}: several of the graph's relations fit this pair. Name one in the column relation.")
    return links


def tell_of_strangers(named: NamedPairs, asked: Asked, numbering: Numbering) -> None:
    first, second = (numbering.is_stranger(ends) for ends in (asked.links.sources, asked.links.targets))
    if len(rows := np.unique(asked.rows[first | second])):
        place = int((first | second).argmax())
        coded = named.sources if first[place] and not _blanks(named.sources)[rows[0]] else named.targets
        start = f"{len(rows):,} of {len(named.sheet):,} rows name an unknown node, such as"
        found = unknown_id(coded.ids[int(coded.codes[rows[0]])], numbering.graph.nodes.values(), start)
        notice(f"{found} It is taken for a new node, whose first link is missing.")


def _blanks(coded: Coded) -> np.ndarray:
    return (coded.codes == 0) & coded.has_blank


def _resolved(named: NamedPairs, numbering: Numbering) -> Asked:
    """Of the hops that a row's relation and types allow, the best knows its nodes, and then runs forwards."""
    hops, kinds, ends = numbering.hops, list(numbering.spans), (named.sources, named.targets)
    # (2, types, rows): each end as a node of each type.
    nodes = np.array([[_numbers(end, numbering, kind, side) for kind in kinds] for side, end in enumerate(ends)])
    given = np.array([_type_places(each, kinds) for each in (named.source_types, named.target_types)])
    sides = np.array([[kinds.index(hop.source), kinds.index(hop.target)] for hop in hops]).T
    names = list(dict.fromkeys(hop.relation.name for hop in hops))
    mirrors = (numbering.graph.recipe or {}).get("mirrors", {})
    parts = [np.empty((4, 0), np.int64)]
    order = named.relations.codes.argsort(kind="stable")
    groups = np.split(order, named.relations.codes[order].searchsorted(np.arange(1, len(named.relations.ids))))
    for name, rows in zip(named.relations.ids, groups, strict=False):
        turned = name not in names and name in mirrors  # the graph keeps it as another, read backwards
        name = mirrors[name] if turned else name
        if name and name not in names:
            listed = ", ".join(names[:30]) + ", ..." * (len(names) > 30)
            raise InputError(
                f"The graph has no relation {name!r}.{suggestion(name, names)} Its relations are: {listed}."
            )
        along = np.array([hop.backward == turned or hop.reverse() == hop for hop in hops])
        ways = np.flatnonzero([name in ("", hop.relation.name) for hop in hops] & (along | (sides[0] != sides[1])))
        types = sides[:, ways, None]  # (2, ways, 1)
        found = nodes[np.arange(2)[:, None, None], types, rows]
        fitting = ((given[:, None, rows] == types) | (given[:, None, rows] == BLANK)).all(0)
        if not (possible := fitting.any(0)).all():
            raise InputError(
                f"{named.sheet.where(int(rows[possible.argmin()]))}: no relation joins these types of node."
            )
        forwards = along[ways, None]
        best = ((1 + 2 * (~numbering.is_stranger(found)).sum(0) + forwards) * fitting).argmax(0)
        alike = ((types == sides[:, None, ways[best]]) | (found == BLANK)).all(0) & fitting
        way, row = alike.nonzero()
        parts.append(np.array([rows[row], found[0, way, row], ways[way], found[1, way, row]]))
    rows, *links = (joined := np.hstack(parts))[:, joined[0].argsort(kind="stable")]
    return Asked(rows, Links(*links))


def _numbers(end: Coded, numbering: Numbering, kind: str, side: int) -> np.ndarray:
    rows = end.rows_in(numbering.graph.nodes[kind]).astype(np.int64)
    known = np.where(rows < 0, numbering.strangers[side], rows + numbering.spans[kind].start)
    return np.where(_blanks(end), BLANK, known)


def _type_places(types: Coded, kinds: list[str]) -> np.ndarray:
    places = [kinds.index(require_type(name, kinds, "A pair")) if name else BLANK for name in types.ids]
    return np.array(places, np.int64)[types.codes]
