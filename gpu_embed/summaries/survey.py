"""Which summaries some dated tables offer. Paths, windows and vocabularies follow what the fitted cases can see."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
import torch
from scipy import sparse

from gpu_embed.errors import notice, warn
from gpu_embed.summaries.history import History
from gpu_embed.summaries.summary import SPARE, START, USUAL, Link, Route, Summary, Window
from gpu_embed.summaries.tables import Tables

LAST_ROWS = 1, 3, 10, 30
DURATIONS = 1 / 1440, 1 / 144, 1 / 24, 1 / 4, 1.0, 7.0, 30.0, 90.0, 365.0, 1095.0, 3650.0  # days
MOST_DURATIONS = 4
MOST_NEAR, MOST_FAR = 12, 8  # routes of one hop to many rows, and longer ones
MOST_NUMBERS, MOST_SHARES, MOST_VALUES = 24, 8, 20_000  # of a linked table, of one of its roles, and of a row's own
MOST_COLUMNS = 400  # of numbers, for a predictor
_HARDLY = 0.002  # of the cases
_SAME_TIME = 0.01  # days, more than the rounding of a date in float32
_PICKS, _SAMPLE = 8, 20_000  # rows that stand for one case's history, and for a table


def survey(history: History, horizon: float | None) -> dict[str, Summary]:
    """By the names under which a run stores them, the likeliest first.

    `history` is of a sample of the cases that may be fitted on.
    """
    tables, anchors = history.tables, list(_anchors(history))
    summaries = [each for anchor in anchors for each in _of_anchor(history, anchor)]
    found = [route for anchor in anchors for route in routes(tables, anchor)]
    near = _reached(history, [each for each in found if _is_near(each)], MOST_NEAR)
    _warn_of_no_history(history, [each for each in found if _is_near(each)])
    far = _reached(history, sorted((each for each in found if not _is_near(each)), key=_length), MOST_FAR)
    for route, noun in nouns(tables, near + far).items():
        end = route.end(tables.target)
        # Cases that hold nothing but their labels say little of each other.
        first = route in near and (end != tables.target or bool(tables.numbers(end)))
        summaries += _of_route(history, route, noun, horizon, first)
    if not any(each.rank == START for each in summaries):
        warn(
            f"Nothing was known of the rows of {tables.target} at their times: they have no column that differs, and "
            "no linked row is as early. Check the `time` of each table."
        )
        summaries.append(Summary(Route(()), "", "age", rank=START))
    # Within a rank the routes take turns, so that a limit on their number leaves each its first ones.
    counters: dict[tuple[Route, int], Iterator[int]] = defaultdict(count)
    turns = [next(counters[each.route, each.rank]) for each in summaries]
    order = sorted(range(len(summaries)), key=lambda place: (summaries[place].rank, turns[place]))
    return {f"summary{place}": summaries[place] for place in order}


def for_predictor(summaries: dict[str, Summary], planned: Collection[str]) -> list[Summary]:
    """Those that a run starts from and that its planner chose, by their words, and as many others as have room."""
    chosen, room = [], MOST_COLUMNS
    for each in sorted(summaries.values(), key=lambda each: START if each.name in planned else each.rank):
        if (room := room - each.width) >= 0 or each.name in planned or each.rank == START:
            chosen.append(each)
    return chosen


def _anchors(history: History) -> Iterator[tuple[Link, ...]]:
    """The row itself, what it names, what that names, and what the latest of their own rows names."""
    tables = history.tables

    def above(anchor: tuple[Link, ...]) -> Iterator[tuple[Link, ...]]:
        for link in tables.links(Route(anchor).end(tables.target), backward=False):
            if anchor and (link.end not in tables.names or link == anchor[-1].reverse()):
                continue
            counts = history.reach(Route(anchor, (link,)))[1].count
            if 0 < counts.sum() <= 1.05 * counts.count_nonzero():  # not a list or a text
                yield (*anchor, link)

    parents = list(above(()))
    yield from [(), *parents, *(each for parent in parents for each in above(parent))]
    for anchor in (), *parents:
        for link in tables.links(Route(anchor).end(tables.target), backward=True):
            if link.end != tables.target and _is_dated(history, Route(anchor, (link,))):
                yield from above((*anchor, link))


def routes(tables: Tables, anchor: tuple[Link, ...]) -> Iterator[Route]:
    """To the rows that name the anchor, to the rows that name those, and from either to what they name."""
    if _has_latest(anchor):  # as far as a path goes: only back to rows like the latest one
        if anchor[-1].end not in tables.sources.get(anchor[-1].start, ()):  # else they are all of its one moment
            yield Route(anchor, (anchor[-1].reverse(),))
        return
    for first in tables.links(Route(anchor).end(tables.target), backward=True):
        further = [link for link in tables.links(first.end, backward=True) if link.source != tables.target]
        for reach in [(first,), *((first, link) for link in further)]:
            yield Route(anchor, reach)
            for link in tables.links(reach[-1].end, backward=False):
                if link != reach[-1].reverse() and (tables.numbers(link.end) or tables.value_links(link.end)):
                    yield Route(anchor, (*reach, link))


def _is_near(route: Route) -> bool:
    return len(route.reach) == 1 and not _has_latest(route.anchor)


def _length(route: Route) -> int:
    return len(route.anchor) + len(route.reach)


def _reached(history: History, routes: list[Route], most: int) -> list[Route]:
    found: list[Route] = []
    for route in routes:
        if len(found) < most and history.reach(route)[1].count.any():
            found.append(route)
    return found


def _warn_of_no_history(history: History, near: list[Route]) -> None:
    tables = history.tables
    dated = [each for each in near if each.end("") != tables.target and np.isfinite(tables.times[each.end("")]).any()]
    if dated and all((history.reach(each)[1].count > 0).float().mean() < _HARDLY for each in dated):
        warn(
            f"Hardly any row of {' or '.join(sorted({each.end('') for each in dated}))} was known at the time of its "
            f"case. If the time of {tables.target} is when each began, as a sign-up is, leave it out and give `as_of`."
        )


def _is_dated(history: History, route: Route) -> bool:
    lines, spans = history.reach(route)
    return bool(((spans.count > 0) & (lines.moments(spans.end - 1).abs() < 2**59)).any())


def nouns(tables: Tables, found: list[Route]) -> dict[Route, str]:
    """The rows at each route's end in words, with no more of its path than tells it from the others."""
    ends = Counter([tables.target, *(route.end(tables.target) for route in found if _is_near(route))])
    return {route: _noun(route, not _is_near(route) or ends[route.end(tables.target)] > 1) for route in found}


