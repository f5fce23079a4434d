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
