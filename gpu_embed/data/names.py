"""The names that people give to the columns of edge, label and feature files."""

import re

_SYNONYMS = {
    "center": "center centre source src from head",
    "attribute": "attribute attr target dst dest destination to tail feature",
    "type": "type relation rel kind edgetype etype",
    "weight": "weight edgeweight value count rating score",
    "node": "node id",
    "label": "label labels class classes category genre genres",
}
_MEANINGS = {word: meaning for meaning, words in _SYNONYMS.items() for word in words.split()}


def name_key(name: str) -> str:
    """What two spellings of a column's name have in common: `Movie ID` and `#movie_id` give `movieid`."""
    return re.sub(r'[\s_"#-]', "", name).casefold()


def meaning(name: str) -> str | None:
    """One of the keys of `_SYNONYMS`, or None: `FromNodeId` means center."""
    return _MEANINGS.get(re.sub(r"(?<=.)(node)?(id|name)?$", "", name_key(name)))
