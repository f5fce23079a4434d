"""Ordinary inputs that have a wrong reading close at hand."""

import json
import shlex

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.readers.formats.features import read_vectors

pytestmark = pytest.mark.filterwarnings("ignore::gpu_embed.QualityWarning")


def column(cells, role, **options):
    return ge.read_star(pd.DataFrame({"id": range(len(cells)), "x": cells}), id="id", **{role: "x"}, **options)


@pytest.mark.parametrize(
    "cells",
    [
        ['{a,"b, c"}', "{a,NULL}", "{}"],
        ["[a, 'b, c']", "[a]", "[]"],
        ['["a", "b, c"]', '["a", null]', "null"],
        ["['a', 'b, c']", "['a', nan]", "unknown"],
        ["[np.str_('a'), np.str_('b, c')]", "[np.str_('a')]", ""],
        [frozenset(["a", "b, c"]), ["a", np.nan], None],
    ],
    ids=range(6),
)
def test_lists_as_programs_write_them(cells, edges_of):
    edges = edges_of(column(cells, "list", missing="unknown"))
    assert sorted(edge[:2] for edge in edges) == [("0", "a"), ("0", "b, c"), ("1", "a")]


@pytest.mark.parametrize(
    "cells", [["Rs 500", "Rs. 1,200.5"], ["USD 500", "1200.5 USD"], ["R$ 500", "R$1.200,5"]], ids=str
)
def test_a_currency_may_stand_first(cells):
    assert column(cells, "number").numbers.matrix[:, 0].tolist() == [500, 1200.5]
    with pytest.raises(ge.InputError, match="use one unit"):
        column([*cells, "EUR 3"], "number")


def test_a_missing_number_matches_by_value():
    numbers = column(["1.50", "-999.00"], "number", missing="-999").numbers.matrix[:, 0]
    np.testing.assert_array_equal(numbers, [1.5, np.nan])


def test_those_who_lack_an_id_are_not_one_node():
    def users(*names, **options):
        return ge.read_interactions(pd.DataFrame({"user": names, "item": [*"abcd"]}), **options).users

    with pytest.raises(ge.InputError, match="row 2: expected a value for user, found 'NULL'"):
        users("1", "NULL", "2", "NULL")
    with pytest.raises(ge.InputError, match="found 'guest'"):
        users("ed", "guest", "jo", "guest", missing="guest")
    assert "NA" in users("US", "NA", "UK", "NA")
    assert "0" in users("0", "0", "1", "2", missing="0")


@pytest.mark.parametrize("names", ["InvoiceNo StockCode CustomerID", "customer_id order_id StockCode"])
def test_an_order_is_not_taken_for_the_item(names):
    log = pd.DataFrame({name: [*"aba"] if name == "StockCode" else [1, 1, 2] for name in names.split()})
    with pytest.raises(ge.InputError, match="Name it with `item`"):
        ge.read_interactions(log)
    assert ge.read_interactions(log, item="StockCode").items == ["a", "b"]


def test_labels_that_fit_both_rows_and_ids_are_refused(pairs_of):
    frame, labels = pd.DataFrame({"id": [2, 0, 1], "x": [*"aab"]}), np.array([*"cab"])
    with pytest.raises(ge.InputError, match="row numbers or its ids"):
        ge.read_star(frame, id="id", category="x", labels=labels)
    star = ge.read_star(frame, id="id", category="x", labels=pd.Series(labels, frame["id"]))
    assert pairs_of(star.labels) == [("0", "a"), ("1", "b"), ("2", "c")]


def test_a_multigraphs_keys_are_relations_and_blank_attributes_are_none(tmp_path):
    graph = nx.MultiDiGraph([(0, 1, "likes", {}), (0, 1, "hates", {}), (1, 2, "likes", {})])
    nx.write_graphml(graph, tmp_path / "g.graphml")
    for source in graph, tmp_path / "g.graphml":
        assert sorted(ge.read_graph(source).edges().relation) == ["hates", "likes", "likes"]
    graph = nx.DiGraph([(0, 1, {"relation": "likes", "weight": 2}), (1, 2, {"relation": None, "weight": np.nan})])
    assert ge.read_graph(graph).edges().set_index("relation").weight.to_dict() == {"likes": 2, "node-node": 1}


def test_one_json_object_is_named_as_such(write):
    with pytest.raises(ge.InputError, match="orient='records'"):
        ge.read_interactions(write(pd.DataFrame({"user": [1, 2], "item": [3, 4]}).to_json(), "log.json"))


@pytest.mark.parametrize(
    ("header", "jobs"),
    [
        ("source,target", ["graph", "links"]),
        ("user,item", ["interactions", "graph", "links"]),
        ("center,attribute", ["star"]),
    ],
)
def test_info_suggests_commands_for_edges(header, jobs, cli, write):
    file = write(f"{header}\n1,2\n1,3\n2,3\n")
    facts = json.loads(cli("info", file, "--encoding", "cp1252", "--json").out)
    commands = [shlex.split(each)[1:] for name, each in facts.items() if name.endswith("_command")]
    assert commands == [[job, str(file), "--encoding", "cp1252", "-o", "run"] for job in jobs]


@pytest.mark.parametrize("form", ["frame", "file"])
def test_a_last_column_of_ids_is_no_dimension(form, write):
    frame = pd.DataFrame({"a": [0.5, 1.5], "b": [2.5, 3.5], "doc_id": [70, 80]})
    rows = read_vectors(frame if form == "frame" else write(frame.to_csv(index=False)))
    assert (rows.ids.tolist(), rows.values.tolist()) == (["70", "80"], [[0.5, 2.5], [1.5, 3.5]])


def test_a_point_in_a_new_row_is_doubtful_after_decimal_commas():
    model = ge.Curriculum(dim=4, steps=1).fit(column(["1.200,5", "30,25", "7", "7"], "number"))

    def read(cell):
        new = model.transform(pd.DataFrame({"id": ["new"], "x": [cell]}))
        return new._source.graph.numbers["center"].matrix[0, 0]

    assert [read(each) for each in ("30.200,0", "30.5", 30.125)] == [30200, 30.5, 30.125]
    with pytest.raises(ge.InputError, match="fraction or thousands"):
        read("30.200")


def test_inputs_with_two_readings_are_refused():
    with pytest.raises(ge.InputError, match="may be a share or a percentage"):
        column(["12%", "0.5", "0"], "number")
    with pytest.raises(ge.InputError, match="lose its mask"):
        ge.read_interactions(np.ma.masked_equal(np.arange(30).reshape(5, 6), 7))
    with pytest.raises(ge.InputError, match="list each user's items"):
        ge.read_interactions(pd.DataFrame({"user": range(6), "items": ["a|b", "b|c", "a", "a|c", "c|d", "b"]}))
