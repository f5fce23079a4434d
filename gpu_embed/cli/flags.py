"""Flags' names. The library's messages put an argument in backticks, and here it becomes the flag that sets it."""

import logging
import re
import shlex
from typing import Any

from gpu_embed.errors import InputError

# `dim`, `overwrite=True` or `backend='auto'`
_ARGUMENT = re.compile(r"`([a-z][a-z_]*)(?:=(?:True|'([^'`]+)'))?`")
# Python offers these as functions, and the command line as flags.
_FUNCTIONS = {
    "fit_with_holdout": "--holdout",
    "evaluate_links": "evaluate --links",
    "SpectralCodes": "--method spectral",
}


def flag(name: str) -> str:
    """The command line's spelling of an argument. A trailing underscore only avoids a Python keyword."""
    return "--" + name.rstrip("_").replace("_", "-")


def refuse(reason: str, **flags: Any) -> None:
    """Name the first of these flags that the user gave, with the `reason` why it cannot apply."""
    if given := [name for name, value in flags.items() if value is not None and value is not False]:
        raise InputError(f"{flag(given[0])} {reason}.")


def without(given: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name not in names}


def with_flags(message: str) -> str:
    for function, command in _FUNCTIONS.items():
        message = message.replace(f"`{function}`", command)
    return _ARGUMENT.sub(
        lambda found: " ".join(filter(None, (flag(found[1]), found[2] and shlex.quote(found[2])))), message
    )


def reword_notice(record: logging.LogRecord) -> bool:
    record.msg, record.args = with_flags(record.getMessage()), ()
    return True