def _noun(route: Route, whole: bool) -> str:
    """Such as "results", or in `whole` "results with the same constructorId as the last one"."""
    noun = " of the ".join(link.end for link in reversed(route.reach))
    if not whole:
        return noun
    if not route.anchor:
        return f"{noun} by {_column(route.reach[0])}" if _is_near(route) else noun
    return f"{noun} with the same {_column(route.anchor[-1])}" + " as the last one" * _has_latest(route.anchor)


def _has_latest(anchor: tuple[Link, ...]) -> bool:
    return any(link.backward for link in anchor)


def _column(link: Link) -> str:
    name = link.relation if link.relation.startswith(f"{link.source}.") else link.target
    return name.removeprefix(f"{link.source}.")


def _of_anchor(history: History, anchor: tuple[Link, ...]) -> Iterator[Summary]:
    tables, route = history.tables, Route(anchor)
    kind, rows = route.end(tables.target), history.anchors(anchor)
    if kind not in tables.names or not len(rows := rows[rows >= 0]):
        return
    latest = "".join(f" of the last of the {link.end}" for link in anchor if link.backward)
    own = partial(Summary, route, f"the row in {kind}{latest}" if anchor else "", rank=SPARE if latest else START)
    columns = tuple(_varying(tables, kind, rows, MOST_NUMBERS if anchor else None))
    if columns := _without_later_dates(history, own("own", columns=columns)):
        yield own("own", columns=columns)
    if (ages := history.columns(own("age")).nan_to_num()).amax() > ages.amin() and not latest:
        yield own("age")
    for link in tables.value_links(kind):
        if values := _commonest(tables, link, rows, MOST_SHARES if latest else MOST_VALUES):
            yield own("own", link=link, values=values)


def _without_later_dates(history: History, own: Summary) -> tuple[str, ...]:
    """A row with no time is always known, but a date in it that is later than a case cannot have been."""
    tables, left_out = history.tables, set[str]()
    timeless = np.isneginf(tables.times[own.route.end(tables.target)]).all()
    for name in tables.dates.intersection(own.columns):
        ages = history.columns(replace(own, columns=(name,))).nan_to_num()
        if ages.abs().max() < _SAME_TIME:  # the case's own time
            left_out.add(name)
        elif timeless and ages.min() < -_SAME_TIME:
            notice(f"Left out {name}, which has dates later than the cases that would read them.")
            left_out |= {name, f"{name} month", f"{name} weekday"}
    return tuple(name for name in own.columns if name not in left_out)


