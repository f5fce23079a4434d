"""The methods that `compare` knows by name: ours, the baselines and those of the curriculum paper's section 5."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gpu_embed.curriculum.settings import resolve
from gpu_embed.data.graphs import Graph
from gpu_embed.data.networks import StarNetwork
from gpu_embed.evaluation.baselines import tfidf_svd
from gpu_embed.evaluation.compare.node2vec import best_node2vec, weighted_node2vec
from gpu_embed.evaluation.compare.options import GRAPH_METHODS, QUICK_METHODS
from gpu_embed.evaluation.compare.trial import Method, Result, Trial
from gpu_embed.models.curriculum import Curriculum
from gpu_embed.models.meta_paths import MetaPaths
from gpu_embed.tasks.numbers import NUMBERS
from gpu_embed.tasks.task import Task

_POLICIES = {"drl": "drl", "drl-p": "planning", "drl-l": "learning", "greedy": "greedy"}
_GRAPH_POLICIES = _POLICIES | {"random": "random", "start": "start"}
_PAPER_POLICIES = _POLICIES | {"rand": "random", "brute-force": "brute-force", "line-weight": "weighted"}
PAPER_METHODS = (*_PAPER_POLICIES, "drl-shuf", "line", "node2vec", "node2vec-weight")
_KEPT = "curriculum", "reward", "simulations"


def methods_for(network: StarNetwork | Graph, scoring: Task) -> dict[str, Method]:
    return {
        "default": planned,
        **(_graph_methods() if isinstance(network, Graph) else _star_methods(network)),
        "tfidf-svd": lambda trial: Result(tfidf_svd(trial.network, trial.options.dim, trial.options.seed)),
        scoring.guess_name: lambda trial: Result(None),
    }


def method_names(given: Sequence[str] | str | None, on_graph: bool, scoring: Task) -> list[str]:
    """The methods that were asked for, with "paper" spelt out, or else the usual ones."""
    if given is None:
        usual = GRAPH_METHODS if on_graph else QUICK_METHODS
        return [name for name in usual if not (scoring is NUMBERS and name == "semi-supervised")]
    paper = [*_GRAPH_POLICIES, "drl-shuf"] if on_graph else list(PAPER_METHODS)
    asked = map(str.strip, [given] if isinstance(given, str) else given)
    return [name for each in asked for name in (paper if each == "paper" else [each])]


def _graph_methods() -> dict[str, Method]:
    def label_free(trial: Trial) -> Result:
        return planned(replace(trial, network=replace(trial.network, validation=None), labels=None))

    policies: dict[str, Method] = {name: partial(planned, policy=policy) for name, policy in _GRAPH_POLICIES.items()}
    return policies | {"drl-shuf": partial(shuffled, source="drl"), "label-free": label_free}


def _star_methods(network: StarNetwork) -> dict[str, Method]:
    paper: dict[str, Method] = {
        **{name: partial(planned, policy=policy) for name, policy in _PAPER_POLICIES.items()},
        "drl-shuf": partial(shuffled, source="drl"),
        "line": _best_line,
        **{f"line:{name}": partial(_line, edge_type=name) for name in network.types},
        "node2vec": best_node2vec,
        "node2vec-weight": weighted_node2vec,
    }
    return {
        "label-free": lambda trial: planned(replace(trial, labels=None), semi_supervised=False),
        "semi-supervised": partial(planned, semi_supervised=True),
        **{name: on_line_steps(method) for name, method in paper.items()},
    }


def on_line_steps(method: Method) -> Method:
    """The method with the paper's actions, whatever the options say of ours."""
    return lambda trial: method(trial.changed(actions="line", without=()))


def planned(trial: Trial, *, replay: list[str] | None = None, reward: Callable | None = None, **changes: Any) -> Result:
    kind = MetaPaths if isinstance(trial.network, Graph) else Curriculum
    model = kind(replay=replay, reward=reward, **trial.options.as_dict() | changes)
    summary = model.fit(trial.network, trial.labels).summary
    details = {name: summary[name] for name in _KEPT} | {"actions": len(summary["actions"])}
    return Result(model.embedding.vectors, summary["samples"], details)


def shuffled(trial: Trial, source: str) -> Result:
    """The curriculum that `source` planned with this seed, in a random order."""
    return planned(trial, replay=trial.earlier(source)["curriculum"], shuffle=True)


def _line(trial: Trial, edge_type: str) -> Result:
    steps = resolve(trial.options, trial.network, labelled=0, on_gpu=False).steps
    return planned(trial, replay=[f"line:{edge_type}"] * steps, semi_supervised=False)


def _best_line(trial: Trial) -> Result:
    results = [_line(trial, name) for name in trial.network.types]
    best = max(results, key=lambda each: each.details["reward"])
    return replace(best, samples=sum(each.samples for each in results))
