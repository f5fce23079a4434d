"""Reading pairs of nodes that are asked about, or queries, which leave one end blank."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import FromFiles, reader
from gpu_embed.errors import InputError
from gpu_embed.readers.assembly import Coded, encode
from gpu_embed.readers.names import end_places, is_relation_name, meaning, name_key, triple_places
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.sheet import Sheet, is_list
from gpu_embed.readers.sheets.sources import open_sheet, read_sheet

_NAMES = "source", "target", "relation", "source_type", "target_type", "linked"
_ROW_NAMES = "(pair|row|edge|link|query)?(id|index)"
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(frozen=True, eq=False)
class NamedPairs(FromFiles):
    """A column that the file lacks is blank throughout, unless a heading gives the type."""

    sheet: Sheet
    sources: Coded
    targets: Coded
    relations: Coded
    source_types: Coded
    target_types: Coded
    headings: list[str]  # of the sheet's columns

    def with_relation(self, name: str | None) -> "NamedPairs":
        """With this relation in the rows that name none."""
        if name is None or not self.relations.has_blank:
            return self
        ids, codes = encode(Ids.chain(Ids([name]), self.relations.ids[1:]).array)
        return replace(self, relations=Coded(ids, codes[self.relations.codes]))

    def frame(self) -> pd.DataFrame:
        """The rows as they came."""
        if self.sheet.frame is not None:
            return self.sheet.frame.copy()
        return pa.table(self.sheet.columns, self.headings).to_pandas()

    def linked(self) -> np.ndarray:
        """Whether each pair is a link: by the column `linked` or `label`, and without one, all are."""
        sheet = self.sheet
        if (place := next((each for each in map(sheet.find, ("linked", "label")) if each is not None), None)) is None:
            return np.ones(len(sheet), bool)
        words, codes = encode(pc.utf8_lower(sheet.texts(place)))
        for code, word in enumerate(words):
            if word not in _TRUTH:
                where = sheet.where(int(np.argmax(codes == code)))
                raise InputError(
                    f"{where}, {sheet.heading(place)}: expected 1 for a link or 0 for none, found {word!r}."
                )
        return np.array([_TRUTH[word] for word in words], bool)[codes]


@reader
def read_pairs(source: Any, graph: Graph, options: ReadOptions | None = None) -> NamedPairs:
    """From a file, a frame, a graph, or a list of (source, target) or (source, relation, target)."""
    if isinstance(source, NamedPairs):
        return source
    if isinstance(source, Graph):
        source = source.edges()
    elif isinstance(source, list | tuple | np.ndarray | Set | Iterator) or hasattr(source, "detach"):
        if hasattr(source, "detach") and source.shape in ((2, 2), (2, 3)):
            raise InputError("This tensor may be two pairs, or an edge index. Pass its tolist(), or its T.tolist().")
        source = source.detach().cpu().numpy() if hasattr(source, "detach") else source
        if isinstance(source, np.ndarray) and source.ndim == 2 and len(source) == 2 and source.shape[1] > 3:
            source = source.T  # PyG's edge_index
        source = pd.DataFrame(rows, dtype=object) if (rows := list(source)) else pd.DataFrame(columns=_NAMES[:2])
    sheet = open_sheet(_sheet(source, graph, options or ReadOptions()), ReadOptions())
    places = _places(sheet, graph)
    fills = ["", "", "", *("" if end is None else _named_type(sheet.names[end], graph) for end in places[:2])]
    columns = [
        Coded(Ids([fill]), np.zeros(len(sheet), np.int32)) if place is None else encode(sheet.texts(place))
        for place, fill in zip(places, fills, strict=True)
    ]
    roles = dict(zip(places, _NAMES, strict=False))
    headings = [name or roles.get(place) or sheet.heading(place) for place, name in enumerate(sheet.names)]
    return NamedPairs(sheet, *columns, headings)  # type: ignore[arg-type, call-arg]


def _sheet(source: Any, graph: Graph, options: ReadOptions) -> Sheet:
    """A text file may have no header. A first row that names a node or a relation of the graph is data."""
    headed = read_sheet(source, options, _NAMES)
    if not headed.separator or options.header == "yes" or options.columns:
        return headed
    others = [name for name in headed.names if name and not meaning(name)]
    known = *graph.nodes.values(), Ids({each.name for each in graph.relations if each.named})
    cells = encode(pa.array(others, pa.string())).ids
    numbered = len(others) > 1 and headed.names == ["", *map(str, range(len(others)))]  # pandas' own names
    sure = numbered or sum(bool(meaning(name)) for name in headed.names) > 1
    if options.header == "no" or (not sure and any((ids.rows(cells) >= 0).any() for ids in known)):
        return read_sheet(source, replace(options, header="no"))
    if sure or any(map(meaning, headed.names)) or not re.search(r"\d", "".join(others)):
        return headed
    return read_sheet(source, options)  # such as node1 and node2, or two unknown nodes


def _places(sheet: Sheet, graph: Graph) -> list[int | None]:
    """The columns of the source, the target, the relation and the two types."""
    names, relation = sheet.names, sheet.meaning("type")
    types = [sheet.meaning(each) for each in ("source_type", "target_type")]
    if triple := triple_places(names):
        return [triple[0], triple[2], triple[1], *types]
    if relation is None:
        known = Ids({each.name for each in graph.relations if each.named})
        named = (
            p for p, name in enumerate(names) if is_relation_name(name) or (not any(names) and _holds(sheet, p, known))
        )
        relation = next(named, None)
    ends = end_places(names) or (sheet.meaning("center"), sheet.meaning("attribute"))
    if ends == (None, None):
        free = [place for place in range(sheet.indexed, len(names)) if place not in (relation, *types)]
        if not free:
            raise InputError(f"{sheet.name} needs a column source or target. Its columns are {', '.join(names)}.")
        if len(free) > 2:  # the others may number the rows, or hold notes
            nodes = [place for place in free if any(_holds(sheet, place, ids) for ids in graph.nodes.values())]
            nodes = nodes[1:] if len(nodes) > 2 and re.fullmatch(_ROW_NAMES, name_key(names[nodes[0]])) else nodes
            free = nodes if len(nodes) > 1 else free
        free.sort(key=lambda place: not _named_type(names[place], graph))
        ends = free[0], next(iter(free[1:]), None)
    return [*ends, relation, *types]


def _named_type(name: str, graph: Graph) -> str:
    """The type that a heading such as userId names, where there are several."""
    fitting = (kind for kind in graph.nodes if name_key(name) in (name_key(kind) + end for end in ("", "id", "name")))
    return next(fitting, "") if len(graph.nodes) > 1 else ""


def _holds(sheet: Sheet, place: int, known: Ids) -> bool:
    """Whether one of more than two columns starts with some of these nodes or relations."""
    if len(sheet.columns) <= 2 or is_list(sheet.columns[place].type):
        return False
    return bool((known.rows(encode(sheet.texts(place)[:200]).ids) >= 0).any())
