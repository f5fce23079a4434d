"""What a file of edges says about itself, apart from its rows."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import warn
from gpu_embed.readers.assembly import GRID, ONE_TYPE, FeatureRows
from gpu_embed.readers.names import describes, end_places, is_kind, is_time_name, meaning, name_key, weight_place
from gpu_embed.readers.sheets.sheet import Sheet


@dataclass(frozen=True)
class Declared:
    what: str = "an edge list"
    layout: str = ""  # one of COLUMN_LAYOUTS, for columns without names
    sides: tuple[str, str] | None = None  # the node types at the two ends
    directed: bool | None = None
    counted: bool = False  # its first line is the number of its rows
    nodes: dict[str, Ids] = field(default_factory=dict)  # by type, where it lists them; some may have no edge
    labels: dict[str, Labels] = field(default_factory=dict)
    features: dict[str, FeatureRows] = field(default_factory=dict)


def edge_sheet(like: Sheet, **columns: list | np.ndarray | pa.Array | pa.ChunkedArray) -> Sheet:
    """A row for each edge of a file that is not laid out so."""
    arrays = [each if isinstance(each, pa.ChunkedArray) else pa.chunked_array([each]) for each in columns.values()]
    return replace(like, names=[*columns], columns=arrays, frame=None, above=())


def read_declarations(sheet: Sheet, *, guess: bool) -> tuple[Sheet, Declared]:
    """From the lines above the rows. With `guess`, the first row may be one of them."""
    said = [words for line in sheet.above if (words := re.findall(r"[^\s,;|\"]+", line))]
    comments = [re.findall(r"\w+", " ".join(words).lower()) for words in said if words[0].startswith("%")]
    declared = Declared(counted=[str(len(sheet))] in said)
    if comments and comments[0][:1] in (["bip"], ["sym"], ["asym"]):
        form = comments[0][0]
        declared = Declared("a KONECT edge list", "edges", GRID if form == "bip" else ONE_TYPE, form == "asym")
        if len(comments) > 1 and comments[1] and re.fullmatch(r"[0-9]{1,18}", comments[1][0]):
            _check_count(sheet, int(comments[1][0]))
    elif sheet.separator == "::" and len(sheet.columns) > 2 and sheet.mostly_numbers(2):
        declared = Declared("MovieLens's ratings", "ratings")
    elif count := re.search(r"Nodes: \d+\W+Edges: ([0-9]{1,18})", " ".join(sheet.above)):  # SNAP
        _check_count(sheet, int(count[1]))
    if way := re.match(r"\W*(Und|D)irected graph\b", " ".join(sheet.above)):  # SNAP
        declared = replace(declared, directed=way[1] == "D", sides=None if way[1] == "D" else ONE_TYPE)
    if guess and not any(sheet.names):
        sheet = _without_sizes(_with_comment_header(sheet))
    return sheet, declared


def _check_count(sheet: Sheet, count: int) -> None:
    if len(sheet) < count:
        warn(f"{sheet.name} says that it has {count:,} edges, and holds {len(sheet):,}. Was it cut short?")


def _with_comment_header(sheet: Sheet) -> Sheet:
    """The last comment above the rows is their header, if it names them in a way that leaves nothing to guess."""
    if not sheet.above or sheet.options.header == "no":
        return sheet
    line = sheet.above[-1].strip().lstrip('"#%/').strip()
    for cells in line.split(sheet.separator), re.split(r"[\s,;]+", line):
        names = [cell.strip().strip('"') for cell in cells if cell.strip()]
        if len(names) != len(sheet.columns):
            continue
        ends = end_places(names) or [place for place, name in enumerate(names) if is_kind(name)]
        ends = [place for place in ends if not describes(names[place], names[ends[0]])]
        rest = [name for place, name in enumerate(names) if place not in ends and not name_key(name).endswith("name")]
        explained = len(names) > 4 or weight_place(names) or all(meaning(name) or is_time_name(name) for name in rest)
        if len(ends) == 2 and explained:
            notes = {topic: note for topic, note in sheet.notes.items() if topic not in ("header", "comments")}
            return replace(sheet, names=names, notes=notes)
    return sheet


def _without_sizes(sheet: Sheet) -> Sheet:
    """A first row of the numbers of nodes and of edges is no edge."""
    if len(sheet) < 6 or len(sheet.columns) not in (2, 3) or not sheet.separator or sheet.options.header == "no":
        return sheet
    *sizes, count = (column[0].as_py().strip() for column in sheet.columns)
    if count != str(len(sheet) - 1) or not all(re.fullmatch(r"[0-9]{1,18}", size) for size in sizes):
        return sheet
    rest = sheet.take(np.arange(1, len(sheet)))
    if not (rest.mostly_numbers(0) and rest.mostly_numbers(1)):
        return sheet
    highest = [np.max(rest.numbers(place)) for place in (0, 1)]
    if len(sizes) == 1 or sizes[0] == sizes[1]:
        highest = [max(highest)] * len(sizes)
    if not all(int(size) - high in (0, 1) for size, high in zip(sizes, highest, strict=True)):
        return sheet
    note = f"{sheet.name}: took the first line as the numbers of nodes and edges. If it is an edge, pass `header='no'`."
    return replace(rest, notes=sheet.notes | {"sizes": note})
