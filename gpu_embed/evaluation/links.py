"""Link prediction: rank true links that a model never saw against pairs that are none, beside some heuristics."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.interactions import Interactions
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.data.relations import Relation
from gpu_embed.errors import InputError, notice, quietly, warn
from gpu_embed.evaluation.link_rivals import dot_products, heuristics
from gpu_embed.evaluation.options import LinkOptions
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.models import LQANR, LinkPredictor, SpectralCodes
from gpu_embed.options import checks_keywords
from gpu_embed.readers.attributed import read_attributed
from gpu_embed.readers.graph import read_graph
from gpu_embed.readers.pairs import read_pairs
from gpu_embed.tasks.link_scores import LinkTest
from gpu_embed.tasks.links import Edges
from gpu_embed.tasks.pairs import as_edges
from gpu_embed.vectors.base import require_count


@checks_keywords
def evaluate_links(
    model: LinkPredictor | SpectralCodes | LQANR,
    network: Any = None,
    *,
    test: Any = None,
    repeats: int | None = None,
    split: str | None = None,
    k: int = 20,
) -> pd.DataFrame:
    """Return a row for the `model` and one for each heuristic: auc in percent, mrr, hits@1, hits@10 and recall at `k`.

    With `test`, a fitted `LinkPredictor` is scored on those pairs. They are laid out as for its `predict`, and a column
    linked may mark some with 0 as no link. Otherwise edges of the `network` are hidden, by default of the model's own
    graph, and a model with the same options is fitted on the rest: `repeats` times, by default once, or ten times for
    codes. The `split` "uniform" hides a tenth of all edges, and "neighbours" a tenth of each node's.

    Codes score a pair by their dot product. They stand beside Adamic-Adar, or popularity where there are several types.

    >>> table = ge.evaluate_links(ge.SpectralCodes(for_="links", dim=16), ge.generate_attributed(200), repeats=1)
    """
    if not isinstance(model, LinkPredictor | SpectralCodes | LQANR):
        name = type(model).__name__
        raise InputError(
            f"Links are scored for LinkPredictor, SpectralCodes or LQANR, not {name}. A log has `evaluate_ranking`."
        )
    require_count(k)
    if test is None:
        rows = _on_hidden_edges(model, network, repeats, split, k)
    elif not isinstance(model, LinkPredictor):
        raise InputError("Only a LinkPredictor is scored on `test` pairs. Codes are fitted anew, without some edges.")
    elif network is not None or repeats is not None or split is not None:
        raise InputError("With `test`, the model is scored as it was fitted, so nothing is left to `split` or repeat.")
    else:
        trial = trial_on(model, test)
        rows = _rows(trial, {model.kind: model._scorer()} | heuristics(trial.edges), k)
    methods = pd.DataFrame(rows).groupby("method", sort=False)
    table = methods.mean()
    table.insert(1, "auc_std", methods["auc"].std(ddof=0))
    return table.reset_index()


def trial_on(model: LinkPredictor, test: Any) -> LinkTest:
    """Of the user's pairs, less the links that the model was given."""
    with plain_torch():
        scorer = model._scorer()
    edges, keys = scorer.scene.edges, scorer.scene.numbering.keys
    named = read_pairs(test, edges.numbering.graph)
    pairs, linked = as_edges(named, edges.numbering), named.linked()
    seen = edges.has(pairs) | np.isin(keys(pairs), keys(edges.numbering.both_ways(scorer.validation)))
    if (known := seen & linked).any():
        warn(f"{known.sum():,} test links are among the run's edges or validation links, and are left out.")
    strange = edges.numbering.is_stranger(np.maximum(pairs.sources, pairs.targets))
    if not (linked & ~known & ~strange).any():
        raise InputError(f"{named.sheet.name} has no new link between two nodes that the run knows.")
    if strange.any():
        notice(
            f"{strange.sum():,} test pairs name an unknown node. No list can hold one, so such a link counts as missed."
        )
    others, random = None if linked.all() else pairs.take(~linked), np.random.default_rng(model.options.seed)
    return LinkTest(edges, pairs.take(linked & ~known), others, random, also_true=scorer.validation)


def _on_hidden_edges(model: Any, network: Any, repeats: int | None, split: str | None, k: int) -> list[dict[str, Any]]:
    codes, rows = not isinstance(model, LinkPredictor), []
    chosen = LinkOptions(repeats=(10 if codes else 1) if repeats is None else repeats, split=split or "uniform")
    if codes and network is None:
        raise InputError("Codes keep no edges. Give the network too.")
    graph = model._result.graph if network is None else read_linked(network) if codes else _as_graph(network)
    edges = Edges.of(graph if isinstance(graph, Graph) else Graph.from_attributed(graph))
    typed = len(edges.numbering.spans) > 1
    if codes and len(edges.numbering.graph.relations) > 1:
        notice("Codes take all relations as one. A run of `gpu-embed links` tells them apart.")
    for repeat in range(chosen.repeats):
        random = np.random.default_rng([model.options.seed, repeat])
        hidden = edges.tenth(chosen.split, random)
        rest, fresh = edges.graph_without(hidden), type(model)(**model.options.as_dict())
        trial = LinkTest(edges.without(hidden), edges.links.take(hidden), None, random, sample=True)
        rivals: dict[str, Any] = heuristics(trial.edges)
        if codes:
            own, rival = fresh.fit(_as_one_type(rest)).embedding.vectors, "popularity" if typed else "adamic-adar"
            rows += _rows(trial, {model.kind: dot_products(trial.edges, own), rival: rivals[rival]}, k)
        else:
            with plain_torch(), quietly():  # its notices would be about the lessened graph
                rows += _rows(trial, {model.kind: fresh.fit(rest)._scorer()} | rivals, k)
    return rows


def _rows(trial: LinkTest, methods: dict[str, Any], k: int) -> list[dict[str, Any]]:
    with plain_torch():
        return [{"method": name} | trial.scores(method, k) for name, method in methods.items()]


def read_linked(source: Any, features: Any = None, **reading: Any) -> AttributedNetwork | Graph:
    """For codes: a graph where there are several types or relations, and else an attributed network."""
    if isinstance(source, Graph | AttributedNetwork | Interactions):
        return _as_graph(source)
    if features is None and not (reading.get("id") and reading.get("edges")):  # such a table describes linked nodes
        with suppress(InputError), quietly():  # the other reader reports the fault
            graph = read_graph(source, **reading)
            if len(graph.nodes) > 1 or len(graph.relations) > 1:
                return graph
    return read_attributed(source, features, **reading)


def _as_graph(source: Any) -> Graph:
    if isinstance(source, Interactions):
        return Graph({"user": source.users, "item": source.items}, (Relation("had", "user", "item", source.matrix),))
    return source if isinstance(source, Graph) else read_graph(source)


def _as_one_type(graph: Graph) -> AttributedNetwork:
    """The nodes of one type after those of another. The features of several types are left out."""
    edges = Edges.of(graph)
    count, first = edges.numbering.strangers[0], next(iter(graph.nodes))
    plain = len(graph.relations) == 1 and graph.relations[0].symmetric and len(graph.nodes) == 1
    links = graph.relations[0].matrix if plain else edges.pooled[:count, :count]
    if len(graph.nodes) == 1 and (own := graph.features.get(first)):
        return AttributedNetwork(graph.nodes[first], links, own.matrix, own.names, name=graph.name)
    blank = sparse.csr_array((count, 0), dtype=np.float32)
    return AttributedNetwork(Ids.numbered(count), links, blank, Ids([]), name=graph.name)
