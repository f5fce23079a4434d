"""All that knows an older format. A result is brought up to date as it is read, and its files stay until a save."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse

from gpu_embed.algebra.path_choice import PathChoice
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.contents import contents, realigned
from gpu_embed.data.edits import NewData, titles_for
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import NODE, Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.interactions import ITEM, USER, Interactions
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import EdgeType, StarNetwork
from gpu_embed.data.relations import path_name
from gpu_embed.data.tfidf import column_counts
from gpu_embed.errors import quietly
from gpu_embed.runs.parts import data_bundle, vectors_from
from gpu_embed.vectors.base import Vectors

FORMAT_VERSION = 2
NEWER_CHECKSUMS = ("rows",)  # that an identity of format 1 lacks


def upgraded_facts(meta: dict[str, Any]) -> dict[str, Any]:
    """The part `run` of a result's JSON."""
    if "format" in (run := meta["run"]):
        return run
    about = run["about"] | {"edited": "edited" in meta}
    if (summary := run["summary"])["kind"] == "recommender":
        about, summary = with_stable_tastes([about | {"network": "log"}, summary], summary["actions"])
    inputs = run.get("inputs", [(run["summary"].get("data", {}).get("name", ""), -1)])
    return {"format": FORMAT_VERSION, "about": about, "summary": summary, "inputs": inputs}


def upgraded(result: Bundle) -> Bundle:
    """Format 1 kept the data in each model's own way, and the fitted vectors beside the edited ones."""
    if "format" in (run := result.meta["run"]):
        return result
    stored = [_with_cells(result.part(name)) for name in ("embedding", "edited") if name in result.meta]
    fitted = vectors_from(stored[0])
    vectors = vectors_from(stored[1]) if stored[1:] else fitted
    graph, model = _data_and_model(result, fitted)
    sums = result.optional("contents", lambda part: part.matrix().view(np.uint64))
    sums = contents(graph, "graph") if run["about"]["network"] == "graph" else sums
    labels, validation = (result.optional(name, Labels.from_bundle) for name in ("labels", "validation"))
    seen = result.part("seen") if "seen" in result.meta else _seen(result.part("model"), labels, run["summary"])
    if vectors is not fitted:
        graph, removed = _with_added(graph, result, vectors), fitted.ids[vectors.ids.rows(fitted.ids) < 0]
        labels, validation = (each and each.erasing(removed) for each in (labels, validation))
        sums = None if sums is None else realigned(sums, fitted._same_rows(vectors))
    return Bundle.join(
        run=Bundle(upgraded_facts(result.meta)),
        embedding=stored[-1],
        data=data_bundle(replace(graph, labels=labels, validation=validation, recipe=run["recipe"]), vectors),
        contents=None if sums is None else Bundle.of_matrix(sums.view(np.int64)),
        seen=seen,
        model=model,
    )


def _with_cells(vectors: Bundle) -> Bundle:
    """A compressed index's first book serves as its cells. No recall was measured for them, so it still scans all."""
    if vectors.meta["class"] != "Compressed":
        return vectors
    spreads = torch.ones(256, dtype=torch.float32, device="cpu")
    return Bundle({"unit": False, "probing": {}} | vectors.meta, vectors.tensors | {"books.spreads": spreads})


