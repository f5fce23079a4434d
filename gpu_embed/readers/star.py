"""Reading a star network from any source."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from gpu_embed.data.networks import AttributedNetwork, StarNetwork
from gpu_embed.errors import InputError
from gpu_embed.options import with_keywords
from gpu_embed.readers import datasets, objects
from gpu_embed.readers.assembly import Pairs, edge_type, union
from gpu_embed.readers.edge_lists import check_type_count, read_typed_edges
from gpu_embed.readers.files import file_format, source_name
from gpu_embed.readers.labels import labels_from, warn_of_label_copies
from gpu_embed.readers.options import ReadKeywords, ReadOptions
from gpu_embed.readers.tables import further_files, read_further_file, read_table

UNTYPED = "attribute"  # the one type of an edge list that names none


@with_keywords(ReadOptions)
def read_star(
    source: Any, *, labels: Any = None, center: str | None = None, **options: Unpack[ReadKeywords]
) -> StarNetwork:
    """Read centre nodes and their typed edges.

    `source` is an edge list or a matrix, a dict of those by type, a table, a dataset's name, a NetworkX graph or a
    PyG `HeteroData`. A table needs `id=` and roles such as `list=["actors"]`; see `ReadOptions` for these and the other
    options. `center` names a graph object's centre type. `labels` replace those that come with the data.
    """
    reading = ReadOptions.create(**options)
    network = _read(source, reading, center)
    if isinstance(source, StarNetwork) and labels is None and not reading.no_labels:
        return network
    if not network.types:
        advice = " Give a column a role: `list`, `text`, `category` or `number`." if reading.has_roles else ""
        raise InputError(f"{network.name} gives no edges.{advice}")
    if labels is not None or reading.no_labels:
        network = replace(network, labels=None if labels is None else labels_from(labels, reading.for_other_files()))
    if not datasets.is_named(source):
        warn_of_label_copies(network)
    return network


def _read(source: Any, options: ReadOptions, center: str | None) -> StarNetwork:
    name = source_name(source)
    if datasets.is_named(source):
        source = datasets.load(source, options)
    if isinstance(source, StarNetwork):
        return source
    if isinstance(source, AttributedNetwork) or file_format(source) == ".mat":
        raise InputError(f"{name} is an attributed network, not a star network. Use it with `gpu-embed codes`.")
    if options.has_roles:
        return read_table(source, options, further_files(options))
    if objects.is_networkx(source):
        typed, labels = objects.networkx_star(source, center, options.label)
        groups = [typed]
    elif objects.is_pyg(source):
        typed, labels = objects.pyg_star(source, center)
        groups = [typed]
    else:
        options.refuse_table_options()
        sources = source if isinstance(source, Mapping) else {UNTYPED: source}
        groups, labels = [read_typed_edges(each, options, str(kind)) for kind, each in sources.items()], None
    groups += [read_further_file(file, options) for file in further_files(options)]
    return replace(_assemble(groups, name), labels=labels, recipe={"options": options.for_new_rows()})


def _assemble(groups: list[dict[str, Pairs]], name: str) -> StarNetwork:
    """One network from the typed edges of several sources."""
    parts: dict[str, list[Pairs]] = defaultdict(list)
    for group in groups:
        for kind, pairs in group.items():
            parts[kind].append(pairs)
    if not parts:
        raise InputError(f"{name} gives no edges.")
    check_type_count(len(parts), f"{name} has")
    ids = union(*(pairs.first.ids for each in parts.values() for pairs in each))
    types = {kind: edge_type(ids, each) for kind, each in sorted(parts.items())}
    return StarNetwork(ids, {kind: edges for kind, edges in types.items() if edges.matrix.nnz}, name=name)
