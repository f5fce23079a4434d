"""Reading new rows in the way that a model's training data was read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow.compute as pc

from gpu_embed.data.edits import NewData
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import NODE, Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import is_read, reader
from gpu_embed.data.networks import AttributedNetwork, StarNetwork
from gpu_embed.data.relations import plain_name
from gpu_embed.errors import InputError, warn
from gpu_embed.readers.attributed import build_attributed
from gpu_embed.readers.graph import build_graph
from gpu_embed.readers.options import GraphOptions, ReadOptions
from gpu_embed.readers.sheets.sheet import ROW_NUMBER
from gpu_embed.readers.star import build_star, read_star


@reader
def read_new(source: Any, known: Graph, kind: str, *, features: Any = None, **options: Any) -> NewData:
    """New nodes and edges for the `known` graph of a run on that `kind` of network, read as its own were."""
    if known.target and ROW_NUMBER in _keys(recipe := known.recipe or {}, known.target):
        known = replace(known, recipe=recipe | {"next_row": _next_row(known.ids)})
    if kind == "graph":
        return _read_graph_like(source, known, features, options)
    network = read_like(source, known.recipe, features=features, kind=kind, **options)
    cells = (network.recipe or {}).get("cells", {})
    labelled = cells.get("label", False)
    if isinstance(network, AttributedNetwork):
        # It has features even if every cell is blank, since they replace a known row's.
        graph = replace(
            Graph.from_attributed(network), features={NODE: Features(network.features, network.feature_ids)}
        )
        return NewData(graph, {NODE: network.ids} if cells and not network.edge_count else {}, None, labelled)
    target, attributes = known.choose_target(), {each.target for each in known.relations}
    return NewData(network._as_graph(target, *known.nodes.keys() - attributes), {target: network.ids}, None, labelled)


def _keys(recipe: dict[str, Any], target: str) -> tuple[Any, Any]:
    return recipe.get("options", {}).get("id"), recipe.get("keys", {}).get(target)


def _next_row(known: Ids) -> int:
    """Where the numbers of new rows start, so that none is taken for a known row."""
    numbers = known.array.filter(pc.match_substring_regex(known.array, r"^\d{1,18}$"))
    return pc.max(numbers.cast("int64")).as_py() + 1 if len(numbers) else 0


def read_like(
    source: Any, recipe: dict[str, Any] | None, *, features: Any = None, kind: str = "star", **options: Any
) -> StarNetwork | AttributedNetwork:
    """A network of `kind`, star or attributed, with the roles, words and bins of `recipe`. It needs no label column.

    `options` add to the saved ones: the new file's encoding, say, or the `edges` files that go with the new rows.
    """
    recipe = recipe or {}
    if typed := sorted(options.keys() & GraphOptions.defaults().keys() - ReadOptions.defaults().keys()):
        raise InputError(f"`{typed[0]}` is for the new nodes of a graph run, which this is not.")
    if isinstance(features, Mapping):
        raise InputError("This run has one type of node, so give its `features` without a type.")
    saved = {} if is_read(source) else recipe.get("options", {})
    reading = ReadOptions.create(**{**saved, **options})
    _check_table(reading, recipe)
    if recipe.get("features") and features is None and not is_read(source):
        raise InputError("The model was trained with `features` beside its data, so the new rows need them too.")
    if kind == "attributed":
        return build_attributed(source, features, reading, recipe)[0]
    if features is not None and not recipe.get("features"):
        raise InputError("This star network has no features. Leave out `features`.")
    if reading.has_roles or "usual" in recipe:
        return build_star(source, features, reading, recipe=recipe)[0]
    return read_star(source, features=features, **{**saved, **options})


def _read_graph_like(source: Any, like: Graph, features: Any, options: dict[str, Any]) -> NewData:
    """Their edges and joins may lead to the nodes of `like`.

    For related tables `source` holds new rows of the target table, or is a dict of tables by name.
    """
    recipe = like.recipe or {}
    as_features = "bins" in recipe and "star" not in recipe and NODE in like.nodes  # as a table's columns were read
    if as_features and not is_read(source):
        network = read_like(source, recipe, features=features, kind="attributed", **options)
        return NewData(build_graph(network, None, GraphOptions(), like.target, like)[0])
    reading = GraphOptions.create(**{**({} if is_read(source) else recipe.get("options", {})), **options})
    _check_table(reading, recipe)
    new, tables = (
        (source, {}) if isinstance(source, Graph) else build_graph(source, features, reading, like.target, like)
    )
    if not set(new.nodes) & set(like.nodes):
        raise InputError(
            f"{new.name} has nodes of the types {', '.join(new.nodes)}, and the graph has {', '.join(like.nodes)}. "
            "Give the new edges the columns source_type and target_type."
        )
    for kind in like.features:
        if kind in new.nodes and kind not in new.features and (like.nodes[kind].rows(new.nodes[kind]) < 0).any():
            warn(f"The nodes of type {kind} have features, and the new ones have none. Give them with `features`.")
    rows = {kind: new.nodes[kind][: len(table.nodes.ids)] for kind, table in tables.items()}  # its first nodes
    if isinstance(source, StarNetwork):
        rows = {like.choose_target(): source.ids}
    return NewData(new, rows, *_cells(new.recipe or {}, like.choose_target()))


def _cells(recipe: dict[str, Any], target: str) -> tuple[list[str], bool]:
    """The relations that the cells of new tables give, and whether the label is among those cells."""
    if "tables" not in recipe:
        cells = recipe.get("cells", {})
        return cells.get("types", []), cells.get("label", False)
    given = {table: each["cells"] for table, each in recipe["tables"].items() if "cells" in each}
    names = [plain_name(table, kind) for table, cells in given.items() for kind in cells["types"]]
    joins = [join.rpartition("=")[0] for join in recipe["options"]["join"]]
    return names + joins, target in given and given[target]["label"]


def _check_table(options: ReadOptions, recipe: dict[str, Any]) -> None:
    if options.has_roles and "bins" not in recipe and "tables" not in recipe:
        raise InputError("The model was not trained on a table, so its new nodes cannot come from one.")