def _data_and_model(result: Bundle, fitted: Vectors) -> tuple[Graph, Bundle]:
    model = result.part("model")
    if "graph" in model.meta:
        graph = Graph.from_bundle(model.part("graph"))
        return graph, Bundle.join(encoder=_named_views(model.part("encoder"), graph), search=model.part("search"))
    if "log" in model.meta:
        dials = with_stable_tastes(model.meta["filter"], result.meta["run"]["summary"]["actions"])
        return _log(model.part("log")).graph, replace(model, meta=model.meta | {"filter": dials})
    if "edges" in model.meta:
        types = _star_edges(model.part("edges"))
        columns = (result.optional(name, Features.from_bundle) for name in ("features", "numbers"))
        old, about = model.part("projector"), {"types": [*types], "centers": len(fitted)}
        projector = Bundle.join(
            tables=replace(old, meta=old.meta | about),
            features=model.optional("features", lambda part: part),
            **{f"counts{at}": Bundle.of_matrix(column_counts(each.matrix)) for at, each in enumerate(types.values())},
        )
        graph = StarNetwork(fitted.ids, types, None, None, "", fitted.titles, *columns)._as_graph()
        return graph, Bundle.join(projector=projector, search=model.part("search"))
    model.meta.get("codes", model.meta).get("inputs", {})["nodes"] = len(fitted)
    return Graph({NODE: fitted.ids}, (), target=NODE, titles=fitted.titles), model


def _star_edges(bundle: Bundle) -> dict[str, EdgeType]:
    types, rest = {}, Ids(bundle.tables["attributes"]["id"])
    for kind, (name, size) in enumerate(bundle.meta["types"]):
        columns, starts = (bundle.tensors[f"{part}.{kind}"].numpy() for part in ("columns", "starts"))
        matrix = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(starts) - 1, size))
        types[name], rest = EdgeType(rest[:size], matrix), rest[size:]
    return types


def _log(bundle: Bundle) -> Interactions:
    about, rest, named = bundle.meta["about"], Ids(bundle.tables["about.ids"]["id"]), {}
    for name, count in about["ids"]:
        named[name], rest = rest[:count], rest[count:]
    attributes = {
        kind: EdgeType(named[f"attribute{place}"], bundle.part(f"attribute{place}").matrix())
        for place, kind in enumerate(about["attributes"])
    }
    pairs = bundle.part("matrix").matrix(), bundle.optional("times", Bundle.matrix)
    return Interactions(named["users"], named["items"], *pairs, attributes, named.get("titles"), name=about["name"])


def with_stable_tastes(facts: Any, actions: Sequence[str]) -> Any:
    """Format 1 named a recommender's low-pass filters by their ranks, which its `actions` list from the widest down."""
    text = json.dumps(facts)
    ranks = [found[1] for name in actions if (found := re.fullmatch(r"blur over (\d+) tastes", name))]
    names = "all tastes", "a third of the tastes", "a ninth of the tastes", "the broadest tastes"
    for rank, name in zip(ranks, names, strict=False):
        text = re.sub(rf'"(blur over |blur less over |){rank} tastes"', rf'"\1{name}"', text)
    return json.loads(text)


def _with_added(graph: Graph, result: Bundle, vectors: Vectors) -> Graph:
    """The part `added` holds all the edges, with those of added rows. Removed nodes stay, without their vectors."""
    target = graph.choose_target()
    if "added" in result.meta:
        added = Graph.from_bundle(result.part("added").part("graph"))
        if target == ITEM and added.target != ITEM:
            added = StarNetwork._from_graph(added)._as_graph(ITEM, USER)
        with quietly():
            graph = NewData(added, {target: added.ids}).after(graph)
    return replace(graph, titles=titles_for(graph.ids, vectors, graph))


def _seen(model: Bundle, labels: Labels | None, summary: dict[str, Any]) -> Bundle:
    """Release ed06a06 kept no record of the labels that a run had seen. In doubt, a label counts as seen."""
    if labels is None or not (summary["kind"] == "curriculum" or "origin" in model.meta):
        return Bundle()
    if held := summary.get("holdout"):  # its split again
        labels = labels.split((held["labels"] + 0.5) / len(labels), summary["options"]["seed"])[1]
    shaping = np.zeros(len(labels), bool)
    if "shaping.ids" in model.tables:
        shaping = Ids(model.tables["shaping.ids"]["id"]).rows(labels.ids) >= 0
    elif "origin.calibration" in model.tables:
        shaping = Ids(model.tables["origin.calibration"]["id"]).rows(labels.ids) < 0
    return Bundle(tables={"nodes": pa.table({"id": labels.ids.array, "shaping": shaping})})


