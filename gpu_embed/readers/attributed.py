"""Reading an attributed network from any source."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import AttributedNetwork, StarNetwork
from gpu_embed.errors import InputError, notice
from gpu_embed.options import with_keywords
from gpu_embed.readers import datasets, objects
from gpu_embed.readers.assembly import Pairs, undirected, union
from gpu_embed.readers.edge_lists import read_links
from gpu_embed.readers.features import Features, read_features
from gpu_embed.readers.files import file_format, source_name
from gpu_embed.readers.labels import labels_from, warn_of_label_copies
from gpu_embed.readers.matrices import link_pairs, read_mat
from gpu_embed.readers.objects import Graph
from gpu_embed.readers.options import ReadKeywords, ReadOptions
from gpu_embed.readers.tables import further_files, read_table


@with_keywords(ReadOptions)
def read_attributed(
    source: Any, features: Any = None, *, labels: Any = None, **options: Unpack[ReadKeywords]
) -> AttributedNetwork:
    """Read undirected edges and node features, joined by id.

    `source` is an edge list, a matrix, a .mat file, a dataset's name, a NetworkX graph, a PyG `Data`, a table whose
    columns have roles and become the features, or None for no edges. `features` is a file, a DataFrame or a matrix;
    for NetworkX it may name a node attribute. `labels` replace those that come with the data. See `ReadOptions`.
    """
    reading = ReadOptions.create(**options)
    network = read_network(source, features, reading)
    if not network.edge_count and not len(network.feature_ids):
        raise InputError(f"{network.name} gives neither edges nor features.")
    if labels is None and not reading.no_labels:
        return network
    return replace(network, labels=None if labels is None else labels_from(labels, reading.for_other_files()))


def read_network(
    source: Any, features: Any, options: ReadOptions, recipe: dict[str, Any] | None = None
) -> AttributedNetwork:
    """With the `recipe` of an earlier network these are new nodes, whose edges may lead to old ones."""
    name = source_name(features if source is None else source)
    if datasets.is_named(source):
        source = datasets.load(source, options)
    if features is not None and (options.has_roles or isinstance(source, AttributedNetwork | StarNetwork)):
        raise InputError(f"{name} brings its own features. Leave out `features`.")
    if isinstance(source, AttributedNetwork):
        return source
    files = further_files(options)
    links = [read_links(file.path, options.for_other_files()) for file in files if file.column is None]
    columns = [file for file in files if file.column]
    if options.has_roles:
        source = read_table(source, options, columns, recipe)
        warn_of_label_copies(source)
    elif columns:
        raise InputError("`edges` FILE:COLUMN adds features to a table, and needs `id`.")
    if isinstance(source, StarNetwork):
        network = _join(name, links, _type_features(source), keep_order=True, new=recipe is not None)
        titles = source.titles and Ids([*source.titles, *network.ids[len(source.ids) :]])
        return replace(network, labels=source.labels, recipe=source.recipe, titles=titles)
    graph = _read_graph(source, features, options)
    links += [graph.links] if graph.links else []
    network = _join(name, links, graph.features, keep_order=False, new=recipe is not None)
    labels = graph.labels or (graph.features.labels if graph.features else None)
    return replace(network, labels=labels, recipe={"options": options.for_new_rows()})


def _read_graph(source: Any, features: Any, options: ReadOptions) -> Graph:
    other_files = options.for_other_files()
    if objects.is_networkx(source):
        named = isinstance(features, str) and not file_format(features)
        graph = objects.networkx_graph(source, features if named else None, options.label)
        features = None if named else features
    elif objects.is_pyg(source):
        graph = objects.pyg_graph(source)
    elif file_format(source) == ".mat":
        parts = read_mat(source)
        graph = Graph(
            link_pairs(parts["edges"]),
            read_features(parts["features"], other_files) if "features" in parts else None,
            labels_from(parts["labels"], other_files) if "labels" in parts else None,
        )
    else:
        options.refuse_table_options()
        graph = Graph(None if source is None else read_links(source, options))
    return graph if features is None else graph._replace(features=read_features(features, other_files))


def _type_features(star: StarNetwork) -> Features:
    """A feature named type=value for each attribute node."""
    if not star.types:
        return Features(star.ids, Ids([]), sparse.csr_array((len(star.ids), 0)))
    names = [
        pc.binary_join_element_wise(kind, edges.ids.array.cast(pa.string()), "=") for kind, edges in star.types.items()
    ]
    values = sparse.hstack([edges.matrix for edges in star.types.values()], format="csr")
    return Features(star.ids, Ids(pa.chunked_array(names)), values)


def _join(
    name: str, links: list[Pairs], features: Features | None, *, keep_order: bool, new: bool
) -> AttributedNetwork:
    """A node for each id that has an edge or features. With `keep_order`, those with features come first."""
    linked = union(*(pairs.first.ids for pairs in links)) if links else Ids([])
    ids = linked
    if features:
        bare = linked[features.ids.rows(linked) < 0]
        if len(linked) and not new:
            _check_overlap(name, linked, bare, features)
        ids = Ids(pa.chunked_array([features.ids.array, bare.array])) if keep_order else union(linked, features.ids)
    if not len(ids):
        raise InputError(f"{name} holds no nodes.")
    directed = sum((pairs.matrix(ids, ids) for pairs in links), sparse.csr_array((len(ids), len(ids))))
    if loops := np.count_nonzero(directed.diagonal()):
        notice(f"{name}: dropped {loops:,} self-loops.")
    if features is None:
        return AttributedNetwork(
            ids, undirected(directed), sparse.csr_array((len(ids), 0), dtype=np.float32), Ids([]), name=name
        )
    return AttributedNetwork(ids, undirected(directed), features.placed(ids), features.names, name=name)


def _check_overlap(name: str, linked: Ids, bare: Ids, features: Features) -> None:
    """`bare` are the linked nodes that have no features."""
    if len(bare) and features.by_position:
        raise InputError(
            f"{name} has the node {bare[len(bare) - 1]!r}, but a matrix of features names its rows 0 to "
            f"{len(features.ids) - 1}. Give the features as a table whose first column holds the ids."
        )
    if len(bare) == len(linked):
        raise InputError(f"{name}: no node has features. Edges name {linked[0]!r}, and features {features.ids[0]!r}.")
    if len(bare):
        notice(f"{name}: {len(bare):,} nodes have edges and no features, such as {bare[0]!r}.")
    if alone := len(features.ids) - len(linked) + len(bare):
        notice(f"{name}: {alone:,} nodes have features and are unknown to the edges. They are kept, without edges.")
