"""Names for an edge list's columns where no header gives them: from a named layout, or by what the values look like."""

import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.text.files import MAX_TYPES, LayoutError

# The columns of each layout. A file may stop after any of them, once it has both nodes.
COLUMN_LAYOUTS = {
    "edges": ("source", "target", "weight", "time"),
    "triples": ("source", "relation", "target", "weight"),
    "type-first": ("relation", "source", "target", "weight"),
    "type-last": ("source", "target", "relation", "weight"),
    "timed": ("source", "target", "time", "weight"),
    "ratings": ("user", "item", "weight", "time"),
}
NAME_THEM = "Name the columns with `columns`, such as source,target,relation,weight; - skips one."
_SAMPLE = 50_000  # rows
_UNIX_TIMES = 6e8, 2.2e9  # 1989 to 2039, in seconds
_UNITS = 1, 1e3, 1e6, 1e9  # in a second


def by_layout(sheet: Sheet, layout: str) -> list[str]:
    """The name of each column; those past the layout's have none."""
    names, width = COLUMN_LAYOUTS[layout], len(sheet.columns)
    if width < (3 if "relation" in names else 2):
        raise LayoutError(f"{sheet.name} has {width} column(s), too few for the layout {layout}: {', '.join(names)}.")
    return [*names, *[""] * width][:width]


