"""Reading new rows in the way that a model's training data was read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gpu_embed.data.graphs import NODE, Graph
from gpu_embed.data.inputs import reader
from gpu_embed.data.networks import AttributedNetwork, StarNetwork
from gpu_embed.errors import InputError, warn
from gpu_embed.readers.attributed import build_attributed
from gpu_embed.readers.graph import build_graph
from gpu_embed.readers.options import GraphOptions, ReadOptions
from gpu_embed.readers.star import build_star, read_star


@reader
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
    saved = {} if isinstance(source, StarNetwork | AttributedNetwork) else recipe.get("options", {})
    reading = ReadOptions.create(**{**saved, **options})
    _check_table(reading, recipe)
    if recipe.get("features") and features is None and not isinstance(source, StarNetwork | AttributedNetwork):
        raise InputError("The model was trained with `features` beside its data, so the new rows need them too.")
    if kind == "attributed":
        return build_attributed(source, features, reading, recipe)[0]
    if features is not None and not recipe.get("features"):
        raise InputError("This star network has no features. Leave out `features`.")
    if reading.has_roles or "usual" in recipe:
        return build_star(source, features, reading, recipe=recipe)[0]
    return read_star(source, features=features, **{**saved, **options})


@reader
def read_graph_like(source: Any, like: Graph, *, features: Any = None, **options: Any) -> Graph:
    """New nodes and edges for `like.joined`, read as `like` was. Their edges and joins may lead to its nodes.

    For related tables `source` holds new rows of the target table, or is a dict of tables by name.
    """
    recipe = like.recipe or {}
    ready = isinstance(source, StarNetwork | AttributedNetwork | Graph)
    if not ready and "bins" in recipe and "star" not in recipe and NODE in like.nodes:  # a table read as features
        network = read_like(source, recipe, features=features, kind="attributed", **options)
        return build_graph(network, None, GraphOptions(), like.target, like)[0]
    reading = GraphOptions.create(**{**({} if ready else recipe.get("options", {})), **options})
    _check_table(reading, recipe)
    new, tables = (
        (source, {}) if isinstance(source, Graph) else build_graph(source, features, reading, like.target, like)
    )
    if (rows := tables.get(like.target or "")) or isinstance(source, StarNetwork):  # they are its first nodes
        new = replace(new, recipe={**(new.recipe or {}), "table_rows": len(rows.nodes.ids if rows else source.ids)})
    if not set(new.nodes) & set(like.nodes):
        raise InputError(
            f"{new.name} has nodes of the types {', '.join(new.nodes)}, and the graph has {', '.join(like.nodes)}. "
            "Give the new edges the columns source_type and target_type."
        )
    for kind in like.features:
        if kind in new.nodes and kind not in new.features and (like.nodes[kind].rows(new.nodes[kind]) < 0).any():
            warn(f"The nodes of type {kind} have features, and the new ones have none. Give them with `features`.")
    return new


def _check_table(options: ReadOptions, recipe: dict[str, Any]) -> None:
    if options.has_roles and "bins" not in recipe and "tables" not in recipe:
        raise InputError("The model was not trained on a table, so its new nodes cannot come from one.")
