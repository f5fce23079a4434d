"""The names that people give to the columns of edge, label and feature files, and to classes and types."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow.compute as pc

from gpu_embed.data.ids import Ids
from gpu_embed.data.spelling import folded, typewritten
from gpu_embed.errors import warn

_SYNONYMS = {
    "center": "center centre source src from head",
    "attribute": "attribute attr target dst dest destination to tail feature",
    "type": "type relation rel kind edgetype etype predicate relationship reltype relationtype relationshiptype",
    "source_type": "sourcetype srctype fromtype headtype",
    "target_type": "targettype dsttype desttype destinationtype totype tailtype",
    "weight": "weight edgeweight value count rating score",
    "node": "node id",
    "title": "title name",
    "label": "label labels class classes category genre genres",
}
_MEANINGS = {word: meaning for meaning, words in _SYNONYMS.items() for word in words.split()}

# These name the ends of an edge only together.
_PAIRS = re.findall(
    r"(\w+)/(\w+)",
    "subject/object start/end sender/receiver sender/recipient origin/destination origin/dest citing/cited "
    "follower/followee follower/followed caller/callee",
)
_TRIPLES = ("h", "r", "t"), ("s", "p", "o"), ("s", "r", "o"), ("e1", "r", "e2")
_RELATIONS = r"interaction(type)?|metaedge|linktype|edgelabel|type\(\w+\)"
_WEIGHTS = r"w|wt|wgt|n|freq|frequency|strength|plays|times|quantity|qty|stars|clicks|similarity|confidence|amount"
_WEIGHT_ENDS = (
    r"(?i:[\W_](weight|count|score|rating)s?|(play|listen|click|view)count)$|[a-z](Weight|Count|Score|Rating)$"
)
_TIMES = r"(unix|event|review)*(time|timestamp|date|datetime)(ms)?|ts|t|year|(created|updated|watched|rated)(at|on)?"
# Kinds of node whose ids are apart from any other kind's.
_PEOPLE = "user|customer|member|person|author|student|patient|visitor|reviewer|buyer|client|reader|player|actor"
_THINGS = (
    "item|movie|film|product|song|track|book|artist|album|game|paper|article|business|venue|tag|group|club|course|"
    "video|recipe|app|place|hotel|restaurant|drug|disease|gene|word|term|keyword|topic|repo|project|asin|sku|isbn|"
    "forum|company|organi[sz]ation|institution|university|journal|conference|compound|pathway|playlist|skill"
)
_MOST_COLUMNS = 100  # of an edge list whose ends are twins
# RecBole, Neo4j and Gremlin write a column's type after its name.
_TYPED = r"(?i)(?<=.):((token|float)(_seq)?|(int|long|double|string|boolean|date|datetime)(\[\])?)$"
_TOOL_NAMES = r"(?i)(?:.*:)?\s*(start|end)[ _]?id\s*(?:[(（].*[)）])?|:(type)|~(from|to|id)"


def bare(name: str) -> str:
    """A column's name without a tool's marks: user_id for user_id:token, and start for :START_ID(Person)."""
    if found := re.fullmatch(_TOOL_NAMES, name):
        return "".join(filter(None, found.groups()))
    return "relation" if name == "~label" else re.sub(_TYPED, "", name).lstrip("#")


@lru_cache(maxsize=1 << 14)
def name_key(name: str) -> str:
    """What two spellings of a column's name have in common: `Movie ID` and `#movie_id` give `movieid`."""
    return re.sub(r'[\s_"#-]', "", unicodedata.normalize("NFC", bare(name))).casefold()


@lru_cache(maxsize=1 << 14)
def _word(name: str) -> str:
    return re.sub(r"(?<=.)(node)?(id|name)?$", "", name_key(name))


def meaning(name: str) -> str | None:
    """One of the keys of `_SYNONYMS`, or None: `FromNodeId` means center."""
    return _MEANINGS.get(_word(name))


def paired_places(names: Sequence[str]) -> tuple[int, int] | None:
    """The columns of a pair of names such as subject and object."""
    words = [*map(_word, names)]
    found = [(words.index(first), words.index(second)) for first, second in _PAIRS if {first, second} <= {*words}]
    return found[0] if found else None