class _Looks:
    """What an even sample of a column's values is like."""

    def __init__(self, sheet: Sheet, place: int) -> None:
        self.texts = pc.utf8_trim_whitespace(sheet.texts(place))
        self.numeric = sheet.mostly_numbers(place)
        self.values = set(pc.unique(self.texts).to_pylist()) - {""}
        self.count, self.rows = len(self.values), len(sheet)
        self.repeats = self.count <= MAX_TYPES and 3 * self.count <= 2 * self.rows

    def all(self, pattern: str) -> bool:
        return bool(self.values) and all(re.fullmatch(pattern, value) for value in self.values)

    @cached_property
    def whole(self) -> np.ndarray | None:
        """The values, if they are all whole numbers without a sign."""
        if not self.all(r"[0-9]{1,19}"):
            return None
        return self.texts.filter(pc.not_equal(self.texts, "")).cast(pa.float64()).to_numpy()

    @cached_property
    def is_time(self) -> bool:
        """Dates, or Unix times in seconds down to nanoseconds."""
        if self.all(r"(\d{4}-\d\d?-\d\d?|\d{4}/\d\d?/\d\d?|\d\d?([-/.])\d\d?\2\d{4}|\d\d?/\d\d?/\d\d)([ T].*)?"):
            return True
        if self.all(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"):
            return True
        if not self.all(r"[0-9]{9,19}([.,][0-9]*)?|[0-9][.,][0-9]{3,}[eE]\+?[0-9]+"):
            return False
        times = np.array([float(value.replace(",", ".")) for value in self.values])
        return any(_UNIX_TIMES[0] <= times.min() / unit and times.max() / unit <= _UNIX_TIMES[1] for unit in _UNITS)

    @property
    def rises(self) -> bool:
        """Whether they are whole numbers in order, and mostly distinct."""
        ordered = self.whole is not None and bool(np.all(np.diff(self.whole) >= 0))
        return ordered and self.rows >= 10 and 3 * self.count >= self.rows

    @property
    def time_word(self) -> str:
        """What they are if they are times that `is_time` cannot know: years, or ticks from 0 or from a large number."""
        if self.whole is None:
            return ""
        if self.count > 2 and self.whole.min() >= 1800 and self.whole.max() <= 2100:
            return "years"
        return "times" if self.rises and self.whole[-1] > 10 * self.rows and not 0 < self.whole[0] < 10_000 else ""

    def shares(self, other: "_Looks") -> bool:
        return not self.values.isdisjoint(other.values)

    def is_ids_like(self, nodes: "_Looks") -> bool:
        """Whether these numbers are spread as the ids in `nodes` are. Weights start low, and most stay low."""
        if self.whole is None or nodes.whole is None:
            return False
        low, high = self.whole.min(), self.whole.max()
        if low >= 100:
            return high < 10 * low or 4 * self.count >= nodes.count
        even = np.median(self.whole) - low >= (high - low) / 10
        return even and 4 * self.count >= nodes.count and high <= 10 * max(nodes.whole.max(), self.count)


def _looks(sheet: Sheet, places: Iterable[int]) -> list[_Looks]:
    sample = sheet.take(np.linspace(0, len(sheet) - 1, min(len(sheet), _SAMPLE)).astype(np.int64))
    return [_Looks(sample, place) for place in places]


def by_looks(sheet: Sheet, *, counted: bool = False) -> list[str]:
    """Names for columns that have none. A relation must look like one, and so must a weight; a doubt is refused.

    A `counted` file began with the number of its rows, as OpenKE's do.
    """
    width = len(sheet.columns)
    if width <= 2:
        return ["source", "target"][:width]
    if width > 5:
        raise _too_wide(sheet)
    looks, subject = _looks(sheet, range(width)), f"{sheet.name} has no header"
    names = [""] * width
    # Long ids look like times, so a time must stand beside ids that do not.
    times = [place for place in range(2, width) if looks[place].is_time and not looks[place].shares(looks[0])]
    if looks[0].is_time and not (times or looks[1].is_time) and _are_alike(looks[1], looks[2]):
        times = [0]
    if times:
        names[times[0]] = "time"
    free = [place for place in range(width) if place not in times and not looks[place].all(r"\.")]  # N-Triples' dot
    if len(free) > 4:
        raise _too_wide(sheet)
    if len(free) == width:
        _check_first(subject, looks)
    found = _order(subject, [looks[place] for place in free], counted)
    for place, name in zip(free, found, strict=False):
        names[place] = name
    return names


def check_order(sheet: Sheet, places: list[int]) -> None:
    """Under names that say nothing, such as V1, V2 and V3, the values must not speak against the first two columns."""
    first, second, third = _looks(sheet, places)
    subject = f"{sheet.name} has a header that does not name the nodes"
    if (layout := _third_layout(subject, first, second, third, weighted=False)) not in ("edges", "type-last"):
        raise _doubt(subject, "its third column looks like nodes", [layout, "type-last"])


def _are_alike(first: _Looks, second: _Looks) -> bool:
    return second.is_ids_like(first) if second.numeric else first.shares(second)


def _check_first(subject: str, looks: list[_Looks]) -> None:
    """Row numbers or times may stand before the nodes. They are in order, and the next two columns are alike."""
    first, second, third = looks[:3]
    if first.whole is None or np.any(np.diff(first.whole) < 0) or first.count < 6 or third.count < 6:
        return
    alike = 2 * len(second.values & third.values) >= max(second.count, third.count)
    if third.numeric and first.whole[-1] - first.whole[0] < 5 * first.count:  # as ids before weights are, without gaps
        return
    if alike and not (first.shares(second) or first.shares(third)):
        rest = ",weight" if len(looks) == 4 and looks[3].numeric else ",-" * (len(looks) - 3)
        usual = (
            f"If not, pass `layout='{'edges' if third.numeric else 'type-last'}'`." if len(looks) == 3 else NAME_THEM
        )
        raise LayoutError(
            f"{subject}, and its first column may hold row numbers or times. "
            f"If so, pass `columns` -,source,target{rest}. {usual}"
        )


def _too_wide(sheet: Sheet) -> LayoutError:
    return LayoutError(
        f"{sheet.name} has {len(sheet.columns)} columns and no header. {NAME_THEM} "
        "If each line is a node and then its neighbours, pass `layout='adjacency'`; for a matrix, `layout='matrix'`."
    )


def _order(subject: str, looks: list[_Looks], counted: bool) -> tuple[str, ...]:
    """LINE's `from to weight`, `from to type` and HGB's `from to type weight`, unless the values speak against them."""
    if len(looks) <= 2:
        return COLUMN_LAYOUTS["edges"]
    third = looks[2]
    layout = _third_layout(subject, *looks[:3])
    if len(looks) == 3:
        return COLUMN_LAYOUTS[_zeros_layout(subject, looks, counted) if layout == "edges" else layout]
    numbered = third.whole is not None and third.count <= MAX_TYPES  # as HGB's relations are
    if word := looks[3].time_word:
        if layout == "edges" and not numbered:
            return COLUMN_LAYOUTS[layout]
        first_three, usual = ",".join(COLUMN_LAYOUTS[layout][:3]), "type-last" if layout == "edges" else layout
        raise LayoutError(
            f"{subject}, and its fourth column may hold {word} or weights. "
            f"Pass `columns` {first_three},time for {word}, or `layout='{usual}'` for weights."
        )
    if looks[3].numeric and layout != "edges":
        return COLUMN_LAYOUTS[layout]
    if layout == "edges" and not looks[3].numeric and looks[3].count <= MAX_TYPES:
        return "source", "target", "weight", "relation"
    if layout == "edges" and numbered:
        return COLUMN_LAYOUTS["type-last"]
    raise LayoutError(
        f"{subject}, and its third and fourth columns do not look like a relation and a weight. {NAME_THEM}"
    )


def _third_layout(subject: str, first: _Looks, second: _Looks, third: _Looks, *, weighted: bool = True) -> str:
    if not third.numeric:
        return _texts_layout(subject, first, second, third)
    layout = _numbers_layout(subject, [first, second, third])
    if weighted and (word := third.time_word):
        raise _doubt(subject, f"its third column may hold weights or {word}", ["timed", "edges"])
    return layout


def _texts_layout(subject: str, first: _Looks, second: _Looks, third: _Looks) -> str:
    """The relation is the column with the fewest values, and those are no nodes."""
    if third.count < min(first.count, second.count) or (first.numeric and second.numeric):
        return "type-last"
    rivals = {"triples": (second, first), "type-first": (first, second)}
    for layout, (relation, nodes) in rivals.items():
        if third.shares(nodes) and relation.count <= third.count and not (relation.shares(nodes) or relation.numeric):
            return layout
    if second.repeats and second.count < third.count:
        if 2 * second.count <= third.count and not second.numeric:
            return "triples"
        raise _doubt(subject, "its third column has more values than its second", ["triples", "type-last"])
    if first.all(r".*\d") and second.all(r".*\d") and third.all(r"\D+"):  # ids, ids and words
        return "type-last"
    if first.repeats and first.count < third.count and third.count >= min(32, second.count / 2) and first.count > 1:
        raise _doubt(subject, "its third column has more values than its first", ["type-first", "type-last"])
    if first.count == 1 < third.count and first.all(r"\D+") and not third.all(r"[a-z_]+"):
        raise _doubt(subject, "its first column has one value", ["type-first", "type-last"])
    return "type-last"


def _numbers_layout(subject: str, looks: list[_Looks]) -> str:
    """Numbers in the third column are weights, unless they look like ids and an earlier column like a relation."""
    first, second, third = looks
    for layout, (relation, nodes) in {"type-first": (first, second), "triples": (second, first)}.items():
        few = relation.repeats and 3 * relation.count <= 2 * min(nodes.count, third.count)
        if few and third.is_ids_like(nodes) and (third.rows > 5 or not relation.numeric):
            raise _doubt(subject, "its third column may hold weights or nodes", [layout, "edges"])
    if first.count == first.rows >= 30 and third.is_ids_like(second) and second.is_ids_like(third):
        ranges = [(each.whole.min(), each.whole.max()) for each in (second, third) if each.whole is not None]
        if np.abs(np.subtract(ranges[0], ranges[1])).max() <= ranges[0][1] / 10 and third.shares(second):
            index = " If the first column numbers the rows, pass `columns` -,source,target." * first.rises
            raise _doubt(subject, "its third column may hold weights or nodes", ["adjacency", "edges"], index)
    return "edges"


def _zeros_layout(subject: str, looks: list[_Looks], counted: bool) -> str:
    """Relations are numbered from 0, and an edge of weight 0 is none."""
    third = looks[2]
    if third.whole is None or any(each.whole is None for each in looks) or not (zeros := np.sum(third.whole == 0)):
        return "edges"
    if counted:
        return "type-last"
    if zeros > 1 and third.whole.max() < 2 * third.count and 4 * third.count * zeros >= third.rows:
        raise _doubt(subject, "its third column may hold weights or relations numbered from 0", ["type-last", "edges"])
    return "edges"


def _doubt(subject: str, problem: str, layouts: Iterable[str], more: str = "") -> LayoutError:
    def columns(layout: str) -> str:
        return ", ".join(COLUMN_LAYOUTS[layout][:3]) if layout in COLUMN_LAYOUTS else "a node and its neighbours"

    ways = ", or ".join(f"`layout='{layout}'` for {columns(layout)}" for layout in layouts)
    return LayoutError(f"{subject}, and {problem}. Pass {ways}.{more}")
