"""The names that people give to the columns of edge, label and feature files, and to classes and types."""

import re
import unicodedata
from collections.abc import Iterable

from gpu_embed.errors import warn

_SYNONYMS = {
    "center": "center centre source src from head",
    "attribute": "attribute attr target dst dest destination to tail feature",
    "type": "type relation rel kind edgetype etype",
    "source_type": "sourcetype srctype fromtype headtype",
    "target_type": "targettype dsttype desttype destinationtype totype tailtype",
    "weight": "weight edgeweight value count rating score",
    "node": "node id",
    "title": "title name",
    "label": "label labels class classes category genre genres",
}
_MEANINGS = {word: meaning for meaning, words in _SYNONYMS.items() for word in words.split()}


def name_key(name: str) -> str:
    """What two spellings of a column's name have in common: `Movie ID` and `#movie_id` give `movieid`."""
    return re.sub(r'[\s_"#-]', "", name).casefold()


def meaning(name: str) -> str | None:
    """One of the keys of `_SYNONYMS`, or None: `FromNodeId` means center."""
    return _MEANINGS.get(re.sub(r"(?<=.)(node)?(id|name)?$", "", name_key(name)))


def is_id_name(name: str) -> bool:
    """movieId, user_id and id_1 are; paid is not."""
    return bool(re.search(r"((\b|_)(?i:id|sku|key)|Id|ID)(_?\d)?$", name))


def stem(name: str) -> str:
    """What a column of ids names: movie for movieId, and node for node_2."""
    name = re.sub(r"[\s_-]*\d+$", "", name)
    return (re.sub(r"(?i)[\s_-]*(id|key)$", "", name) if is_id_name(name) else name) or name


def warn_of_lookalikes(names: Iterable[str], what: str) -> None:
    """Values stay as typed, so Drama and drama are two classes. That is seldom meant."""
    seen: dict[str, str] = {}
    for name in names:
        other = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if other != name:
            warn(f"{other!r} and {name!r} look alike, and are read as two {what}.")
            return
