"""What the API page names exists, and each call there documents its parameters, its result and an example that runs."""

import copy
import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.models.base import Model
from gpu_embed.vectors.base import Vectors

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
SPANS = re.findall(r"`(?:(\w+)\.)?(\w+)(\(\))?`", PAGE)
CLASSES = {name: each for name in ge.__all__ if inspect.isclass(each := getattr(ge, name))}
# What stands before a dot on the page.
OWNERS = {name: [each] for name, each in CLASSES.items()} | {
    "model": [each for each in CLASSES.values() if issubclass(each, Model)],
    "result": [each for each in CLASSES.values() if issubclass(each, Vectors)],
    "data": [ge.StarNetwork, ge.Graph, ge.AttributedNetwork],
}
# They take seconds at any size, and other tests run them.
NOT_RUN = {"doctor", "throughput", "write_report", "plot_sizes"}


def calls():
    """By the name under which each is defined, so that an inherited method counts once."""
    found = {}
    for owner, name, called in SPANS:
        for holder in (OWNERS[owner] if owner else [ge]) if called else ():
            found[getattr(holder, name).__qualname__] = getattr(holder, name)
    return found


CALLS = calls()


@pytest.fixture(scope="module")
def ready_made():
    """What an example may use without making it."""
    small = {"dim": 8, "steps": 2, "simulations": 3}
    graph, log = ge.generate_graph(600, classes=3), ge.generate_interactions(60, items=80)
    matrix = np.random.default_rng(0).standard_normal((300, 16), np.float32)
    return {
        "ge": ge,
        "pd": pd,
        "star": ge.generate_star(100, classes=3),
        "graph": graph,
        "network": ge.generate_attributed(100, classes=3),
        "log": log,
        "model": ge.MetaPaths(**small).fit(graph, graph.labels.split(0.5)[0]),
        "recommender": ge.Recommender(**small).fit(log),
        "links": ge.LinkPredictor(dim=8, paths=20).fit(ge.generate_graph(60)),
        "matrix": matrix,
        "index": ge.compress(matrix, bytes=4),
    }


def test_the_page_has_every_top_level_name():
    assert set(ge.__all__) - {part for owner, name, _ in SPANS for part in (owner, name)} == set()


def test_every_attribute_on_the_page_exists(ready_made):
    made = [*ready_made.values(), ready_made["model"].embedding]
    for owner, name, called in SPANS:
        if owner and not called:
            assert any(hasattr(each, name) for each in made if type(each) in OWNERS[owner]), f"{owner}.{name}"


@pytest.mark.parametrize("name", CALLS)
def test_a_call_documents_its_parameters_and_its_result(name):
    call = CALLS[name]
    text = "\n\n".join(inspect.getdoc(each) or "" for each in (call, *[call.__init__] * inspect.isclass(call)))
    prose = "\n".join(part for part in doctest.DocTestParser().parse(text) if isinstance(part, str))
    signature = inspect.signature(call)
    described = {*re.findall(r"`(\w+)[`=]", prose), *re.findall(r"^(\w+): ", prose, re.MULTILINE)}
    assert signature.parameters.keys() - described - {"self"} == set()
    assert inspect.isclass(call) or signature.return_annotation is None or re.search(r"\b[Rr]eturns?\b", prose)


@pytest.mark.filterwarnings("ignore::gpu_embed.errors.QualityWarning")
@pytest.mark.parametrize("name", CALLS)
def test_a_calls_example_runs(name, ready_made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {key: copy.copy(each) if isinstance(each, Model) else each for key, each in ready_made.items()}
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(CALLS[name]), names, name, None, 0)
    assert any(f"{name.split('.')[-1]}(" in example.source for example in test.examples)
    if name not in NOT_RUN:
        doctest.DebugRunner(optionflags=doctest.ELLIPSIS).run(test)
