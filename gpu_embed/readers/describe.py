"""What a source holds, and the roles that a table's columns could take."""

import re
import shlex
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from gpu_embed.data.networks import AttributedNetwork, StarNetwork
from gpu_embed.readers import cells, datasets
from gpu_embed.readers.attributed import read_attributed
from gpu_embed.readers.files import file_format
from gpu_embed.readers.matrices import is_matrix
from gpu_embed.readers.names import is_id_name, name_key
from gpu_embed.readers.options import ROLES, ReadOptions
from gpu_embed.readers.sheet import Sheet, is_list
from gpu_embed.readers.sources import open_sheet
from gpu_embed.readers.star import read_star

_UNIQUE = 0.9  # the share of distinct values above which a column links almost no rows
_MOST_CLASSES = 30  # of a column that is offered as the label


def describe(source: str, features: Any = None, labels: Any = None, **options: Any) -> dict[str, Any]:
    """JSON: the columns of a table that has no roles yet, or else the sizes of the network."""
    reading, about = ReadOptions.create(**options), {"name": source}
    attributed = features is not None or file_format(source) in (".mat", ".mtx", ".cites")
    data: Any = source
    if datasets.is_named(source):
        about |= datasets.DATASETS[source]._asdict()
        attributed = about["kind"] == "attributed"
    elif not (attributed or reading.has_roles or is_matrix(source)):
        data = open_sheet(source, reading)
        if not any(data.names) and len(data.columns) > 4:  # too wide for an edge list
            data = open_sheet(source, replace(reading, header="yes"))
        if _is_table(data):
            return about | _table_facts(data)
        attributed = {"source", "target"} <= set(map(name_key, data.names)) and data.meaning("type") is None
    if attributed:
        return about | _network_facts(read_attributed(data, features, labels=labels, **options))
    return about | _network_facts(read_star(data, labels=labels, **options))


def _is_table(sheet: Sheet) -> bool:
    sheet = sheet.without_index(2)
    if not any(sheet.names) or not len(sheet) or sheet.meaning("attribute") is not None:
        return False
    others = len(sheet.columns) - sum(sheet.meaning(name) is not None for name in ("type", "weight"))
    return others > 2 or pc.count_distinct(sheet.texts(0)).as_py() == len(sheet)


def _network_facts(network: StarNetwork | AttributedNetwork) -> dict[str, Any]:
    facts: dict[str, Any] = {"nodes": len(network.ids), "edges": network.edge_count}
    if network.labels:
        rows, labels = network.labels.join(network.ids)
        majority = float(labels.matrix.sum(axis=0).max() / len(rows))
        facts |= {"labelled": len(rows), "classes": len(labels.classes), "majority_share": round(majority, 3)}
    if isinstance(network, AttributedNetwork):
        alone = int(np.sum(np.diff(network.adjacency.indptr) == 0))
        return {"kind": "attributed", **facts, "features": len(network.feature_ids), "nodes_without_edges": alone}
    facts["types"] = [
        {
            "type": name,
            "edges": edges.matrix.nnz,
            "attributes": len(edges.ids),
            "centers": int(np.count_nonzero(np.diff(edges.matrix.indptr))),
            "max_weight": float(edges.matrix.data.max()),
        }
        for name, edges in network.types.items()
    ]
    return {"kind": "star", **facts}


def _table_facts(sheet: Sheet) -> dict[str, Any]:
    columns = [_column_facts(sheet, place) for place in range(len(sheet.columns))]
    keys = [each for each in columns if not each["blanks"] and each["distinct"] > _UNIQUE * len(sheet)]
    keys = sorted(keys, key=lambda each: (not is_id_name(each["column"]), not _is_title(each["column"])))
    flags: list[str] = []
    if keys:
        titles = [each["column"] for each in keys[1:] if _is_title(each["column"])]
        flags = ["--id", keys[0]["column"], *(["--title", titles[0]] if titles else [])]
        keys[0]["role"] = "id"
    flags += _role_flags(columns)
    classes = [each["column"] for each in columns if each.pop("could_label") and each["role"] != "id"]
    command = shlex.join(["gpu-embed", "star", sheet.name, *flags, "-o", "run"]) if keys else None
    return {"kind": "table", "rows": len(sheet), "columns": columns, "possible_labels": classes, "command": command}


def _is_title(name: str) -> bool:
    return name_key(name).endswith(("title", "name"))


def _column_facts(sheet: Sheet, place: int) -> dict[str, Any]:
    rows, (values, _) = cells.values(sheet, place)
    entries = cells.values(sheet, place, sheet.options.list_separator)
    filled, name = len(np.unique(rows)), sheet.heading(place)
    if len(values) < 2 or (place == 0 and sheet.indexed):
        role = "unused"
    elif is_list(sheet.columns[place].type) or len(entries.rows) > 1.1 * filled:
        role, values = "list", entries.values.ids
    elif sheet.mostly_numbers(place) and not is_id_name(name):
        role = "number"
    elif len(values) > filled / 2 and pc.mean(pc.count_substring(values.array, " ")).as_py() >= 1.5:
        role = "text"
    else:
        role = "category" if len(values) <= _UNIQUE * filled else "unused"
    return {
        "column": name,
        "role": role,
        "blanks": len(sheet) - filled,
        "distinct": len(values),
        "example": " ".join(values[len(values) // 2].split())[:40] if len(values) else "",
        "could_label": role != "unused" and len(values) <= min(_MOST_CLASSES, filled / 2),
    }


def _role_flags(columns: list[dict[str, Any]]) -> list[str]:
    """Categories whose names differ only in a digit, as actor_1 and actor_2 do, feed one type."""
    groups = defaultdict(list)
    for each in columns:
        if each["role"] in ROLES:
            stem = re.sub(r"\d+", "", each["column"]) if each["role"] == "category" else each["column"]
            groups[ROLES.index(each["role"]), stem].append(each["column"])
    return [
        word for (role, _), names in sorted(groups.items()) for word in (f"--{ROLES[role]}", "+".join(sorted(names)))
    ]
