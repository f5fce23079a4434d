"""A summary of the rows along a path, such as "mean points of the last 10 results": what it is, and its words."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

from gpu_embed.data.clock import duration_text
from gpu_embed.data.ids import Ids

PACE = (
    "number of {}",
    "days since the first of the {}",
    "days since the last of the {}",
    "days for each of the {} so far",
    "mean days between the {}",
    "days between the last two {}",
    "wait since the last of the {}, in usual gaps",
)
# A run's vectors start from the first rank, and an action may add any other. A predictor reads the last if it has room.
START, USUAL, SPARE = range(3)
_LISTED = 5  # columns that a name spells out


class Link(NamedTuple):
    """A hop, by its relation's key. Forward, it leads from a row to the row or the values that its cells name."""

    relation: str
    source: str
    target: str
    backward: bool

    @property
    def start(self) -> str:
        return self.target if self.backward else self.source

    @property
    def end(self) -> str:
        return self.source if self.backward else self.target

    def reverse(self) -> "Link":
        return self._replace(backward=not self.backward)


class Route(NamedTuple):
    """A meta-path in two parts. A case takes the latest row at each link of `anchor`, and all rows along `reach`."""

    anchor: tuple[Link, ...]
    reach: tuple[Link, ...] = ()

    @property
    def tables(self) -> set[str]:
        return {link.end for link in (*self.anchor, *self.reach)}

    def end(self, target: str) -> str:
        return (*self.anchor, *self.reach)[-1].end if self.anchor or self.reach else target


class Window(NamedTuple):
    """The last so many rows, or those of the last so many days. With neither, all rows so far."""

    rows: int = 0
    days: float = 0.0

    def words(self, noun: str) -> str:
        if self.days:
            return f"the {noun} in the last {duration_text(self.days).removeprefix('1 ')}"
        return (
            f"the last {self.rows} {noun}"
            if self.rows > 1
            else f"the last of the {noun}"
            if self.rows
            else f"all {noun}"
        )


@dataclass(frozen=True)
class Summary:
    """It holds all that it needs of the fit, so that it means the same after the tables have changed."""

    route: Route
    noun: str  # the rows at the route's end, in words
    aggregate: str  # own or age of an anchor, or pace, count, sum, rate, mean, least, largest, filled, shares or labels
    window: Window = Window()  # noqa: RUF009
    columns: tuple[str, ...] = ()  # of numbers
    sizes: tuple[float, ...] = ()  # how large each of those usually gets
    link: Link | None = None  # to the values of a role
    values: tuple[int, ...] = ()  # their checksums
    rank: int = SPARE

    @property
    def is_sparse(self) -> bool:
        return self.aggregate == "own" and self.link is not None

    @property
    def key(self) -> str:
        """A stable name, among summaries with no window."""
        return ":".join([self.aggregate, *(f"{link.relation}>{link.end}" for link in self.route.reach)])

    @property
    def width(self) -> int:
        """Its dense columns."""
        return 0 if self.is_sparse else len(PACE) if self.aggregate == "pace" else len(self.columns or self.values) or 1

    @property
    def name(self) -> str:
        subjects = [self._short(self.link.end or "features")] if self.link else [*map(self._short, self.columns)]
        if len(subjects) > _LISTED:
            subjects[_LISTED - 1 :] = [f"{len(subjects) - _LISTED + 1} more"]
        return self.words(" and ".join(filter(None, [", ".join(subjects[:-1]), *subjects[-1:]])))

    def column_names(self, values: list[str]) -> list[str]:
        """`values` are those that the checksums stand for, or the words for the labels' columns."""
        if self.aggregate == "pace":
            return [each.format(self.noun) for each in PACE]
        if self.aggregate == "labels":
            return [self.words(each) for each in values]
        if self.link:
            return [self.words(f"{self._short(self.link.end or 'feature')}={each}") for each in values]
        return [self.words(self._short(each)) for each in self.columns] or [self.name]

    def words(self, subject: str) -> str:
        rows, of = self.window.words(self.noun), f" of {self.noun}" if self.noun else ""
        if self.window.rows == 1 and self.aggregate in ("mean", "shares"):
            return f"{subject} of {rows}"
        return {
            "own": f"{subject}{of}",
            "age": f"age{of}",
            "pace": f"pace of the {self.noun}",
            "count": f"number of {rows.removeprefix('the ').removeprefix('all ')}",
            "sum": f"sum of {subject} over {rows}",
            "rate": f"{subject or 'number'} a day among the {self.noun} so far",
            "filled": f"share with a {subject} of {rows}",
            "labels": f"{subject or 'labels'} among {rows}",
            "shares": f"share by {subject} of {rows}",
        }.get(self.aggregate, f"{self.aggregate} {subject} of {rows}")

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        parts = {name: tuple(saved[name]) for name in ("columns", "sizes", "values")}
        route = Route(*(tuple(Link(*each) for each in links) for links in saved["route"]))
        link = saved["link"] and Link(*saved["link"])
        return cls(
            route, saved["noun"], saved["aggregate"], Window(*saved["window"]), link=link, rank=saved["rank"], **parts
        )

    def _short(self, name: str) -> str:
        """Without the name of its table."""
        return name.partition(".")[2] or name if not (table := self.route.end("")) else name.removeprefix(f"{table}.")


def distinct(names: Iterable[str]) -> Ids:
    """Two paths may have the same words."""
    found: dict[str, None] = {}
    for name in names:
        while name in found:
            name += "'"
        found[name] = None
    return Ids(found)