def _of_route(history: History, route: Route, noun: str, horizon: float | None, first: bool) -> Iterator[Summary]:
    tables, near, kind = history.tables, _is_near(route), route.reach[-1].end
    of, (lines, spans) = partial(Summary, route, noun, rank=USUAL if first else SPARE), history.reach(route)
    start = SPARE if not first else USUAL if kind == tables.target else START
    picks = spans.first + (spans.count * torch.arange(1, _PICKS + 1, device=history.device)[:, None] - 1) // _PICKS
    rows = np.unique(lines.rows[picks[:, spans.count > 0]].cpu().numpy())
    whole, lasts, durations = Window(), [], []
    if dated := _is_dated(history, route):
        counts, since_first, since_last = history.columns(of("pace"))[spans.count > 0, :3].T.cpu().numpy()
        lasts = [Window(rows=each) for each in LAST_ROWS if each < np.quantile(counts, 0.9)]
        durations = [Window(days=days) for days in _durations(since_last, since_first, horizon)]
    if not near:
        lasts, durations = lasts[-2:], durations[len(durations) // 2 :][:1]
    elif kind == tables.target and horizon:
        yield from (of("labels", Window(rows=each), rank=USUAL) for each in LAST_ROWS)
    calm = [Window(days=horizon or durations[0].days)] if near and durations else []
    recent = [whole, *lasts[:3]][-1] if lasts[1:] else whole
    if route.reach[-1].backward:
        yield of("pace" if dated else "count", rank=start)
        yield from (of("count", window) for window in durations)
        yield from (of("rate", window) for window in calm)
    if sizes := _varying(tables, kind, rows, MOST_NUMBERS):
        numbers = partial(of, columns=tuple(sizes), sizes=tuple(sizes.values()))
        yield numbers("mean", recent, rank=start)
        yield from (numbers("mean", window) for window in (whole, *lasts) if window != recent)
        yield from (numbers("mean", window, rank=SPARE) for window in durations)
        if amounts := {name: size for name, size in sizes.items() if not tables.is_calendar(name)}:
            for window in (whole, *durations) if near else durations or [whole]:
                yield of("sum", window, tuple(amounts), tuple(amounts.values()))
            yield from (of("rate", window, tuple(amounts), tuple(amounts.values())) for window in calm)
        for window in [whole, *(each for each in lasts if each.rows == 10)] if near else []:
            yield from (numbers(aggregate, window, rank=SPARE) for aggregate in ("least", "largest"))
        if gappy := _gappy(tables, kind, rows, list(sizes)):
            yield from (of("filled", window, gappy) for window in (whole, *lasts))
    for link in tables.value_links(kind):
        if link.reverse() != route.reach[-1] and (values := _commonest(tables, link, rows, MOST_SHARES)):
            for window in whole, *lasts:
                rank = start if window == recent else USUAL if first and window.rows not in (3, 30) else SPARE
                yield of("shares", window, link=link, values=values, rank=rank)


def _durations(since_last: np.ndarray, since_first: np.ndarray, horizon: float | None) -> list[float]:
    """From about the wait since a case's last row, below which most windows are empty, to its whole history."""
    low, high = np.quantile(since_last, 0.2), np.quantile(since_first, 0.8)
    fitting = [days for days in DURATIONS if max(low, high / 1000) <= days < high]
    if len(fitting) > MOST_DURATIONS:
        fitting = [fitting[place] for place in np.linspace(0, len(fitting) - 1, MOST_DURATIONS).astype(int)]
    if horizon and horizon < high:
        fitting = [horizon, *(days for days in fitting if not 0.7 < days / horizon < 1.4)]
    return sorted(fitting)


def _varying(tables: Tables, kind: str, rows: np.ndarray, most: int | None) -> dict[str, float]:
    """The columns of numbers that differ among these rows, each with how large it usually gets."""
    found, numbers = {}, tables.numbers(kind)
    for name, column in (
        zip(numbers.names, numbers.matrix[rows[:: 1 + len(rows) // _SAMPLE]].T, strict=True) if numbers else ()
    ):
        filled = column[~np.isnan(column)]
        if len(filled) and (len(filled) < len(column) or filled.min() < filled.max()):
            found[name] = float(np.quantile(np.abs(filled[filled != 0]), 0.99)) if filled.any() else 1.0
    return dict([*found.items()][:most])


def _gappy(tables: Tables, kind: str, rows: np.ndarray, columns: list[str]) -> tuple[str, ...]:
    numbers = tables.numbers(kind)
    assert numbers
    blanks = np.isnan(numbers.matrix[rows][:, numbers.names.rows(columns)]).mean(axis=0)
    return tuple(name for name, share in zip(columns, blanks, strict=True) if share > 0.01)


def _commonest(tables: Tables, link: Link, rows: np.ndarray, most: int) -> tuple[int, ...]:
    """The checksums of the values that most of these rows have, if two or more do. They also settle ties."""
    matrix = sparse.csr_array(tables.matrix(link)[rows])
    counts, checksums = np.bincount(matrix.indices, minlength=matrix.shape[1]), tables.checksums(link)
    shared = np.flatnonzero((counts > 1) & ((counts < len(rows)) | (not link.target)))
    return tuple(dict.fromkeys(checksums[shared[np.lexsort((checksums[shared], -counts[shared]))]][:most].tolist()))