def end_places(names: Sequence[str]) -> tuple[int, int] | None:
    """The columns at an edge's two ends, if their names say so: source and target, a known pair, or twins."""
    first, node, second = (best_place(names, wanted) for wanted in ("center", "node", "attribute"))
    if first is not None and second is not None:
        return first, second
    if len(names) > 2 and (pair := paired_places(names)):
        return pair
    if node is not None and second is not None:
        return node, second
    keys = {name_key(name): place for place, name in reversed([*enumerate(names)])}
    twins = [
        (place, keys[other])
        for key, place in keys.items()
        if len(keys) <= _MOST_COLUMNS
        for mark, twin in (
            (r"1(?=(id|name)?$)", "2"),
            (r"(?<=...)a$", "b"),
            (r"^(source|src)", "target"),
            ("^from", "to"),
        )
        if (other := re.sub(mark, twin, key)) != key and other in keys and not meaning(key)
    ]
    # Further along a header, twins are as likely to be two of a table's columns.
    early = [
        pair
        for pair in twins
        if re.match("node|vertex|protein|gene|user|.*interactor", name_key(names[pair[0]]))
        or all(meaning(name) or is_time_name(name) for name in names[: min(pair)])
    ]
    return min((pair for pair in early if len(names) > 2 and abs(pair[0] - pair[1]) <= 2), default=None)


def triple_places(names: Sequence[str]) -> tuple[int, ...] | None:
    """The columns of head, relation and tail, where they go by their initials."""
    keys = [*map(name_key, names)]
    found = [tuple(map(keys.index, each)) for each in _TRIPLES if {*each} <= {*keys}]
    return found[0] if found and not end_places(names) else None


def is_relation_name(name: str) -> bool:
    """Names such as Cytoscape's `interaction`, which mean the relation only above words."""
    return bool(re.fullmatch(_RELATIONS, name_key(name)))


def are_placeholders(names: Sequence[str]) -> bool:
    """The names that R, Spark and Excel give to columns that have none: V1, _c0 or Column1, and so on."""
    found = re.fullmatch(r"(V|X|Var|_c|[Cc]ol(?:umn)?[ _]?)([01])", names[0])
    return bool(found and [*names] == [f"{found[1]}{int(found[2]) + place}" for place in range(len(names))])


def describes(name: str, other: str) -> bool:
    """user_name describes user_id, and so is no end of an edge."""
    return name_key(name).endswith("name") and not name_key(other).endswith("name") and _word(name) == _word(other)


def best_place(names: Sequence[str], wanted: str) -> int | None:
    """The first column whose name has a meaning such as `weight`; that very word comes before its synonyms."""
    places = [place for place, name in enumerate(names) if meaning(name) == wanted]
    return min(places, key=lambda place: name_key(names[place]) != wanted, default=None)


def weight_place(names: Sequence[str]) -> int | None:
    """The column whose name says that it is the weight. Of several scores, only a combined one is."""
    if (place := best_place(names, "weight")) is not None:
        return place
    found = [
        place
        for place, name in enumerate(names)
        if re.fullmatch(_WEIGHTS, name_key(name)) or re.search(_WEIGHT_ENDS, bare(name))
    ]
    totals = [place for place in found if name_key(names[place]).startswith(("combined", "total"))]
    return (totals or found)[0] if len(totals or found) == 1 else None


def is_time_name(name: str) -> bool:
    return bool(re.fullmatch(_TIMES, name_key(name)))


def is_id_name(name: str) -> bool:
    """movieId, user_id and id_1 are; paid is not."""
    return bool(re.search(r"((\b|_)(?i:id|sku|key)|Id|ID)(_?\d)?$", bare(name)))


def stem(name: str) -> str:
    """What a column of ids names: movie for movieId, and node for node_2."""
    name = re.sub(r"[\s_-]*\d+$", "", bare(name))
    return (re.sub(r"(?i)[\s_.-]*(id|key)$", "", name) if is_id_name(name) else name) or name


def is_kind(name: str) -> bool:
    """Whether a column is named after a usual kind of node."""
    return bool(re.fullmatch(f"({_PEOPLE}|{_THINGS})s?", _word(stem(name))))


def is_person(name: str) -> bool:
    return bool(re.fullmatch(f"({_PEOPLE})s?", _word(stem(name))))


def are_two_kinds(first: str, second: str) -> bool:
    """user and item are; user and friend, or author and reviewer, may be the same nodes."""
    if re.fullmatch("item|movie|film|product|song|track|book", second.lower()):
        return second.lower() not in first.lower()
    return is_kind(first) and is_kind(second) and not (is_person(first) and is_person(second))


def warn_of_lookalikes(names: Ids, what: str) -> None:
    """Capitals and quotes stay as typed, so Drama and drama are two values. That is seldom meant."""
    if pc.all(pc.ascii_is_decimal(names.array)).as_py():
        return
    keys = pc.utf8_rtrim(folded(typewritten(names.array)), ".")
    if keys.equals(names.array) or pc.count_distinct(keys).as_py() == len(names):
        return
    first = pc.index_in(keys, keys).to_numpy()
    second = int(np.argmax(first != np.arange(len(names))))
    warn(f"{names[first[second]]!r} and {names[second]!r} look alike, and are read as two {what}.")
