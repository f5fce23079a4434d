from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gpu_embed as ge
from gpu_embed.data.edits import NewData
from gpu_embed.data.features import Features
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.relations import Relation, path_name
from gpu_embed.runs.store import read_bundle, write_bundle


def weights(rows):
    return sparse.csr_array(np.array(rows, np.float32))


def labelled(*nodes):
    return ge.Labels.from_pairs(nodes, ["x"] * len(nodes))


SMALL = Graph(
    {"paper": Ids(["0", "1", "p"]), "author": Ids(["0", "1"])},
    (
        Relation("paper-author", "paper", "author", weights([[1, 0], [2, 1], [0, 0]])),
        Relation("cites", "paper", "paper", weights([[0, 1, 0], [0, 0, 0], [1, 0, 0]]), directed=True),
        Relation("author-author", "author", "author", weights([[0, 3], [3, 0]])),
    ),
    {"author": Features(weights([[1, 0], [0, 2]]), Ids(["a", "b"]))},
    numbers={"paper": Features(np.array([[1], [np.nan], [3]], np.float32), Ids(["year"]))},
)


def test_edges_are_listed_once_each(listed):
    assert listed(SMALL) == [
        ("0", "author", "1", "author", "author-author", 3),
        ("0", "paper", "0", "author", "paper-author", 1),
        ("0", "paper", "1", "paper", "cites", 1),
        ("1", "paper", "0", "author", "paper-author", 2),
        ("1", "paper", "1", "author", "paper-author", 1),
        ("p", "paper", "0", "paper", "cites", 1),
    ]
    assert SMALL.edge_count == 6


def test_hops_lead_every_way_and_back():
    names = ["paper-author", "paper-(cites)-paper", "paper-(cites, reversed)-paper"]
    assert [hop.name for hop in SMALL.hops("paper")] == names
    assert [hop.name for hop in SMALL.hops("author")] == ["author-paper", "author-author"]
    for hop in SMALL.hops():
        assert hop.reverse() in SMALL.hops(hop.target)
        assert (hop.reverse().matrix.toarray() == hop.matrix.toarray().T).all()
    assert path_name([SMALL.hop("author-paper"), SMALL.hop(names[1])]) == "author-paper-(cites)-paper"


def test_the_target_is_given_or_follows_from_the_labels():
    assert SMALL.with_target("author").ids == ["0", "1"]
    assert SMALL.with_target(labels=labelled("0", "p")).target == "paper"
    for arguments in ["autor"], [], [None, labelled("0")], [None, labelled("z")]:
        with pytest.raises(ge.InputError, match="paper, author"):
            SMALL.with_target(*arguments)
    with pytest.raises(ge.InputError, match="'1', are in both"):
        SMALL.with_target("paper", labelled("0", "1"), labelled("1", "p"))
    split = SMALL.with_target("paper", labelled("0"), labelled("1", "p"))
    assert split.with_target(labels=labelled("p")).validation.ids == ["1"]
    assert split.with_target("author").labels is None


def test_new_nodes_follow_the_old_ones(caplog, listed):
    new = Graph(
        {"author": Ids(["n", "1"]), "paper": Ids(["q", "p"]), "venue": Ids(["v"])},
        (
            Relation("author-paper", "author", "paper", weights([[5, 0], [0, 4]])),
            Relation("author-author", "author", "author", weights([[0, 1], [0, 0]]), directed=True),
            Relation("paper-venue", "paper", "venue", weights([[1], [0]])),
        ),
        {"author": Features(np.array([[9, 7], [0, 0]], np.float32), Ids(["z", "a"]))},
    )
    both = NewData(new).after(SMALL)
    assert both.nodes == {"paper": ["0", "1", "p", "q"], "author": ["0", "1", "n"]}
    assert set(listed(both)) - set(listed(SMALL)) == {
        ("q", "paper", "n", "author", "paper-author", 5),
        ("p", "paper", "1", "author", "paper-author", 4),
        ("1", "author", "n", "author", "author-author", 1),
    }
    assert both.features["author"].dense().tolist() == [[1, 0], [0, 2], [7, 0]]
    np.testing.assert_array_equal(both.numbers["paper"].matrix.ravel(), [1, np.nan, 3, np.nan])
    assert "paper-venue" in caplog.text and "'z'" in caplog.text
    assert NewData(SMALL).after(SMALL).digest() == SMALL.digest() != both.digest()


def test_a_graph_is_stored_whole(tmp_path, listed):
    graph = replace(
        SMALL.with_target("paper", labelled("0"), labelled("p")), titles=Ids("ABC"), recipe={"a": 1}, name="x"
    )
    back = Graph.from_bundle(read_bundle(write_bundle(graph.bundle(), "result", tmp_path, tmp_path), tmp_path))
    assert (back.digest(), listed(back), back.facts()) == (graph.digest(), listed(graph), graph.facts())
    assert (back.labels.ids, back.validation.ids, back.titles, back.recipe) == (["0"], ["p"], [*"ABC"], {"a": 1})


def test_a_stars_citations_link_its_centres_but_numbers_that_match_by_chance_do_not():
    star = ge.generate_star(60)
    graph = Graph.from_star(star)
    assert set(graph.nodes) == {"center", "author", "noise", "word"} and graph.edge_count == star.edge_count
    new = Graph.from_star(star.take(np.arange(5)), like=graph)
    assert NewData(new).after(graph).digest() == graph.digest()
    sizes = ge.read_star({"size": pd.DataFrame({"center": [1, 2, 3], "attribute": [2, 3, 2]})})
    assert set(Graph.from_star(sizes).nodes) == {"center", "size"}


def test_generated_classes_show_along_one_meta_path_only():
    graph = ge.generate_graph(4000, features=3)
    assert graph.digest() == ge.generate_graph(4000, features=3).digest() != ge.generate_graph(4000, seed=1).digest()
    assert 38_000 < graph.edge_count <= 40_000
    classes = graph.labels.matrix.toarray().astype(float)

    def accuracy(*names):
        profile = graph.hop(names[0]).matrix
        for name in names[1:]:
            profile = profile @ graph.hop(name).matrix
        votes = profile[300:] @ (profile[:300].T @ (classes[:300] - classes[:300].mean(0)))
        return np.mean(votes.argmax(1) == classes[300:].argmax(1))

    assert accuracy("author-paper", "paper-venue") > 0.8
    assert max(accuracy("author-paper"), accuracy("author-paper", "paper-tag")) < 0.5


def test_labels_as_numbers():
    labels = ge.Labels.from_pairs("abc", ["10", "-2.5", "1e3"])
    assert labels.numbers().tolist() == [10, -2.5, 1000] and not labels.look_numeric
    assert ge.Labels.from_pairs(range(9), np.arange(9) / 2).look_numeric
    assert not ge.Labels.from_pairs(range(25), range(25)).look_numeric
    for text in "high", "nan", "1e999":
        with pytest.raises(ge.InputError, match=f"'b' is '{text}'"):
            ge.Labels.from_pairs("ab", ["1", text]).numbers()
    with pytest.raises(ge.InputError, match="several"):
        ge.Labels.from_pairs("aa", "12").numbers()
