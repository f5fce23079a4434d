"""Flags' names. The library's messages put an argument in backticks, and here it becomes the flag that sets it."""

import logging
import re

# `dim`, `overwrite=True` or `backend='auto'`
_ARGUMENT = re.compile(r"`([a-z][a-z_]*)(?:=(?:True|'([\w.-]+)'))?`")
# Python offers these as functions, and the command line as flags.
_FUNCTIONS = {
    "fit_with_holdout": "--holdout",
    "evaluate_links": "evaluate --links",
    "SpectralCodes": "--method spectral",
}


def flag(name: str) -> str:
    """The command line's spelling of an argument. A trailing underscore only avoids a Python keyword."""
    return "--" + name.rstrip("_").replace("_", "-")


def with_flags(message: str) -> str:
    for function, command in _FUNCTIONS.items():
        message = message.replace(f"`{function}`", command)
    return _ARGUMENT.sub(lambda found: " ".join(filter(None, (flag(found[1]), found[2]))), message)


def reword_notice(record: logging.LogRecord) -> bool:
    record.msg, record.args = with_flags(record.getMessage()), ()
    return True
