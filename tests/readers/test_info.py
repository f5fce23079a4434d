import json
import shlex

import pandas as pd
import pytest


@pytest.fixture
def table(write):
    rows = range(60)
    columns = {
        "filmId": rows,
        "title": [f"The long film {row}" for row in rows],
        "cast": [f"a{row % 7}|b{row % 40}" for row in rows],
        "lead 1": [f"c{row % 35}" for row in rows],
        "lead 2": [f"c{row % 36}" for row in rows],
        "rating": ["PG", "R", None] * 20,
        "budget": [row * 1.5 for row in rows],
        "link": [f"/{row}" for row in rows],
    }
    return write(pd.DataFrame(columns).to_csv(index=False), "my films.csv")


def test_the_suggested_roles_read_the_table(cli, table):
    facts = json.loads(cli("info", table, "--json").out)
    roles = ["id", "text", "list", "category", "category", "category", "number", "unused"]
    assert [column["role"] for column in facts["columns"]] == roles
    assert (facts["rows"], facts["columns"][5]["blanks"], facts["possible_labels"]) == (60, 20, ["rating"])
    network = json.loads(cli("info", *shlex.split(facts["command"])[2:-2], "--json").out)
    assert [each["type"] for each in network["types"]] == ["budget", "cast", "lead", "rating", "title"]
    assert facts["command"] in cli("info", table).out


def test_edge_lists(cli, write):
    labels = write("1 a\n2 a\n", "labels.txt")
    star = json.loads(cli("info", write("1 7 actor 2\n2 7 actor 1\n"), "--labels", labels, "--json").out)
    assert star["types"] == [{"type": "actor", "edges": 2, "attributes": 1, "centers": 2, "max_weight": 2}]
    assert (star["labelled"], star["classes"]) == (2, 1)
    assert "kind: attributed\nnodes: 2\nedges: 1\n" in cli("info", write("source,target\n1,2\n2,1\n")).out


def test_no_argument_lists_the_datasets(cli):
    assert [line.split()[0] for line in cli("info").out.splitlines()[:3]] == ["name", "imdb", "acm"]


def test_a_mistake_is_one_message(cli, table):
    result = cli("info", table, "--id", "filmId", "--list", "casts")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert "Did you mean 'cast'?" in result.err


def test_comma_lists_dates_and_the_label_are_seen(cli, write):
    rows = range(40)
    columns = {
        "id": rows,
        "tags": [f"é{row % 5}, t{row % 7}" for row in rows],
        "plot": [f"A man of {row} years, who lives in town {row}, sets out" for row in rows],
        "day": [f"{row % 9 + 1}/2/2020" for row in rows],
        "price": [f"1,{row:03}.5" for row in rows],
        "kind": ["a", "b"] * 20,
    }
    table = write(pd.DataFrame(columns).to_csv(index=False).encode("cp1252"), "items.csv")
    facts = json.loads(cli("info", table, "--label", "kind", "--encoding", "cp1252", "--json").out)
    assert [column["role"] for column in facts["columns"]] == ["id", "list", "text", "date", "number", "label"]
    network = json.loads(cli("info", *shlex.split(facts["command"])[2:-2], "--json").out)
    assert (network["classes"], [each["type"] for each in network["types"]]) == (2, ["day", "plot", "price", "tags"])
    assert "--label price --task regression" in cli("info", table, "--label", "price", "--encoding", "cp1252").out


def test_a_wide_table_gets_a_command_that_works(cli, write):
    frame = pd.DataFrame([[row * column % 7 for column in range(1, 400)] for row in range(9)]).add_prefix("c")
    table = write(frame.rename_axis("id").to_csv(), "wide.csv")
    command = json.loads(cli("info", table, "--json").out)["command"]
    assert len(json.loads(cli("info", *shlex.split(command)[2:-2], "--json").out)["types"]) == 256


def test_a_plain_graph_is_described_as_one_type_of_node(cli, write):
    shown = cli("info", write("source,target,weight\nAnn,Bo,2\nBo,Cy,1\n"))
    assert "one type of node" in shown.err
    assert "nodes: 3" in shown.out
