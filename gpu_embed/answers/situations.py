"""Which nodes are unlike those that a predictor was tested on, and so need one that was fitted for their situation."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from gpu_embed.answers.examples import Examples
from gpu_embed.answers.nodes import Nodes
from gpu_embed.answers.predictor import Predictor
from gpu_embed.answers.sources import hop_need
from gpu_embed.data.graphs import Graph
from gpu_embed.data.relations import Hop

_MATTERS = 0.03  # of what moves the answers
_RARE = 0.02  # of the labelled nodes; a predictor has learnt what it means where more of them lack something
_MANY = 0.05  # of the run's own nodes that are asked about; fewer are not worth another fit
_MOST_FITS = 3
_FAR = 0.75  # from the middle of a range, in its widths
_FEWEST_GROUPS, _LARGEST_GROUPS = 30, 100  # a group gives one held-out label
_REPEATING = 0.1  # of the labelled nodes


class Situation(NamedTuple):
    without: frozenset[str] = frozenset()  # the cells and linked tables that the nodes lack
    only_vectors: bool = False
    repeats: bool = False  # whether they equal labelled rows, which the usual split keeps from helping their copies
    strangers: frozenset[str] = frozenset()  # the cell or table by which they are in groups that have no label


def by_situation(nodes: Nodes, usual: Predictor, are_new: bool) -> dict[Situation, np.ndarray]:
    """A mask of the nodes in each."""
    if usual.inputs.graph and usual.inputs.graph.times:  # the groups follow all who ask, and so later cases too
        return {Situation(): np.ones(len(nodes), bool)}
    found, examples = (
        {Situation(lack): mask for lack, mask in _by_lack(nodes, usual, are_new).items()},
        usual.inputs.examples,
    )
    for need, mask in _strangers(nodes, usual, are_new) if Situation() in found else ():
        whole = found[Situation()]
        found |= {Situation(): whole & ~mask, Situation(strangers=frozenset([need])): whole & mask}
    if Situation() in found and np.mean(examples.originals != np.arange(len(examples.nodes))) >= _REPEATING:
        repeats, whole = np.isin(nodes.keys(), examples.keys), found[Situation()]
        found |= {Situation(): whole & ~repeats, Situation(repeats=True): whole & repeats}
    return found


def far_outside(nodes: Nodes, mask: np.ndarray, predictor: Predictor) -> Iterator[tuple[str, int]]:
    """The numbers that matter, each with how many nodes lie far beyond the labelled ones. No fit was tested there."""
    labelled, moved = predictor.inputs.examples.nodes, predictor.summary["because"]
    if not (nodes.numbers and labelled.numbers) or predictor.inputs.examples.is_dated:
        return
    for place, name in enumerate(labelled.numbers.names):
        if moved.get(name, 0) >= _MATTERS:
            known = labelled.numbers.matrix[labelled.rows[labelled.rows >= 0], place]
            least, most = np.fmin.reduce(known), np.fmax.reduce(known)
            asked = nodes.numbers.matrix[nodes.rows[mask & (nodes.rows >= 0)], place]
            count = int(np.sum(np.abs(asked - (least + most) / 2) > _FAR * (most - least)))
            if count * len(known) > 3 * len(asked):  # more than a long tail would give
                yield name, count


class Groups(NamedTuple):
    need: str
    hop: Hop
    firsts: np.ndarray  # for each labelled node, the position of its group's first


def groups_by(examples: Examples, graph: Graph, needs: Collection[str]) -> list[Groups]:
    """The `needs` that make small groups, as a patient does of visits.

    The other cells give a group away too, so a predictor for new groups must be tested on whole ones.
    """
    found, labelled = [], examples.nodes
    for hop in (hop for hop in labelled.links if hop_need(graph, hop) in needs):
        edges = labelled.edges[hop]
        if ((counts := np.diff(edges.indptr)) <= 1).all():
            values = -1 - np.arange(len(labelled))
            values[counts > 0] = edges.indices
            _, first, kinds = np.unique(values, return_index=True, return_inverse=True)
            enough = len(np.unique(kinds[examples.validation_mask])) >= _FEWEST_GROUPS
            if enough and 1 / _LARGEST_GROUPS <= len(first) / len(labelled) < 1 - _REPEATING:
                found.append(Groups(hop_need(graph, hop), hop, first[kinds]))
    return found


def _strangers(nodes: Nodes, predictor: Predictor, are_new: bool) -> Iterator[tuple[str, np.ndarray]]:
    """Masks of the nodes whose group has no label, where that is commoner than it is for the labelled ones."""
    labelled, graph = predictor.inputs.examples.nodes, predictor.inputs.graph
    for need, hop, firsts in groups_by(predictor.inputs.examples, graph, _mattering(predictor)) if graph else ():
        own = nodes.edges[hop]
        mask = own @ np.isin(np.arange(own.shape[1]), labelled.edges[hop].indices) == 0
        alone = np.mean(np.bincount(firsts)[firsts] == 1)
        if 2 * alone + _MANY < (0.5 if are_new else mask.mean()):  # a new node's answer may not depend on the others
            yield need, mask


def _mattering(predictor: Predictor) -> list[str]:
    names, moved = dict[str, set[str]](), predictor.summary["because"]
    for source in predictor.sources.every:
        for need in source.needs:
            names.setdefault(need, set()).add(source.name)
    return sorted(need for need, own in names.items() if sum(moved.get(each, 0) for each in own) >= _MATTERS)


def _by_lack(nodes: Nodes, predictor: Predictor, are_new: bool) -> dict[frozenset[str], np.ndarray]:
    """A mask of the nodes for each set of cells and linked tables that some of them lack."""
    raw, labelled = predictor.inputs.raw, predictor.inputs.examples.nodes
    lacks = {}
    for need in _mattering(predictor):
        assert raw and predictor.inputs.graph
        present = raw.present(nodes, need)
        absent = np.ones(len(nodes), bool) if present is None else ~present
        if need in nodes.not_given:  # no rows of it then means that they are unknown, not that there are none
            lacks[need] = absent & (nodes.rows >= len(predictor.inputs.graph.ids))
        elif present is not None and absent.any() and (are_new or absent.mean() >= _MANY):
            lacks[need] = absent & (np.mean(raw.present(labelled, need)) > 1 - _RARE)  # type: ignore[arg-type]
    if not any(each.any() for each in lacks.values()):
        return {frozenset(): np.ones(len(nodes), bool)}
    patterns, kinds, counts = np.unique(np.array([*lacks.values()]).T, False, True, True, axis=0)
    rare = [each for each in np.argsort(-counts, kind="stable") if patterns[each].any()][_MOST_FITS - 1 :]
    patterns[rare] = patterns[rare].any(axis=0)  # the rarer patterns share one predictor, without all that they lack
    found: dict[frozenset[str], np.ndarray] = {}
    for kind, pattern in enumerate(patterns):
        own = frozenset(np.array([*lacks])[pattern].tolist())
        found[own] = found.get(own, False) | (kinds.ravel() == kind)
    return found
