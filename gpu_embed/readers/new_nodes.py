"""Reading new rows in the way that a model's training data was read."""

from typing import Any

from gpu_embed.data.networks import AttributedNetwork, StarNetwork
from gpu_embed.errors import InputError
from gpu_embed.readers.attributed import read_network
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.star import read_star
from gpu_embed.readers.tables import further_files, read_table


def read_like(
    source: Any, recipe: dict[str, Any] | None, *, features: Any = None, kind: str = "star", **options: Any
) -> StarNetwork | AttributedNetwork:
    """A network of `kind`, star or attributed, with the roles, words and bins of `recipe`. It needs no label column.

    `options` add to the saved ones: the new file's encoding, say, or the `edges` files that go with the new rows.
    """
    recipe = recipe or {}
    saved = {} if isinstance(source, StarNetwork | AttributedNetwork) else recipe.get("options", {})
    reading = ReadOptions.create(**{**saved, **options})
    if reading.has_roles and "bins" not in recipe:
        raise InputError("The model was not trained on a table, so its new nodes cannot come from one.")
    if kind == "attributed":
        return read_network(source, features, reading, recipe)
    if features is not None:
        raise InputError("A star network has no features. Leave out `features`.")
    if reading.has_roles:
        return read_table(source, reading, further_files(reading), recipe)
    return read_star(source, **{**saved, **options})
