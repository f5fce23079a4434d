"""Which columns of related tables could say when their rows became known."""

from collections.abc import Mapping
from typing import Any

from gpu_embed.errors import notice
from gpu_embed.readers.options import GraphOptions
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.tables.later_rows import likely_time

Columns = list[dict[str, Any]]  # as `suggestions` describes them


def suggest_times(
    tables: Mapping[str, tuple[Sheet, Columns]], target: str, options: GraphOptions
) -> tuple[list[tuple[str, str]], list[str]]:
    """The `time` arguments, and the columns that could be named in them. Those that are named take the role "time"."""
    found = {
        name: {each["column"]: each for each in own if each["role"] == "date"} for name, (_, own) in tables.items()
    }
    days = {
        name: {column: tables[name][0].dates(each["place"], each["form"])[0] for column, each in own.items()}
        for name, own in found.items()
    }
    # A column of one value has no role, and yet it may be the date of every case.
    for each in (each for each in tables[target][1] if each["role"] == "unused" and each["distinct"] == 1):
        if (dates := tables[target][0].likely_dates(each["place"])) is not None:
            found[target][each["column"]], days[target][each["column"]] = each, dates
    chosen = {name: found[name][column] for name in tables if (column := likely_time(days[name]))}
    offered = [f"{name}.{each['column']}" for name, each in chosen.items()]
    if options.time or not any(found[name] for name in found if name != target):
        return [], offered
    if target not in chosen and not (options.forecast or options.as_of):
        if offered:
            notice(
                f"The command reads every row of {', '.join(chosen)}. If the label is about the future, give `time` "
                "and `as_of`, or let `forecast` make the labels."
            )
        return [("time", "none")] * bool(found[target]), offered
    for name, time in chosen.items():
        for column, each in found[name].items():
            if (days[name][column] > days[name][time["column"]]).mean() > 0.5:  # such as the day of a delivery
                each["role"] = "unused"
        time["role"] = "time"
    if not options.horizon:
        notice("If the label tells what happened in the next 30 days, say, add `horizon='30d'`.")
    forms = (each["form"] and f":{each['form']}" for each in chosen.values())
    return [("time", name + form) for name, form in zip(offered, forms, strict=True)], offered
