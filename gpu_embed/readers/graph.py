"""Reading a graph of any node types and relations from any source."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Unpack

from gpu_embed.data.clock import Clock
from gpu_embed.data.graphs import CENTER, NODE, Graph, require_type
from gpu_embed.data.inputs import is_read, reader
from gpu_embed.data.networks import AttributedNetwork, StarNetwork
from gpu_embed.errors import InputError, quietly
from gpu_embed.options import with_keywords
from gpu_embed.readers import catalogue
from gpu_embed.readers.assembly import Edges
from gpu_embed.readers.datasets import load_dataset
from gpu_embed.readers.edges.lists import read_parts
from gpu_embed.readers.edges.opening import EdgeFile, names_attribute, open_edges, reading_further, refuse_table_options
from gpu_embed.readers.formats.labels import warn_of_label_copies, warn_of_numbering
from gpu_embed.readers.formats.matrices import is_matrix
from gpu_embed.readers.formats.pyg import is_pyg
from gpu_embed.readers.options import GraphKeywords, GraphOptions, ReadOptions
from gpu_embed.readers.parts import Parts, as_graph
from gpu_embed.readers.sheets.databases import holds_several, is_database
from gpu_embed.readers.sheets.sources import refuse_columns
from gpu_embed.readers.star import build_star
from gpu_embed.readers.tables.beside import Rows, features_beside, labels_beside
from gpu_embed.readers.tables.related import read_related
from gpu_embed.readers.tables.schema import Table, database_tables, given_tables
from gpu_embed.readers.tables.table import further_files
from gpu_embed.readers.tables.times import KEPT, NONE, check_inherited
from gpu_embed.readers.text.files import file_format, source_name

ROWS = "rows"  # the name of a dated table that comes alone


@with_keywords(GraphOptions)
@reader
def read_graph(
    source: Any = None,
    features: Any = None,
    *,
    labels: Any = None,
    validation: Any = None,
    target: str | None = None,
    join: Mapping[str, str] | Collection[str] = (),
    directed: bool | str = "auto",
    **options: Unpack[GraphKeywords],
) -> Graph:
    """Return a `Graph`: nodes of any types, the relations among them, and their features.

    `source` is an edge list, with the columns `source_type` and `target_type` if it has several types; a matrix;
    a dict of those by (source type, relation, target type); a NetworkX graph; a PyG `Data` or `HeteroData`; a network
    or a dataset's name; or a table with roles. Related tables are a dict by name, of `(table, key)` or of a table
    that has no key, with `join={"track.AlbumId": "album"}` and roles such as `text=["track.Name"]`.

    Dated tables name their columns of times, as `time=["cases.date", "orders.date"]`. Each target row is then described
    only by what was known at its time. `forecast="any:orders"` with `horizon="30d"` makes the labels too.

    `features` is a dict by node type, or one source for the `target`, the type that gets vectors. They, `labels`
    and `validation` replace those that come with the data. `directed` says whether edges within one type run one way.

    >>> graph = ge.read_graph(pd.DataFrame({"source": ["Ed", "Jo"], "target": ["Jo", "Al"]}))
    """
    joins = [f"{column}={table}" for column, table in join.items()] if isinstance(join, Mapping) else join
    ways = {True: "yes", False: "no"}[directed] if isinstance(directed, bool) else directed
    reading = GraphOptions.create(join=joins, directed=ways, **options)
    if isinstance(source, Graph) and features is None and not reading.edges and ways == "auto":
        graph, tables = source, dict[str, Rows]()
    else:
        graph, tables = build_graph(source, features, reading, target, labels=labels)
        if isinstance(source, Graph) and source.target is None:  # its labels belong to no type yet
            graph = graph.labelled(source.labels, source.validation)
    if reading.no_labels:
        graph = replace(graph, labels=None, validation=None)
    table = tables.get(target or graph.target or "")
    known = None if labels is None else labels_beside(labels, reading, table)
    held = None if validation is None else labels_beside(validation, reading, table, "validation")
    if target or graph.target or len(graph.nodes) == 1 or (known and len(graph.types_of(known)) == 1):
        graph = graph.with_target(target, known, held)
    else:  # the model may still be told the target
        graph = graph.labelled(known, held)
    if graph.target:
        warn_of_numbering(source, graph.labels, graph.ids)
    if graph.target and not catalogue.is_named(source) and graph is not source:
        hops = graph.hops(graph.target)
        warn_of_label_copies(graph.labels, graph.ids, ((hop.name, hop.matrix) for hop in hops))
    return graph


def build_graph(
    source: Any, features: Any, options: GraphOptions, target: str | None, like: Graph | None = None, labels: Any = None
) -> tuple[Graph, dict[str, Rows]]:
    """The graph with its own labels, and the rows of the types that are tables. With `like`, it is to join that.

    The user's `labels` serve only to tell whose `features` are given without a type.
    """
    name = source_name(features if source is None else source)
    refuse_columns(source)
    given = dict(features) if isinstance(features, Mapping) else {} if features is None else {None: features}
    attribute = given.pop(None) if names_attribute(source, given.get(None), options) else None
    if holds_several(source) or (is_database(source) and like and "keys" in (like.recipe or {})):
        source, options = database_tables(source, options, target, like)
    check = None
    if tables := _tables(source, options, like):
        reading = replace(options, id=None) if options.time else options
        parts, rows, check = read_related(tables, reading, target, like, labelled=labels is not None)
        name = ", ".join(parts.recipe["keys"])
    elif unusable := [name for name in KEPT if getattr(options, name) not in (None, (), (NONE,))]:
        raise InputError(f"`{unusable[0]}` is for tables: one with roles, or several, each given as a `table`.")
    elif source is None and not given:
        raise InputError("Give the edges of a graph, or related tables with `table`.")
    else:
        parts, rows = _read(source, options, attribute, {target, *given}, like)
    if is_read(source) or not parts.recipe.get("star"):  # else they are read as a star's
        for file in further_files(options):
            if file.column:
                raise InputError("`edges` FILE:COLUMN adds to one table, and needs `id`.")
            with reading_further(options) as further:
                read = read_parts(file.source, further, given_sides(options, like))
            if check and read.rows:
                check(read.rows)
            parts.edges += [each.with_name(file.type) if file.named else each for each in read.edges]
    types = list(like.nodes) if like else parts.types or [str(kind) for kind in given if kind] or [NODE]
    if target is not None:
        require_type(target, types, "`target`")
    owner = target or parts.target
    if None in given and not owner and len(types) > 1:
        owner = _labelled_type(parts, labels, options)
    for kind, each in given.items():
        kind = _features_type(kind, types, owner, given)
        parts.features[kind] = features_beside(each, options, rows.get(kind))
    graph = as_graph(parts, name, "yes" if like else options.directed, new=bool(like))
    if not graph.nodes or not (like or graph.relations or graph.features or graph.numbers or graph.records):
        raise InputError(f"{name} gives neither edges nor features.")
    if Clock.of(graph) and not like:
        check_inherited(graph)
    own = {kind: each.labels for kind, each in parts.features.items() if each.labels} | parts.labels
    if len(own) > 1 and not (target or graph.target):
        raise InputError(f"{name} has labels for {' and '.join(own)}. Choose one of these types with `target`.")
    if kind := target or graph.target or next(iter(own), ""):
        titles = graph.titles if kind == graph.target else None
        graph = replace(graph, target=kind, labels=own.get(kind), validation=parts.validation.get(kind), titles=titles)
    return graph, rows


def _labelled_type(parts: Parts, labels: Any, options: GraphOptions) -> str | None:
    """The one type that holds the labelled ids, if there is one."""
    if labels is None:
        return next(iter(parts.labels)) if len(parts.labels) == 1 else None
    with quietly():  # they are read again, once the nodes with features are known
        types = Graph({kind: parts.ids_of(kind) for kind in parts.types}, ()).types_of(
            labels_beside(labels, options, None)
        )
    return types[0] if len(types) == 1 else None


def _features_type(kind: Any, types: list[str], target: str | None, given: Collection[Any]) -> str:
    if kind is not None:
        return require_type(str(kind), types, "`features`")
    if not target and len(types) > 1:
        raise InputError(
            f"Say which node type has the `features`, as TYPE=FILE or with a dict in Python: {', '.join(types)}."
        )
    if (target or types[0]) in given:
        raise InputError(f"`features` are given twice for {target or types[0]}. Put them in one file.")
    return target or types[0]


def _tables(source: Any, options: GraphOptions, like: Graph | None) -> dict[str, Table]:
    """The related tables, if that is what the data is."""
    if like and "keys" in (like.recipe or {}):
        one = source is not None and not isinstance(source, Mapping)
        return given_tables({like.target: source} if one else source, options)
    if isinstance(source, Mapping) and not is_pyg(source):
        keyed = any(isinstance(each, tuple) for each in source.values())
        related = keyed or options.table or options.join or options.has_roles or options.label or options.time
        return given_tables(source, options) if related else {}
    if source is not None and (options.table or options.join):
        raise InputError(f"With `table` and `join`, give {source_name(source)} as a `table` too, or as `edges`.")
    if source is not None and options.has_roles and options.time not in ((), (NONE,)):  # one dated table
        return {ROWS: Table(source, options.id)}
    return given_tables(None, options)


def _read(
    source: Any, options: GraphOptions, attribute: str | None, hints: set[Any], like: Graph | None
) -> tuple[Parts, dict[str, Rows]]:
    """`hints` are names that the user has given to node types."""
    center, rows, recipe = CENTER, None, like.recipe if like else None
    if catalogue.is_named(source):
        center, source = catalogue.DATASETS[str(source)].nodes, load_dataset(source, options)
    if not is_read(source):
        if not options.has_roles and isinstance(source := _edges(source, options, attribute, hints, like), Parts):
            return source, {}
        guarded = not like and NONE not in options.time
        source, rows = build_star(source, None, options, recipe=recipe, refuse_later=guarded)
    if isinstance(source, StarNetwork):
        source = Graph.from_star(source, center, like=like)
    elif isinstance(source, AttributedNetwork):
        source = Graph.from_attributed(source)
    elif not isinstance(source, Graph):
        raise InputError(f"{type(source).__name__} is no graph. Give the file or the frame that it was read from.")
    return Parts.of(source), {str(source.target): rows} if rows else {}


def _edges(
    source: Any, options: GraphOptions, attribute: str | None, hints: set[Any], like: Graph | None
) -> Parts | EdgeFile:
    """A source that is no table. The edges of a star stay an opened file, to be read as a star's."""
    refuse_table_options(source, options)
    sides, old = given_sides(options, like), (like and like.recipe) or {}
    if source is None or (isinstance(source, Mapping) and not is_pyg(source)):
        return Parts([each for item in (source or {}).items() for each in _keyed_edges(*item, options, sides)])
    if not (is_matrix(source) or is_pyg(source) or file_format(source) == ".mat"):
        usual = old.get("usual", ())
        source = open_edges(source, options, sides, hints, apart="star" in old, usual=usual, features=attribute)
        if not options.node_types and (source.is_star or ("star" in old and not source.is_typed)):
            return source
    parts = read_parts(source, options, sides)
    if like and isinstance(source, EdgeFile):
        parts.recipe["weighted"] = source.columns.weight is not None
    return replace(parts, recipe={"options": options.for_new_rows(), **parts.recipe})


def given_sides(options: GraphOptions, like: Graph | None = None) -> tuple[str, str] | None:
    """The node types at the two ends of edges that do not name them, if they are known before the edges are read."""
    if options.node_types:
        names = [name.strip() for name in options.node_types.split(",")]
        if len(names) > 2 or not all(names):
            raise InputError(f"`node_types` takes one name or two, such as user,item, not {options.node_types!r}.")
        return names[0], names[-1]
    if like and len(like.nodes) == 1:
        return (*like.nodes, *like.nodes)  # type: ignore[return-value]
    return (like.recipe or {}).get("sides") if like else None


def _keyed_edges(key: Any, source: Any, options: ReadOptions, sides: tuple[str, str] | None) -> list[Edges]:
    """A key is a relation's name, (source type, target type), or (source type, relation, target type)."""
    if not isinstance(key, tuple):
        return [each.with_name(str(key)) for each in read_parts(source, options, sides).edges]
    if len(key) not in (2, 3):
        raise InputError(f"Expected (source type, relation, target type) as a key of the edges, found {key!r}.")
    edges = read_parts(source, options, (str(key[0]), str(key[-1]))).edges
    return [each.with_name(str(key[1])) for each in edges] if len(key) == 3 else edges
