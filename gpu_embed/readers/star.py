"""Reading a star network from any source."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from gpu_embed.data.features import Features
from gpu_embed.data.inputs import is_read, reader
from gpu_embed.data.networks import AttributedNetwork, StarNetwork
from gpu_embed.errors import InputError
from gpu_embed.options import with_keywords
from gpu_embed.readers import catalogue
from gpu_embed.readers.datasets import load_dataset
from gpu_embed.readers.edges.opening import EdgeFile, open_edges, refuse_table_options
from gpu_embed.readers.edges.stars import UNTYPED, as_star, read_star_parts
from gpu_embed.readers.formats.labels import warn_of_label_copies, warn_of_numbering
from gpu_embed.readers.formats.matrices import is_matrix
from gpu_embed.readers.formats.pyg import is_pyg
from gpu_embed.readers.options import ReadKeywords, ReadOptions
from gpu_embed.readers.sheets.sheet import ROW_NUMBER
from gpu_embed.readers.sheets.sources import refuse_columns
from gpu_embed.readers.tables.beside import Rows, features_beside, labels_beside
from gpu_embed.readers.tables.later_rows import check_of_table
from gpu_embed.readers.tables.table import further_files, open_table, read_further_file, read_table
from gpu_embed.readers.text.files import file_format, is_path, source_name


@with_keywords(ReadOptions)
@reader
def read_star(
    source: Any, *, labels: Any = None, features: Any = None, center: str | None = None, **options: Unpack[ReadKeywords]
) -> StarNetwork:
    """Return a `StarNetwork`: centre nodes and their typed edges.

    `source` is an edge list or a matrix, a dict of those by type, a table, a dataset's name, a NetworkX graph or a
    PyG `HeteroData`. A table needs roles, such as `list=["actors"]`. `center` names a graph object's centre
    type. `labels` replace those that come with the data. `features` are columns of numbers for the centres, such as
    sentence embeddings: a file, a frame, a matrix, or the name of the table's own column of vectors.

    >>> films = pd.DataFrame({"film": ["Up", "Us", "It"], "cast": ["Ed|Jo", "Jo|Al", "Al|Ed"]})
    >>> star = ge.read_star(films, id="film", list="cast")
    """
    reading = ReadOptions.create(**options)
    labelled = (labels is not None or reading.label is not None) and not reading.no_labels
    network, rows = build_star(source, features, reading, center, refuse_later=labelled)
    if is_read(source) and labels is None and not reading.no_labels:
        return network
    if not network.types and not network.features:
        advice = " Give a column a role: `list`, `text`, `category`, `number` or `date`." if reading.has_roles else ""
        raise InputError(f"{network.name} gives no edges.{advice}")
    if labels is not None or reading.no_labels:
        network = replace(network, labels=None if labels is None else labels_beside(labels, reading, rows))
    if not catalogue.is_named(source):
        warn_of_star_copies(network)
        warn_of_numbering(source, network.labels, network.ids)
    return network


def warn_of_star_copies(network: StarNetwork) -> None:
    warn_of_label_copies(network.labels, network.ids, ((name, each.matrix) for name, each in network.types.items()))


def build_star(
    source: Any,
    features: Any,
    options: ReadOptions,
    center: str | None = None,
    recipe: dict[str, Any] | None = None,
    *,
    refuse_later: bool = False,
) -> tuple[StarNetwork, Rows | None]:
    """The network with its own labels, and its rows if it is a table. With an earlier `recipe`, they are new.

    With `refuse_later`, a table's further edges may not be dated after its rows.
    """
    name, rows = source_name(source), None
    refuse_columns(source)
    if catalogue.is_named(source):
        source = load_dataset(source, options)
    if isinstance(source, StarNetwork):
        network = source
    elif isinstance(source, AttributedNetwork) or file_format(source) == ".mat":
        raise InputError(f"{name} is an attributed network, not a star network. Use it with `gpu-embed codes`.")
    elif is_read(source):
        raise InputError(f"A {name} is not a star network. Use a Graph with MetaPaths, and a log with Recommender.")
    elif options.has_roles:
        sheet, keyed = open_table(source, options, (recipe or {}).get("next_row", 0))
        rows = Rows.of(sheet, keyed, unnamed=keyed.id == ROW_NUMBER != options.id)
        used = [place for place in [rows.column(features)] if place is not None]
        check = check_of_table(rows, keyed) if refuse_later and keyed.edges else None
        network = read_table(sheet, keyed, further_files(keyed), recipe, used=used, check=check)
    else:
        network = _read_edges(source, options, center, (recipe or {}).get("usual", ()))
    if features is not None:
        found = features_beside(features, options, rows)
        if not len(found.names):
            raise InputError("`features` holds no column of numbers.")
        columns = Features(found.among(network.ids, network.name).placed(network.ids), found.names)
        network = replace(network, features=columns, recipe={**(network.recipe or {}), "features": True})
    return network, rows


def _read_edges(source: Any, options: ReadOptions, center: str | None, usual: Sequence[str]) -> StarNetwork:
    if not isinstance(source, EdgeFile):
        refuse_table_options(source, options)
    if is_path(source) and not is_matrix(source):
        source = open_edges(source, options, apart=True, usual=usual)
    sources = source if isinstance(source, Mapping) and not is_pyg(source) else {UNTYPED: source}
    parts = [read_star_parts(each, options, str(kind), center) for kind, each in sources.items()]
    parts += [read_further_file(file, options) for file in further_files(options)]
    recipe = {"options": options.for_new_rows(), **(source.recipe if isinstance(source, EdgeFile) else {})}
    return replace(as_star(parts, source_name(source)), recipe=recipe)
