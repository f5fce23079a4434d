"""What a fitted link predictor answers, on graphs with a planted answer."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import gpu_embed as ge
from gpu_embed.readers.pairs import read_pairs


def test_hidden_edges_are_ranked_above_the_heuristics(plain, known):
    table = ge.evaluate_links(plain.model, test=plain.test).set_index("method")
    assert table.auc["links"] > 97 and table["recall@20"]["links"] > 0.95 and table.auc["popularity"] < 70
    table = ge.evaluate_links(known.model, test=known.test.query("relation == 'lives_in'")).set_index("method")
    assert table.mrr["links"] > 0.8 > 0.6 > table.mrr.drop("links").max()


def test_the_search_finds_the_planted_rule(known):
    rules = {(each["link"], each["path"]): each["confidence"] for each in known.model.summary["rules"]}
    assert rules["node -[lives_in]-> node", "node -[works_at]-> node -[based_in]-> node"] > 0.7
    assert len(known.model.tree.nodes) == 1 + known.model.summary["simulations"] == 73


def test_a_list_holds_only_new_links_with_their_own_scores(plain):
    lists = plain.model.recommend(k=5)
    pairs = lists[["query", "node"]].set_axis(["source", "target"], axis=1)
    edges = {frozenset(each) for each in plain.train.to_numpy()}
    assert all(len(pair := frozenset(each)) == 2 and pair not in edges for each in pairs.to_numpy())
    assert (lists.groupby("query").size() == 5).all() and (lists.groupby("query").score.diff().dropna() <= 0).all()
    for asked in pairs, pairs.set_axis(["target", "source"], axis=1):
        assert plain.model.predict(pairs=asked).score.to_numpy() == pytest.approx(lists.score.to_numpy(), rel=1e-3)


def test_a_long_list_has_every_open_node(plain):
    degree = int((plain.train == "7").to_numpy().sum())
    assert len(plain.model.recommend("7", 1000)) == len(plain.model.embedding) - 1 - degree


def test_each_reason_is_a_walk_in_the_graph(known):
    edges, lists = set(map(tuple, known.train.to_numpy())), known.model.recommend(k=3)
    explained = lists[lists.because != "no short path"]
    assert len(explained) > 50
    for query, node, because in explained[["query", "node", "because"]].to_numpy():
        words = because.split()
        assert (words[0], words[-1]) == (query, node)
        for first, arrow, second in zip(words[:-1:2], words[1::2], words[2::2], strict=True):
            assert (first, arrow.strip("<-[]>"), second)[:: -1 if arrow[0] == "<" else 1] in edges


def test_either_end_may_be_blank(known, cli, tmp_path):
    person, _, town = known.test.query("relation == 'lives_in'").iloc[0]
    (tmp_path / "q.tsv").write_text(f"source\trelation\ttarget\n{person}\tlives_in\t\n\tlives_in\t{town}\n")
    assert cli("recommend", known.run, "--queries", tmp_path / "q.tsv", "-k", 4, "-o", tmp_path / "out.csv").status == 0
    lists = pd.read_csv(tmp_path / "out.csv")
    assert lists["query"].tolist() == [0] * 4 + [1] * 4 and lists.node[0] == town and person in lists.node[4:].tolist()
    named = json.loads(cli("recommend", known.run, person, "--relation", "lives_in", "-k", 4, "--json").out)
    assert [row["node"] for row in named] == lists.node[:4].tolist()


def test_pairs_keep_their_order_and_columns_and_a_stranger_gets_a_score(known, cli, tmp_path):
    hidden, edge = (table.query("relation == 'lives_in'").iloc[0].tolist() for table in (known.test, known.train))
    rows = [hidden, ["p100x", "lives_in", "t1"], edge, hidden[::-1], [hidden[0], "", hidden[2]]]
    pd.DataFrame(rows, columns=known.test.columns).assign(note=[*"abcde"]).to_csv(tmp_path / "p.csv", index=False)
    result = cli("predict", known.run, "--pairs", tmp_path / "p.csv", "-o", tmp_path / "out.csv")
    out = pd.read_csv(tmp_path / "out.csv")
    assert "1 of 5 rows name an unknown node, such as 'p100x'. Did you mean 'p100'?" in result.err
    assert out.columns.tolist() == ["source", "relation", "target", "note", "score"] and "".join(out.note) == "abcde"
    true, stranger, same, backwards, any_relation = out.score
    assert same == 1 > true == pytest.approx(any_relation) and true > 10 * backwards and 0 < stranger < true
    assert known.model.predict(pairs=[tuple(hidden)]).score[0] == pytest.approx(true, rel=1e-4)


def test_a_pair_that_comes_twice_is_explained_twice(known):
    pair = tuple(known.model.recommend("p3", 1, relation="lives_in")[["query", "relation", "node"]].iloc[0])
    assert (
        known.model.predict(pairs=[pair] * 2, explain=True).because.tolist()
        == ["p3 -[works_at]-> f3 -[based_in]-> t3"] * 2
    )


def test_no_pairs_give_an_empty_table(known):
    assert known.model.predict(pairs=[]).empty and known.model.recommend([]).empty


@pytest.mark.parametrize(
    ("command", "text", "cause"),
    [
        ("recommend RUN p1 --relation live_in", "", "no relation 'live_in'. Did you mean 'lives_in'?"),
        (
            "recommend RUN --queries FILE",
            "source,target\np1,\np1,t1",
            "line 3: a query leaves its source or its target blank",
        ),
        ("recommend RUN --queries FILE", "source,relation,target\n,knows,", "both are blank"),
        ("recommend RUN p1 --history p2", "", "--history is for a run of `gpu-embed interactions`"),
        ("predict RUN --pairs FILE", "source,target\np1,", "line 2: a pair needs a target"),
        ("predict RUN --pairs FILE -o FILE", "source,target\np1,t1", "is an input"),
        ("predict RUN", "", "Give the --pairs"),
        ("evaluate RUN --test FILE", "source,target\np1,t1", "Name one in the column relation"),
        ("evaluate RUN --test FILE", "source,relation,target,linked\np1,knows,p9,maybe", "expected 1 for a link"),
        ("links FILE -o NEW", "source,target\na,b\nb,c", "has 2 edge(s), which is too few"),
        ("links TRAIN --validation FILE -o NEW", "source,relation,target\np1,knows,t1", "--validation takes at least"),
        ("links TRAIN --without paths --without factors -o NEW", "", "nothing is left"),
    ],
)
def test_a_mistake_gets_its_cause(known, cli, tmp_path, command, text, cause):
    (tmp_path / "f.csv").write_text(text)
    words = {"RUN": known.run, "FILE": tmp_path / "f.csv", "NEW": tmp_path / "new", "TRAIN": known.folder / "train.tsv"}
    result = cli(*(words.get(word, word) for word in command.split()))
    assert result.status == 2 and cause in result.err


def test_answers_follow_edits(known, cli, tmp_path):
    run = shutil.copytree(known.run, tmp_path / "run")
    (tmp_path / "new.csv").write_text("source,relation,target\nnew,works_at,f3\n")
    assert cli("embed", run, tmp_path / "new.csv", "--add").status == 0
    assert ge.load(run).recommend("new", 1, relation="lives_in").node[0] == "t3"
    assert cli("remove", run, "f3").status == 0
    lists = ge.load(run).recommend(["new", "p3", "p33"], 500)
    assert "f3" not in {*lists.node, *" ".join(lists.because).split()} and "f4" in {*lists.node}


def test_the_vectors_serve_the_other_commands(plain, cli, tmp_path):
    near = pd.read_csv(io.StringIO(cli("similar", plain.run, "7", "-k", 3).out), sep=r"\s+", dtype=str).id
    assert plain.model.predict(pairs=[("7", each) for each in near]).score.min() > 0.01
    assert cli("export", plain.run, "-o", tmp_path / "v.npz").status == 0
    assert np.array_equal(np.load(tmp_path / "v.npz")["vectors"], plain.model.embedding.vectors)
    assert cli("codes", plain.run, "--dim", 8, "-o", tmp_path / "codes").status == 0


def test_the_report_shows_the_search(known, tmp_path, monkeypatch):
    monkeypatch.setattr("gpu_embed.report.page.plot_map", lambda *_: ge.plot_paths(known.model))  # the slow one
    page = ge.write_report(known.run, tmp_path / "page.html").read_text(encoding="utf-8")
    assert "node -[works_at]-&gt; node -[based_in]-&gt; node" in page and '<img alt="Search"' in page


@pytest.mark.parametrize("header", ["", "source,target\n", "person,friend\n", "node1,node2\n"])
@pytest.mark.parametrize("first", ["3,7", "3.0,nobody", "9001,9002"])
def test_a_file_of_pairs_keeps_its_first_row(plain, tmp_path, header, first):
    (file := tmp_path / "pairs.csv").write_text(f"{header}{first}\n8,20\n")
    assert read_pairs(file, plain.model._result.graph).frame().to_numpy().tolist() == [first.split(","), ["8", "20"]]


def test_facts_and_queries_need_no_header(known, tmp_path):
    known.test.to_csv(file := tmp_path / "facts.tsv", sep="\t", header=False, index=False)
    assert known.model.predict(pairs=file).score.tolist() == known.model.predict(pairs=known.test).score.tolist()
    known.test[:2].assign(source="").to_csv(file, sep="\t", header=False, index=False)
    assert known.model.recommend(queries=file, k=1)["query"].tolist() == [0, 1]


def test_the_ends_are_found_among_other_columns_and_in_an_edge_index(plain):
    pairs = plain.test[:5].set_axis(["u", "v"], axis=1)
    numbered = pd.DataFrame({"pair_id": range(5), "note": "new"}).join(pairs)
    for asked in numbered, torch.tensor(pairs.to_numpy(int).T):
        assert plain.model.predict(pairs=asked).score.tolist() == plain.model.predict(pairs=pairs).score.tolist()
