"""The options of the readers."""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple, TypedDict, cast

from gpu_embed.options import Options, Texts, option

ROLES = ("list", "text", "category", "number", "date")
LAYOUTS = (
    *("auto", "edges", "triples", "type-first", "type-last", "timed", "ratings", "adjacency", "sif", "matrix"),
    *("graphml", "gexf", "gml", "pajek", "xlsx", "jsonl"),
)
_CHOICE = "auto", "yes", "no"


class FurtherEdges(NamedTuple):
    """One of `edges`: a frame, a matrix or a path, with what TYPE=FILE:COLUMN:WEIGHT would say."""

    type: str
    source: Any
    column: str | None = None
    weight: str | None = None
    named: bool = True  # whether the user gave the type


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """The roles of a table's columns, and how files are written. A role is `[TYPE=]COLUMN[+COLUMN...]`."""

    id: str | None = option(None, "The column that names each row of a table, or A+B. Default: row numbers.")
    label: str | None = option(None, "The column of classes; its blanks are what `predict` fills in.")
    title: str | None = option(None, "A column to show beside the ids.")
    list: tuple[str, ...] = option((), "A column of lists such as a|b|c. COLUMN:; splits at another sign. Repeatable.")
    text: tuple[str, ...] = option((), "A column of free text, split into words. Repeatable.")
    category: tuple[str, ...] = option((), "A column of single values. A+B makes one type of two columns. Repeatable.")
    number: tuple[str, ...] = option((), "A column of numbers or durations, cut into bins. Repeatable.")
    date: tuple[str, ...] = option((), "A column of dates. COLUMN:%d/%m/%Y gives their format. Repeatable.")
    edges: tuple[Any, ...] = option((), "A further file of edges, as [TYPE=]FILE[:COLUMN[:WEIGHT]]. Repeatable.")
    missing: tuple[str, ...] = option((), "A value of a table or a label that means none. Repeatable.")
    bins: int = option(10, "Bins of equal count for each column of numbers.", low=2, high=1000)
    list_separator: str = option("|", "What lists and labels are split at.")
    no_labels: bool = option(False, "Leave out the labels that come with the data.")
    layout: str = option("auto", "How DATA is laid out, where the guess is wrong or refused.", choices=LAYOUTS)
    columns: str | None = option(None, "Names for the columns of DATA, in order, such as center,attribute,-,weight.")
    header: str = option("auto", "Whether DATA has a header row.", choices=_CHOICE)
    comments: str = option("auto", "Whether a full row that starts with #word is a comment.", choices=_CHOICE)
    separator: str | None = option(None, "What separates the columns of DATA: tab, space or a sign. Default: found.")
    decimal: str | None = option(None, "The decimal sign. Default: found.", choices=(".", ","))
    encoding: str = option("utf-8", "The encoding of text files, such as cp1252 or utf-16.")

    def __post_init__(self) -> None:
        if isinstance(self.id, list | tuple):
            object.__setattr__(self, "id", "+".join(map(str, self.id)))
        edges = _further_edges(self.edges)
        object.__setattr__(self, "edges", ())  # the general checks would turn frames into texts
        super().__post_init__()
        object.__setattr__(self, "edges", edges)

    @property
    def has_roles(self) -> bool:
        """Whether the data is a table with a row for each node, and not a list of edges."""
        return self.id is not None or any(getattr(self, role) for role in ROLES)

    def for_other_files(self) -> "ReadOptions":
        """The options that also hold for the labels, features and further edges that go with the data."""
        shared = "missing", "list_separator", "comments", "decimal", "encoding"
        return ReadOptions(**{name: getattr(self, name) for name in shared})

    def for_new_rows(self) -> dict[str, Any]:
        """The options, as JSON, that a model keeps for reading new rows. How each file is written is found anew."""
        kept = "id", "title", *ROLES, "missing", "list_separator", "columns", "decimal"
        given = {name: value for name in kept if (value := getattr(self, name))}
        given |= {"layout": self.layout} if self.layout in LAYOUTS[1 : LAYOUTS.index("matrix")] else {}
        return {name: [*value] if isinstance(value, tuple) else value for name, value in given.items()}


class ReadKeywords(TypedDict, total=False):
    """`ReadOptions` as type checkers see a function's keywords. A test keeps the two alike."""

    id: str | None
    label: str | None
    title: str | None
    list: Texts
    text: Texts
    category: Texts
    number: Texts
    date: Texts
    edges: Any
    missing: Texts
    bins: int
    list_separator: str
    no_labels: bool
    layout: str
    columns: str | None
    header: str
    comments: str
    separator: str | None
    decimal: str | None
    encoding: str


@dataclass(frozen=True, kw_only=True)
class GraphOptions(ReadOptions):
    """What a graph adds: related tables, whose roles are written NAME.COLUMN, and the types and direction of edges."""

    table: tuple[str, ...] = option((), "A table as NAME=FILE[:KEY]. Without a key its rows are edges. Repeatable.")
    join: tuple[str, ...] = option((), "NAME.COLUMN=NAME: the column holds keys of the second table. Repeatable.")
    node_types: str | None = option(None, "The node types of an edge list's two columns, such as user,item.")
    directed: str = option(
        "auto", "Whether edges within a type have a direction; auto: named ones do.", choices=_CHOICE
    )
    time: tuple[str, ...] = option((), "[NAME.]COLUMN: when a table's rows became known, or none. Repeatable.")
    horizon: str | None = option(None, "How long after a row's time its label is known, such as 30d or 12h.")
    as_of: str | None = option(None, "The date to forecast from, and the time of target rows that have none.")
    forecast: str | None = option(
        None, "Predict any:NAME, count:NAME, sum:NAME.COLUMN or mean:NAME.COLUMN of the rows within the horizon."
    )

    def __post_init__(self) -> None:
        if isinstance(given := cast(Any, self.as_of), datetime.date):
            object.__setattr__(self, "as_of", given.isoformat())
        if isinstance(given := cast(Any, self.horizon), datetime.timedelta):
            object.__setattr__(self, "horizon", f"{given.total_seconds():f}s")
        super().__post_init__()


class GraphKeywords(ReadKeywords, total=False):
    """With `read_graph`'s own `join` and `directed`, these are `GraphOptions`."""

    table: Texts
    node_types: str | None
    time: Texts
    horizon: str | None
    as_of: str | None
    forecast: str | None


def _further_edges(given: Any) -> tuple[str | FurtherEdges, ...]:
    """From one source, a list of them, or a dict by type. A source may be (table, COLUMN[, WEIGHT])."""

    def has_columns(each: Any) -> bool:
        if not isinstance(each, tuple) or isinstance(each, FurtherEdges) or len(each) not in (2, 3):
            return False
        return all(isinstance(name, str) for name in each[1:])

    def one(each: Any, name: str = "") -> str | FurtherEdges:
        if isinstance(each, FurtherEdges):
            return each
        if isinstance(each, str | PathLike):
            return f"{name}={each}" if name else str(each)
        return FurtherEdges(name, *each) if has_columns(each) else FurtherEdges(name, each)

    if isinstance(given, Mapping):
        return tuple(one(each, str(name)) for name, each in given.items())
    if has_columns(given) and not isinstance(given[0], str | PathLike):
        return (one(given),)
    single = isinstance(given, str) or len(getattr(given, "shape", ())) == 2
    return tuple(map(one, [given] if single or not isinstance(given, Iterable) else given))
