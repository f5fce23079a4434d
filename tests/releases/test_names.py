"""Each name, argument and flag of a release is still there as it was, or the changelog says what to write instead."""

import inspect
import json
import re
from pathlib import Path

import pytest

import gpu_embed as ge
from tests.releases.ed06a06 import arguments, flags

ROOT = Path(__file__).parents[2]
CHANGELOG = (ROOT / "docs" / "changelog.md").read_text(encoding="utf-8")
each_release = pytest.mark.parametrize(
    "release", sorted((ROOT / "tests" / "fixtures").glob("release-*")), ids=lambda folder: folder.name
)


def changed_arguments(released, today):
    """Those that are gone, moved or have another default, and new ones without a default."""
    by_position = [each for each in released if each[1] != "KEYWORD_ONLY"]
    moved = {each[0] for place, each in enumerate(by_position) if today[place : place + 1] != [each]}
    defaults = {name: default for name, _, default in today}
    required = {name for name, default in defaults.items() if default == repr(inspect.Parameter.empty)}
    other = {name for name, _, default in released if defaults.get(name) != default}
    return moved | other | required - {each[0] for each in released}


def changes(names):
    """For each change, the words that one line of the changelog must have in code spans."""
    for name, released in names.items():
        owner, _, member = name.partition(".")
        holder, last = (getattr(ge, owner, None), member) if member else (ge, owner)
        if not hasattr(holder, last) and last not in getattr(holder, "__dataclass_fields__", ()):
            yield {owner, last}
        elif released is not None:
            yield from ({last, each} for each in changed_arguments(released, arguments(getattr(holder, last))))


def untold(needed):
    lines = [set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`]+)`", each)))) for each in CHANGELOG.split("\n- ")]
    return sorted(sorted(words) for words in needed if not any(words <= line for line in lines))


@each_release
def test_a_name_keeps_its_arguments_and_their_defaults(release):
    assert untold(changes(json.loads((release / "names.json").read_text()))) == []


@each_release
def test_a_command_keeps_its_flags(release):
    today, released = flags(), json.loads((release / "flags.json").read_text())
    assert untold({name, flag} for name in released for flag in set(released[name]) - set(today.get(name, ()))) == []


def test_an_untold_change_is_found():
    once = arguments(ge.load)
    names = {"Graph.vanished": None, "load": [*once, ["cache", "KEYWORD_ONLY", "True"]], "compress": None}
    assert untold(changes(names)) == [["Graph", "vanished"], ["cache", "load"]]
    assert changed_arguments(once[1:], once) == {"path", *(each[0] for each in once[1:] if each[1] != "KEYWORD_ONLY")}