# Format 1 listed a view's tensors in the order of its steps. For each title: the stable name, and the possible steps.
_SPARSE = "table" + " mean scale whitening mean scale" * 2 + " mean scale"
_DENSE = "quantiles spread mean scale", "quantiles spread mean scale axes mean scale"
_WAVES = "quantiles mean scale", "quantiles mean scale axes mean scale"
_VIEWS = {
    r"(features|numbers)": (r"own:\1", _SPARSE, *_DENSE),
    r"(features|numbers) along (.*)": (r"near:\1:\2", _SPARSE, *_DENSE),
    r"(features|numbers), on their smooth axes": (r"axes:\1", "table mean scale"),
    r"(features|numbers), bent": (r"bent:\1", *_WAVES),
    r"(features|numbers|all signals), (carried|smoothed) along (.*?)(?: (\d) times)?": (
        "",
        "mean scale",
        "spread mean scale",
    ),
    r"all signals": ("joint", "axes mean scale"),
    r"degrees": ("degrees", *_WAVES),
    r"the neighbours' degrees": ("near:degrees", *(f"mean scale {each}" for each in _WAVES)),
    r"a constant": ("constant", ""),
    r"LINE along (.*)": (r"line:\1", "table mean scale"),
    r"(.*)": (r"path:\1", _SPARSE),
}


def _named_views(encoder: Bundle, fitted: Graph) -> Bundle:
    """Format 1 knew a view by its title, and chose the paths anew from the fitted graph, as `PathChoice` still does."""
    choice = PathChoice.of(fitted)
    hop = choice.pooled(fitted).hop
    ends = {f"path:{path_name([*map(hop, path)])}": hop(path[-1]).target for path in choice.paths}
    every_link = "+".join(path_name([*map(hop, loop)]) for loop in choice.loops if len(loop) <= 2)
    tensors = (encoder.tensors[str(place)] for place in range(len(encoder.tensors) - 1))
    names, views = {}, {}
    for place, (title, count) in enumerate(encoder.meta["tapes"]):
        found = next(filter(None, (re.fullmatch(pattern, title, re.DOTALL) for pattern in _VIEWS)))
        template, *orders = _VIEWS[found.re.pattern]
        if not (name := found.expand(template)):
            word, done, way, times = found.groups()
            kind, loops = "carry" if done == "carried" else "smooth", every_link if way == "every link" else way
            name = f"{kind}:{word.replace('all signals', 'joint')}:{loops}:{times or 1}"
        steps = next(order.split() for order in orders if len(order.split()) == count)
        rows_of = fitted.target if name.startswith("line:") else ends.get(name, ends.get(name.rstrip("'")))
        own = {f"{step}{steps[:done].count(step)}": next(tensors) for done, step in enumerate(steps)}
        names[title], views[f"view{place}"] = name, Bundle({"version": 1, "rows_of": rows_of}, own)
    about = {
        "names": [names[title] for title in encoder.meta["views"]],
        "choice": asdict(choice),
        "views": [*names.values()],
    }
    return Bundle.join(own=Bundle(about, {"matrix": encoder.tensors["matrix"]}), **views)


def unlisted_actions(names: Sequence[str]) -> list[str]:
    """Today's star actions in the order of release ed06a06, whose checkpoints held only their numbers."""
    types = [name.partition(":")[2] for name in names if name.startswith(("more:", "propagate:"))]
    by_type = [f"{verb}:{each}" for each in dict.fromkeys(types) for verb in ("more", "less", "propagate")]
    typed = [name for name in names if name.startswith(("line:", "follow:"))]
    order = "spectral", "random", *by_type, *typed, "whiten", "sharpen", "merge", "labels"
    return [name for name in order if name in names]
