"""Which column of an edge list is which, by the names that its columns have."""

from collections.abc import Mapping
from typing import NamedTuple

import pyarrow.compute as pc

from gpu_embed.errors import InputError
from gpu_embed.readers.edges.layouts import NAME_THEM, check_order
from gpu_embed.readers.names import (
    are_placeholders,
    best_place,
    describes,
    end_places,
    is_id_name,
    is_kind,
    is_relation_name,
    is_time_name,
    meaning,
    name_key,
    triple_places,
    weight_place,
)
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.text.files import LayoutError

_DIRECTIONS = "directed", "undirected", "mutual"


class EdgeColumns(NamedTuple):
    """Places in a sheet."""

    source: int
    target: int
    relation: int | None = None
    weight: int | None = None
    time: int | None = None
    source_type: int | None = None
    target_type: int | None = None
    direction: int | None = None  # Gephi's Type


def by_name(sheet: Sheet, given: Mapping[str, int]) -> EdgeColumns:
    """With the `given` places of some roles. A column that the header does not explain is not used."""
    if not given and (triple := triple_places(sheet.names)):
        given = dict(zip(("source", "relation", "target"), triple, strict=True))
    names = ["" if place in given.values() else name for place, name in enumerate(sheet.names)]
    places = range(len(names))
    kinds = [place for place in places if meaning(names[place]) == "type"]
    direction = next((place for place in kinds if _holds_directions(sheet, place)), None)
    kinds = sorted(set(kinds) - {direction}, key=lambda place: name_key(names[place]) != "type")
    if len(places) > 2:
        kinds += [place for place in places if is_relation_name(names[place]) and not sheet.mostly_numbers(place)]
    roles = {
        "relation": kinds[0] if kinds else None,
        "weight": weight_place(names),
        "time": next((place for place in places if is_time_name(names[place])), None),
        "source_type": best_place(names, "source_type"),
        "target_type": best_place(names, "target_type"),
        "direction": direction,
    } | dict(given)
    missing = [end for end in ("source", "target") if end not in given]
    ends = end_places(names) if len(missing) == 2 and not are_placeholders(names) else None
    free = [place for place in places if place not in roles.values()]
    if not ends and len(free) < len(missing):  # nodes may be years or scores too
        roles |= {"time": None, "weight": best_place(names, "weight")} | dict(given)
        free = [place for place in places if place not in roles.values()]
    if not ends and len(free) < len(missing):
        count = len(free) + 2 - len(missing)
        advice = (
            " Check `separator`." * bool(sheet.separator)
            if len(names) == 1
            else f" It has {', '.join(sheet.names)[:200]}."
        )
        raise LayoutError(f"{sheet.name}: expected two columns of nodes, found {count}.{advice}")
    if len(missing) == 1:  # one end is given, and the names may still tell the other
        wanted, own = (
            "center" if missing == ["source"] else "attribute",
            sheet.names[given.get("source", given.get("target", 0))],
        )
        free.sort(key=lambda place: (meaning(names[place]) != wanted, describes(names[place], own)))
    roles |= zip(missing, ends or (_unnamed_ends(sheet, free) if len(missing) == 2 else free), strict=False)
    if (roles["source_type"] is None) != (roles["target_type"] is None):
        if roles["source_type"] is not None or roles["relation"] is not None:
            found = sheet.heading(roles["source_type"] or roles["target_type"] or 0)
            raise InputError(f"{sheet.name} has {found}, and needs both source_type and target_type.")
        roles |= {"relation": roles["target_type"], "target_type": None}
    blank = [role for role in EdgeColumns._fields[2:] if role not in given and not _is_filled(sheet, roles[role])]
    return EdgeColumns(**{role: place for role, place in roles.items() if place is not None and role not in blank})


def _is_filled(sheet: Sheet, place: int | None) -> bool:
    """Tools write columns that they have no values for."""
    if place is None:
        return False
    column = sheet.columns[place]
    if not len(column) or column[0].as_py() not in ("", None):
        return True
    return bool(pc.max(pc.binary_length(sheet.texts(place))).as_py())


def _holds_directions(sheet: Sheet, place: int) -> bool:
    if not len(sheet) or str(sheet.columns[place][0].as_py()).strip().lower() not in _DIRECTIONS:
        return False
    found = {text.strip().lower() for text in pc.unique(sheet.texts(place)).to_pylist()}
    return found <= {*_DIRECTIONS, ""} and (found != {"directed"} or name_key(sheet.names[place]) == "type")


def _unnamed_ends(sheet: Sheet, free: list[int]) -> list[int]:
    """The first two columns, unless the others suggest a table."""
    if len(free) > 2 and name_key(sheet.names[free[0]]) in ("index", "idx", "no", "level0"):
        free = free[1:]
    if len(free) > 2 and describes(sheet.names[free[1]], sheet.names[free[0]]):
        free = [free[0], *free[2:]]
    named = [place for place in free if is_id_name(sheet.names[place]) or is_kind(sheet.names[place])]
    if len(named) > 2 and _numbers_the_edges(sheet, named[0]):
        return named[1:3]
    if len(free) == 2 or all(place in named for place in free[:2]):
        return free[:2]
    numbers = [sheet.mostly_numbers(place) for place in free[1:]]
    numbered = all(place in named or sheet.names[place][-1:].isdigit() for place in free[:2])
    if numbered or (len(free) == 3 and numbers[1] and not meaning(sheet.names[free[2]])):
        check_order(sheet, free[:3])
        return free[:2]
    matrix = " For a matrix with a column for each node, pass `layout='matrix'`." if all(numbers) else ""
    raise LayoutError(
        f"{sheet.name}: cannot tell what the columns {', '.join(sheet.names)[:200]} are. "
        f"Give a table `id` and roles; `gpu-embed info` suggests them. Is it an edge list? {NAME_THEM}{matrix}"
    )


def _numbers_the_edges(sheet: Sheet, place: int) -> bool:
    """As id, ACTIONID and order_id do, when two more columns of ids follow."""
    if name_key(sheet.names[place]) in ("id", "edgeid", "rowid"):
        return True
    return not is_kind(sheet.names[place]) and pc.count_distinct(sheet.texts(place)).as_py() == len(sheet) > 5
