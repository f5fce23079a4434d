"""Each kind of graph, and runs that stop and continue."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from benchmarks.gpu.pretend_cuda import pretend_cuda
from gpu_embed.curriculum.links import scene, sizes
from gpu_embed.runs.session import Session
from tests.links.conftest import SMALL, facts, split


def scores(graph, test, **options):
    return ge.evaluate_links(ge.LinkPredictor(**SMALL | options).fit(graph), test=test).set_index("method")


def test_random_edges_score_as_chance_since_the_fit_never_saw_them():
    table = ge.evaluate_links(ge.LinkPredictor(**SMALL), nx.gnm_random_graph(150, 1500, seed=0))
    assert table.method[0] == "links" and table.auc[0] == pytest.approx(50, abs=7)


def test_features_find_the_links_of_nodes_without_edges():
    random = np.random.default_rng(0)
    train, test = split(pd.DataFrame({"source": range(200), "target": range(200, 400)}), 0.2)
    features = np.tile(random.standard_normal((200, 12)), (2, 1)) + 0.1 * random.standard_normal((400, 12))
    table = scores(ge.read_graph(train, pd.DataFrame(features).add_prefix("f").rename_axis("node")), test)
    assert table.mrr["links"] > 0.9 > 0.1 > table.mrr["adamic-adar"]


def test_features_place_a_new_node_where_every_other_has_many_edges():
    random, groups = np.random.default_rng(0), np.arange(220) % 10
    features = pd.DataFrame(np.eye(10)[groups] + 0.15 * random.standard_normal((220, 10))).add_prefix("f")
    features, (first, second) = features.reset_index(names="node"), np.triu_indices(200, 1)
    linked = random.random(len(first)) < np.where(groups[first] == groups[second], 0.6, 0.002)
    edges = pd.DataFrame({"source": first[linked], "target": second[linked]})
    model = ge.LinkPredictor(**SMALL).fit(ge.read_graph(edges, features[:200]))
    model.add(model.transform(edges[:1], features[200:]))
    found = model.recommend(range(200, 220), explain=False)
    assert np.mean(groups[found["query"].astype(int)] == groups[found.node.astype(int)]) > 0.9


def test_two_sides_keep_their_own_ids():
    train, test = split(
        ge.generate_interactions(120, items=80, tastes=4).pairs()[["user", "item"]].map(lambda name: name[1:])
    )
    model = ge.LinkPredictor(**SMALL).fit(train)
    table = ge.evaluate_links(model, test=test).set_index("method")
    assert table.auc["links"] > table.auc["popularity"] + 3
    assert set(model.recommend("7").type) == {"item"}
    assert set(model.recommend(queries=pd.DataFrame({"user": [None], "item": ["7"]})).type) == {"user"}
    assert set(model.recommend(queries=pd.DataFrame({"itemId": ["7"]})).type) == {"user"}
    assert model.predict(pairs=test[["item", "user"]]).score.equals(model.predict(pairs=test).score)
    model.remove("7", type="item")
    assert "7" not in model.recommend(k=100).node.tolist()


def test_a_large_graphs_local_walks_and_pool_find_directed_weighted_links(monkeypatch):
    monkeypatch.setattr(sizes, "_MOST_EXACT", 0)
    monkeypatch.setattr(scene, "POOL", 50)
    edges = [(node, (node + step) % 200, step) for node in range(200) for step in (1, 2, 3)]
    train, test = split(pd.DataFrame(edges, columns=["source", "target", "weight"]))
    model = ge.LinkPredictor(**SMALL).fit(ge.read_graph(train, directed=True))
    forwards, backwards = (
        model.predict(pairs=test[ends].to_numpy()).score for ends in (["source", "target"], ["target", "source"])
    )
    assert ge.evaluate_links(model, test=test).mrr[0] > 0.7 and (forwards > backwards).mean() > 0.9


@pytest.mark.parametrize("without", ["factors", "paths"])
def test_either_part_works_alone_and_validation_links_stay_out(without, known, cli, run):
    train, validation = split(known.train)
    for name, table in ("train.csv", train), ("validation.csv", validation):
        table.to_csv(run.parent / name, index=False)
    files = run.parent / "train.csv", "--validation", run.parent / "validation.csv"
    summary = json.loads(cli("links", *files, "--without", without, "--dim", 15, "--hops", 2, "-o", run, "--json").out)
    assert (summary["simulations"], bool(summary["samples"])) == ((72, False) if without == "factors" else (0, True))
    assert summary["hidden"]["held"] == len(validation) and summary["data"]["edges"] == len(train)
    known.test.query("relation == 'lives_in'").to_csv(run.parent / "towns.csv", index=False)
    assert json.loads(cli("evaluate", run, "--test", run.parent / "towns.csv", "--json").out)[0]["mrr"] > 0.6
    (model := ge.load(run)).remove("f0")
    lists = model.recommend(queries=validation.assign(target=""), k=200)
    assert not (lists.node.to_numpy() == validation.target.to_numpy()[lists["query"]]).any()
    assert model.predict(pairs=validation).score.max() < 1 and model.embedding.dim == 15


def test_a_run_that_is_stopped_in_every_phase_ends_the_same(known, run, monkeypatch):
    ticks, tick = [], Session.tick

    def interrupting(session, make):
        ticks.append(None)
        session.interrupted = len(ticks) % 2 == 0 if len(ticks) < 9 else len(ticks) % 6 == 0
        tick(session, make)

    monkeypatch.setattr(Session, "tick", interrupting)
    model, stops = ge.LinkPredictor(**SMALL), 0
    while stops < 20:
        try:
            model.fit(known.folder / "train.tsv", run=run)
            break
        except KeyboardInterrupt:
            stops += 1
    assert stops >= 4 and np.array_equal(model.embedding.vectors, known.model.embedding.vectors)
    assert ge.load(run).recommend(k=3).equals(known.model.recommend(k=3))


def test_a_run_out_of_time_answers_and_is_finished_by_the_next(known, run):
    hurried = ge.LinkPredictor(**SMALL, time_limit=0).fit(known.folder / "train.tsv", run=run)
    assert hurried.summary["stopped_early"] and len(hurried.recommend("p1")) == 10
    whole = ge.LinkPredictor(**SMALL).fit(known.folder / "train.tsv", run=run)
    assert whole.recommend(k=3).equals(known.model.recommend(k=3))


def test_too_little_memory_is_refused():
    with pytest.raises(ge.InputError, match="may use only"):
        ge.LinkPredictor(memory=0.01).fit(facts())


def test_a_gpu_is_seldom_waited_for(known):
    with pretend_cuda() as card:
        model = ge.LinkPredictor(**SMALL | {"device": "cuda", "backend": "torch"}).fit(known.train)
        fitting = card.count("wait")
        lists = model.recommend(known.test.query("relation == 'lives_in'").source, 1, relation="lives_in")
        model.predict(pairs=known.test)
    assert fitting <= 200 and card.count("wait") - fitting <= 60
    assert (lists.node == known.test.query("relation == 'lives_in'").target.to_numpy()).mean() > 0.8
