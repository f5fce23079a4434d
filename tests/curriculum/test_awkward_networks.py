from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.data.generate import generate_star


def network(rows):
    return ge.read_star(pd.DataFrame(rows, columns=["center", "attribute", "type", "weight"]))


def two_groups(*extra):
    rows = [(f"n{node}", f"{node % 2}-{(node // 2 + step) % 7}", "tag", 1) for node in range(60) for step in range(3)]
    return network([*rows, *extra])


def assert_groups_found(model):
    assert np.isfinite(model.embedding.vectors).all()
    assert all(int(name[1:]) % 2 == 0 for name in model.embedding.similar("n0", k=5)["id"])


@pytest.mark.parametrize("dim", [1, 16, 300])
def test_four_nodes(quick, actions, dim):
    tiny = network([("a", "x", "t", 1), ("b", "x", "t", 1), ("c", "y", "t", 1), ("d", "y", "t", 1)])
    vectors = quick(actions=actions, dim=dim, step_samples=500).fit(tiny).embedding.vectors
    assert vectors.shape == (4, dim)
    assert np.isfinite(vectors).all()


@pytest.mark.parametrize(
    "extra",
    [
        [],
        [(f"n{node}", "all", "hub", 1) for node in range(60)],
        [(f"n{node}", f"own{node}", "serial", 1) for node in range(60)],
        [
            ("n2", "0-0", "tag", 1e30),
            ("n4", "0-6", "tag", 1e-30),
            ("n6", "x", "faint", 1e-300),
            ("n8", "x", "faint", 1),
        ],
    ],
    ids=["one type", "an attribute of every node", "attributes of one node", "extreme weights"],
)
def test_awkward_edges(quick, extra):
    assert_groups_found(quick(dim=100).fit(two_groups(*extra)))
    assert np.isfinite(quick(actions="line").fit(two_groups(*extra)).embedding.vectors).all()


@pytest.mark.parametrize("classes", [["a"] * 30, ["a", "b"] * 14 + ["a", "rare"], ["a", "b"]])
def test_awkward_labels(quick, actions, classes):
    labels = ge.Labels.from_pairs([f"n{node}" for node in range(len(classes))], classes)
    assert_groups_found(quick(actions=actions).fit(two_groups(), labels))


@pytest.mark.parametrize("semi_supervised", [False, True])
def test_several_labels_a_node(quick, actions, semi_supervised):
    pairs = [(f"n{node}", name) for node in range(40) for name in ("ab"[node % 2], "xy"[node % 2])]
    model = quick(actions=actions, semi_supervised=semi_supervised)
    assert_groups_found(model.fit(two_groups(), ge.Labels.from_pairs(*zip(*pairs, strict=True))))
    assert model.summary["reward"] > 0.9


def test_a_node_with_no_evidence_is_flagged_and_nobodys_neighbour(quick):
    embedding = quick().fit(two_groups(("loner", "own", "tag", 1))).embedding
    assert embedding.ids[~embedding.evidence] == ["loner"]
    assert "loner" not in set(embedding.similar("n0", k=100)["id"])


def test_a_huge_type_beside_a_tiny_one(quick, actions):
    lopsided = generate_star(1500, types={"huge": (800, 200_000, 0.6), "tiny": (2, 100, 0.0)})
    model = quick(actions=actions, steps=3, step_samples=300_000).fit(lopsided)
    assert np.abs(model.embedding.vectors).max() < 100
    assert model.summary["reward"] > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"semi_supervised": True}, "needs 10 labels"),
        ({"shuffle": True}, "needs `replay`"),
        ({"replay": ["line:tags"]}, "Did you mean 'line:tag'"),
        ({"replay": ["whiten"]}, "cannot be step 1"),
        ({"replay": []}, "no curriculum"),
        ({"without": "merg"}, "Did you mean 'merge'"),
        ({"policy": "weighted", "actions": "all"}, "needs `actions='line'`"),
        ({"stepz": 3}, "Did you mean 'steps'"),
    ],
)
def test_mistakes_are_named(quick, options, message):
    with pytest.raises(ge.InputError, match=message):
        quick(**options).fit(replace(two_groups(), labels=None))


def test_a_network_in_which_nothing_is_shared_is_refused(quick):
    with pytest.raises(ge.InputError, match="share an attribute"):
        quick().fit(network([("a", "x", "t", 1), ("b", "y", "t", 1)]))


def test_centres_that_are_all_alike_get_a_warning(quick):
    alike = ge.read_star(pd.DataFrame({"center": ["a", "b", "c"], "attribute": "x"}))
    with pytest.warns(ge.QualityWarning, match="all centres share the same edges"):
        quick().fit(alike)
