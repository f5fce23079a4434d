"""Which nodes are unlike those that a predictor was tested on, and so need one that was fitted for their situation."""

from typing import NamedTuple

import numpy as np

from gpu_embed.answers.nodes import Nodes
from gpu_embed.answers.predictor import Predictor

_MATTERS = 0.03  # of what moves the answers
_RARE = 0.02  # of the labelled nodes; a predictor has learnt what it means where more of them lack something
_MANY = 0.05  # of the run's own nodes that are asked about; fewer are not worth another fit
_MOST_FITS = 3
_REPEATING = 0.1  # of the labelled nodes


class Situation(NamedTuple):
    without: frozenset[str] = frozenset()  # the cells and linked tables that the nodes lack
    only_vectors: bool = False
    repeats: bool = False  # whether they equal labelled rows, which the usual split keeps from helping their copies


def by_situation(nodes: Nodes, usual: Predictor, are_new: bool) -> dict[Situation, np.ndarray]:
    """A mask of the nodes in each."""
    if usual.inputs.graph and usual.inputs.graph.times:  # the groups follow all who ask, and so later cases too
        return {Situation(): np.ones(len(nodes), bool)}
    found, examples = (
        {Situation(lack): mask for lack, mask in _by_lack(nodes, usual, are_new).items()},
        usual.inputs.examples,
    )
    if Situation() in found and np.mean(examples.originals != np.arange(len(examples.nodes))) >= _REPEATING:
        repeats, whole = np.isin(nodes.keys(), examples.keys), found[Situation()]
        found |= {Situation(): whole & ~repeats, Situation(repeats=True): whole & repeats}
    return found


def _by_lack(nodes: Nodes, predictor: Predictor, are_new: bool) -> dict[frozenset[str], np.ndarray]:
    """A mask of the nodes for each set of cells and linked tables that some of them lack."""
    raw, labelled, moved = predictor.inputs.raw, predictor.inputs.examples.nodes, predictor.summary["because"]
    names: dict[str, set[str]] = {}
    for source in predictor.sources.every:
        for need in source.needs:
            names.setdefault(need, set()).add(source.name)
    lacks = {}
    for need in sorted(need for need, own in names.items() if sum(moved.get(each, 0) for each in own) >= _MATTERS):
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
