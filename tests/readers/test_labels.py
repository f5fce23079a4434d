import hashlib

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.errors import QualityWarning

PAIRS = [("0", "1"), ("2", "2"), ("3", "1")]


@pytest.mark.parametrize(
    "text",
    [
        "node\tlabel\n0\t1\n1\t\n2\t2\n3\t1\n",
        "3 1\n2 2\n0 1\n",
        "0,1\n1,\n2,2\n3,1\n",
        "Class;ID\r\n1;0\r\n2;2\r\n1;3\r\n",
        "paper,area\n0,1.0\n1,\n2,2.0\n3,1.0\n",
        ",genre\n0,1\n2,2\n3,1\n",
        ",0\n0,1\n2,2\n3,1\n",
        ",paper,area\n0,0,1\n1,2,2\n2,3,1\n",
        '"x"\n"0" 1\n"2" 2\n"3" 1\n',
        "id,title,label\n0,a,1\n2,b,2\n3,c,1\n3,c,1\n",
    ],
)
def test_label_files(write, pairs_of, text):
    assert pairs_of(ge.read_labels(write(text))) == PAIRS


@pytest.mark.parametrize(
    "source",
    [
        {0: 1, 1: None, 2: 2, 3: 1},
        pd.Series([1, np.nan, 2, 1]),
        pd.DataFrame({"paper": [3, 2, 0], "area": pd.Categorical([1, 2, 1])}),
        np.array([[1], [-1], [2], [1]]),
        [1, -1, 2, 1],
        np.array([[0, 1, 0], [0, 0, 0], [0, 0, 1], [0, 1, 0]]),
    ],
)
def test_label_objects(pairs_of, source):
    assert pairs_of(ge.read_labels(source)) == PAIRS


@pytest.mark.parametrize("source", ["n1,a|b\nn2,b\n", "n1,a\nn2,b\nn1,b\n", {"n1": ["a", "b"], "n2": "b"}])
def test_several_labels_a_node(write, pairs_of, source):
    labels = ge.read_labels(write(source) if isinstance(source, str) else source)
    assert pairs_of(labels) == [("n1", "a"), ("n1", "b"), ("n2", "b")]


def test_columns_of_a_wider_table(write, pairs_of):
    path = write("film,year,kind\nUp,2009,fun\n")
    assert pairs_of(ge.read_labels(path, id="film", label="kind")) == [("Up", "fun")]
    with pytest.raises(ge.InputError, match="node and label"):
        ge.read_labels(path)


def test_a_class_that_may_mean_none(write):
    path = write("n1,a\nn2,NA\n")
    with pytest.warns(QualityWarning, match="`missing` 'NA'"):
        assert ge.read_labels(path).classes == ["NA", "a"]
    assert ge.read_labels(path, missing="NA").classes == ["a"]


def test_labels_are_joined_by_id(write, pairs_of, caplog):
    network = ge.read_star(write("n1 x\nn2 x\nn3 y\n"), labels=write("n3 b\nn9 a\nn1 a\nn2 b\n", "labels.txt"))
    rows, labels = network.labels.join(network.ids)
    assert (rows.tolist(), pairs_of(labels)) == ([0, 1, 2], [("n1", "a"), ("n2", "b"), ("n3", "b")])
    assert "Ignored 1 labels of unknown nodes" in caplog.text


def test_a_split_follows_the_ids_and_the_seed_alone():
    nodes = [f"n{number}" for number in range(103)]
    expected = sorted(nodes, key=lambda node: hashlib.sha256(f"7:{node}".encode()).hexdigest())
    for order in nodes, nodes[::-1]:
        first, rest = ge.Labels.from_pairs(order, ["a"] * 103).split(0.2, 7)
        assert (set(first.ids), set(rest.ids)) == (set(expected[:20]), set(expected[20:]))


def test_quantities_are_not_called_classes():
    assert (
        repr(ge.Labels.from_pairs(range(9), [each / 4 for each in range(9)])) == "Labels(9 nodes, 9 different numbers)"
    )
