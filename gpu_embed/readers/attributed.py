"""Reading an attributed network from any source."""

from dataclasses import replace
from typing import Any, Unpack

import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from gpu_embed.data.graphs import NODE, Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import is_read, reader
from gpu_embed.data.networks import AttributedNetwork, StarNetwork
from gpu_embed.errors import InputError
from gpu_embed.options import with_keywords
from gpu_embed.readers import catalogue
from gpu_embed.readers.assembly import FeatureRows
from gpu_embed.readers.datasets import load_dataset
from gpu_embed.readers.edges.lists import read_parts
from gpu_embed.readers.edges.opening import names_attribute, reading_further, refuse_table_options
from gpu_embed.readers.formats.labels import warn_of_numbering
from gpu_embed.readers.options import ReadKeywords, ReadOptions
from gpu_embed.readers.parts import EdgeRows, Parts, as_attributed
from gpu_embed.readers.star import build_star, warn_of_star_copies
from gpu_embed.readers.tables.beside import Rows, features_beside, labels_beside
from gpu_embed.readers.tables.later_rows import check_of_table
from gpu_embed.readers.tables.table import further_files
from gpu_embed.readers.text.files import source_name


@with_keywords(ReadOptions)
@reader
def read_attributed(
    source: Any, features: Any = None, *, labels: Any = None, **options: Unpack[ReadKeywords]
) -> AttributedNetwork:
    """Return an `AttributedNetwork`: undirected edges and node features, joined by id.

    `source` is an edge list, a matrix, a .mat file, a dataset's name, a NetworkX graph, a PyG `Data`, a table whose
    columns have roles and become the features, or None for no edges. `features` is a file, a DataFrame or a matrix;
    for NetworkX it may name a node attribute. `labels` replace those that come with the data. See `ReadOptions`.

    >>> edges = pd.DataFrame({"source": ["Ed", "Jo"], "target": ["Jo", "Al"]})
    >>> network = ge.read_attributed(edges, pd.DataFrame({"id": ["Ed", "Jo", "Al"], "age": [31, 45, 28]}))
    """
    reading = ReadOptions.create(**options)
    labelled = (labels is not None or reading.label is not None) and not reading.no_labels
    network, rows = build_attributed(source, features, reading, refuse_later=labelled)
    if not network.edge_count and not len(network.feature_ids):
        raise InputError(f"{network.name} gives neither edges nor features.")
    if labels is None and not reading.no_labels:
        return network
    network = replace(network, labels=None if labels is None else labels_beside(labels, reading, rows))
    warn_of_numbering(source, network.labels, network.ids)
    return network


def build_attributed(
    source: Any, features: Any, options: ReadOptions, recipe: dict[str, Any] | None = None, refuse_later: bool = False
) -> tuple[AttributedNetwork, Rows | None]:
    """The network, and its rows if it is a table. With an earlier `recipe`, new nodes may link to old ones."""
    name, new, rows = source_name(features if source is None else source), recipe is not None, None
    if catalogue.is_named(source):
        source = load_dataset(source, options)
    if isinstance(source, Graph):
        raise InputError("A Graph is not an attributed network. Use it with MetaPaths, and make codes of that run.")
    if features is not None and is_read(source):
        raise InputError(f"{name} brings its own features. Leave out `features`.")
    if isinstance(source, AttributedNetwork):
        return source, None
    files = further_files(options)
    with reading_further(options) as further:
        read = [read_parts(file.source, further, typed=False) for file in files if not file.column]
    links = [each for file in read for each in file.edges]
    columns = tuple(file for file in files if file.column)
    if options.has_roles:
        own = replace(options, edges=columns)
        source, rows = build_star(source, features, own, recipe=recipe, refuse_later=refuse_later)
        if refuse_later and rows and (listed := [file.rows for file in read if file.rows]):
            check = check_of_table(rows, options)
            for each in listed:
                check(EdgeRows(each.sheet, dict.fromkeys(each.ends)))
        warn_of_star_copies(source)
    elif columns:
        raise InputError("`edges` FILE:COLUMN adds features to a table, and needs `id`.")
    if isinstance(source, StarNetwork):
        network = as_attributed(Parts(links, features={NODE: _type_features(source)}), name, keep_order=True, new=new)
        titles = source.titles and Ids.chain(source.titles, network.ids[len(source.ids) :])
        return replace(network, labels=source.labels, recipe=source.recipe, titles=titles), rows
    refuse_table_options(source, options)
    attribute = features if names_attribute(source, features, options) else None
    parts = Parts() if source is None else read_parts(source, options, None, attribute, typed=False)
    parts.edges[:0] = links
    if features is not None and attribute is None:
        parts.features[NODE] = features_beside(features, options, None)
    return replace(as_attributed(parts, name, new=new), recipe={"options": options.for_new_rows()}), None


def _type_features(star: StarNetwork) -> FeatureRows:
    """A feature named type=value for each attribute node, and then the star's own."""
    names = [
        Ids(pc.binary_join_element_wise(kind, edges.ids.array.cast(pa.string()), "="))
        for kind, edges in star.types.items()
    ]
    blocks = [sparse.csr_array((len(star.ids), 0)), *(edges.matrix for edges in star.types.values())]
    if star.features:
        names.append(star.features.names)
        blocks.append(sparse.csr_array(star.features.matrix))
    return FeatureRows(star.ids, Ids.chain(*names), sparse.hstack(blocks, format="csr"))
