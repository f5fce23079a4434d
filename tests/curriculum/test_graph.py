"""`MetaPaths` on graphs with a planted answer."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gpu_embed as ge
from benchmarks.gpu.pretend_cuda import pretend_cuda
from gpu_embed.answers.inputs import Inputs
from gpu_embed.curriculum.graph import memory as graph_memory
from gpu_embed.curriculum.graph.views.catalogue import Views
from gpu_embed.curriculum.kinds import GRAPH_KINDS
from gpu_embed.curriculum.options import GRAPH_POLICIES
from gpu_embed.models import predicting
from gpu_embed.tasks.classes import classify
from tests.curriculum.conftest import simulating

NODES = 400


def quick(**options):
    return ge.MetaPaths(**{"dim": 8, "steps": 3, "simulations": 8} | options)


@pytest.fixture(scope="module")
def mines():
    """A node's class is in its neighbours' first feature. Its own features and the ring's layout say nothing of it."""
    features = np.random.default_rng(0).normal(size=(NODES, 3)).astype(np.float32)
    links = sparse.csr_array(sum(np.roll(np.eye(NODES), step, 1) for step in (1, -1, 37, -37)))
    around = links @ features[:, 0]
    labels = ge.Labels.from_pairs(range(NODES), np.where(around > 0, "mine", "safe"))
    return ge.read_graph(links, features), *labels.split(0.5, 0), around


@pytest.fixture(scope="module")
def planned(mines):
    return quick(simulations=24).fit(*mines[:2])


@pytest.fixture(scope="module")
def typed():
    return ge.generate_graph(800, features=40)


def accuracy(model, train, test):
    return classify(model.embedding.vectors, model.embedding.ids, train, test).micro


def test_the_planner_finds_what_the_start_lacks(mines, planned):
    start = quick(policy="start").fit(*mines[:2])
    assert (start.curriculum, start.summary["steps"]) == ([], 0)
    assert accuracy(start, *mines[1:3]) < 65 < 85 < accuracy(planned, *mines[1:3])
    best = max(planned.summary["plan"], key=lambda step: step["gain"])
    assert best["action"] == "carry features along node-node"
    assert sum(step["gain"] for step in planned.summary["plan"]) == pytest.approx(
        planned.summary["reward"] - start.summary["reward"]
    )


@pytest.mark.parametrize("policy", [each for each in GRAPH_POLICIES if each != "start"])
def test_no_policy_ends_below_its_start(mines, policy):
    summary = quick(policy=policy, steps=2, without=["weigh", "line", "smooth"]).fit(*mines[:2]).summary
    assert summary["reward"] >= summary["rewards"][0]
    assert summary["simulations"] > 0


def test_random_gets_as_many_reward_calls_as_the_tree_search(mines, planned):
    random = quick(policy="random", simulations=24).fit(*mines[:2])
    assert planned.summary["simulations"] <= 72 <= random.summary["simulations"] <= 75


def test_only_the_views_of_simulated_states_are_made(mines, monkeypatch):
    made, fetch = set(), Views.__getitem__
    monkeypatch.setattr(Views, "__getitem__", lambda views, name: made.add(name) or fetch(views, name))
    quick(steps=1, simulations=None).fit(*mines[:2])
    assert "features, carried along node-node" in made
    assert not [name for name in made if name.endswith("times")]


def test_a_class_that_shows_at_the_second_hop_is_found(typed):
    train, test = typed.labels.split(0.3, 0)
    model = quick(dim=32).fit(typed, train)
    assert "author-paper-venue" in model.summary["views"]
    assert accuracy(model, train, test) > 70


def test_a_hundred_relations_count_together(typed):
    edges = typed.edges().query("target_type in ('author', 'venue') and source_type == 'paper'")
    edges["relation"] = [f"{kind} {number % 50}" for number, kind in enumerate(edges["target_type"])]
    graph, (train, test) = ge.read_graph(edges, target="author"), typed.labels.split(0.3, 0)
    model = quick(dim=32, policy="start").fit(graph, train)
    assert len(graph.relations) == 100
    assert accuracy(model, train, test.join(graph.ids)[1]) > 70
    assert np.array_equal(model.transform(graph).vectors, model.embedding.vectors)


def test_labels_reach_the_vectors_only_through_the_choice_of_actions(mines, planned):
    assert np.array_equal(ge.MetaPaths(replay=planned).fit(mines[0]).embedding.vectors, planned.embedding.vectors)


def test_a_replay_without_labels_keeps_the_target_that_the_labels_chose():
    edges = {("author", "paper"): pd.DataFrame({"source": [*"aabc"], "target": [*"pqqp"]})}
    first = quick(policy="start").fit(edges, {"a": "x", "b": "y"})
    assert ge.MetaPaths(replay=first).fit(edges).embedding.ids.tolist() == [*"abc"]


def test_without_labels_a_fixed_plan_still_brings_the_neighbours_features(mines):
    model = quick(dim=32).fit(mines[0])
    assert (len(model.curriculum), model.summary["reward"]) == (3, None)
    assert accuracy(model, *mines[1:3]) > 80


def test_validation_labels_guide_the_reward(mines):
    graph, train, test, _ = mines
    nodes, classes = test.pairs()
    flipped = ge.Labels.from_pairs(nodes, ["safe" if name == "mine" else "mine" for name in classes])
    plan, few = ["carry features along node-node"], train.take(np.arange(60))
    right, wrong = (quick(replay=plan).fit(graph, few, validation=each).summary["reward"] for each in (test, flipped))
    assert wrong < 0.5 < 0.8 < right


def test_a_numeric_target_gives_a_numeric_reward(mines, caplog):
    graph, *_, around = mines
    labels = ge.Labels.from_pairs(range(NODES), around.round(3))
    summary = quick(task="regression", simulations=24).fit(graph, labels).summary
    assert (summary["reward_name"], summary["rewards"][0] < 0.3, summary["reward"] > 0.7) == ("held-out R²", True, True)
    assert "task='regression'" not in caplog.text
    quick(policy="start").fit(graph, labels)
    assert "task='regression'" in caplog.text


def test_several_labels_a_node(mines):
    graph, *_, around = mines
    pairs = [(node, name) for node in range(NODES) for name in ("any", "high" if around[node] > 0 else "low")]
    summary = quick(simulations=24).fit(graph, ge.Labels.from_pairs(*zip(*pairs, strict=True))).summary
    assert summary["reward"] > summary["rewards"][0] + 0.1


def test_every_view_is_made_again_to_the_same_bytes_from_the_saved_run(typed, tmp_path, monkeypatch):
    offered = quick(policy="start").fit(typed).summary["actions"]
    plan = [
        name for name in offered if name.endswith("author-paper-author") or not name.startswith(("d", "c", "s", "L"))
    ]
    roomy = quick(replay=plan).fit(typed, run=tmp_path)
    assert {name.split()[0] for name in plan} >= {"carry", "smooth", "LINE", "add", "keep", "whiten"}
    assert np.array_equal(ge.load(tmp_path).transform(typed).vectors, roomy.embedding.vectors)
    monkeypatch.setattr(graph_memory, "MOST_KEPT_ON_HOST", 0)
    assert np.array_equal(quick(replay=plan).fit(typed).embedding.vectors, roomy.embedding.vectors)


def test_late_nodes_are_classified_by_the_old_classifier():
    typed = ge.generate_graph(4000)  # 120 late authors, so that a few mistakes do not decide
    edges, late = typed.edges(), set(typed.ids[::5])
    is_late = edges.source.isin(late) & (edges.source_type == "author") | edges.target.isin(late) & (
        edges.target_type == "author"
    )
    early, rows = ge.read_graph(edges[~is_late], target="author"), np.array([name in late for name in typed.labels.ids])
    known = typed.labels.take(~rows & (early.ids.rows(typed.labels.ids) >= 0))
    model = quick(dim=32).fit(early, known)
    new = model.transform(edges[is_late])
    assert late <= set(new.ids)
    both = model.embedding.add(new)
    assert classify(both.vectors, both.ids, known, typed.labels.take(rows)).micro > 80


def test_the_predictor_sees_an_added_node_as_it_saw_the_new_one(mines):
    graph, train, *_ = mines
    model = quick(policy="start").fit(graph, train.take(np.arange(60)))
    edges = pd.DataFrame({"source": "late", "target": ["0", "9", "50"]})
    new = model.transform(edges, pd.DataFrame([["late", 1.0, 0.0, 2.0]], columns=["id", *graph.features["node"].names]))

    def columns(vectors):
        request, pieces = predicting.request(model._result, model.options, None, None)
        (nodes,), inputs = pieces(vectors), Inputs(request.graph, request._examples, request.backend, None)
        return inputs.rows(nodes, np.arange(NODES), inputs.walked(nodes.grown)).dense

    before = columns(new)
    model.add(new)
    assert before.shape[1] > 30
    assert np.allclose(columns(model.embedding.select(["late"])), before, atol=0.03)  # the scales follow the graph


def test_a_time_limit_gives_a_run_that_continues_exactly(mines, planned, tmp_path):
    assert quick(simulations=24, time_limit=0).fit(*mines[:2], run=tmp_path).summary["stopped_early"]
    continued = quick(simulations=24).fit(*mines[:2], run=tmp_path)
    assert continued.tree == planned.tree
    assert np.array_equal(continued.embedding.vectors, planned.embedding.vectors)


def test_a_gpu_scores_a_batch_in_few_operations_and_one_wait(mines):
    with pretend_cuda() as card:
        model = ge.MetaPaths(dim=8, device="cuda", without="line", patience=8).fit(*mines[:2])
    assert simulating(card, "operation") <= 15 * model.summary["simulations"]
    assert simulating(card, "wait") <= 0.15 * model.summary["simulations"]
    assert not card.count("float64")
    alone = ge.MetaPaths(replay=model, device="cpu").fit(*mines[:2])
    assert model.summary["rewards"] == pytest.approx(alone.summary["rewards"], abs=0.01)


@pytest.mark.parametrize("kind", [kind for kind in GRAPH_KINDS if kind != "summarise"])  # that needs linked tables
def test_each_kind_of_action_can_be_left_out(mines, planned, kind):
    assert set(quick(policy="start", without=kind).fit(mines[0]).summary["actions"]) < set(planned.summary["actions"])


@pytest.mark.parametrize("dim", [1, 300])
@pytest.mark.parametrize("weight", [1, 1e30])
def test_a_tiny_graph_without_features_or_labels(dim, weight):
    edges = pd.DataFrame({"source": [*"aabdde"], "target": [*"bcceff"], "weight": [weight, 1e-30, 1, 1, 1, 1]})
    vectors = ge.MetaPaths(dim=dim).fit(edges).embedding.vectors
    assert vectors.shape == (6, dim)
    assert np.isfinite(vectors).all()
    assert vectors.any()


def test_a_node_with_no_edge_and_no_feature_is_flagged():
    links = sparse.block_diag([np.ones((3, 3)) - np.eye(3)] * 2 + [np.zeros((1, 1))], format="csr")
    assert quick().fit(links).embedding.evidence.tolist() == [True] * 6 + [False]


def test_mistakes_are_named(typed, planned):
    with pytest.raises(ge.InputError, match=r"'autor'.*Did you mean 'author'"):
        quick(target="autor").fit(typed)
    with pytest.raises(ge.InputError, match="in both"):
        quick().fit(typed, typed.labels, validation=typed.labels.take(np.arange(3)))
    with pytest.raises(ge.InputError, match="training `labels`"):
        quick().fit(replace(typed, labels=None), validation=typed.labels)
    with pytest.raises(ge.InputError, match=r"needs about .*`memory`"):
        quick(memory=0.01).fit(typed)
    with pytest.raises(ge.InputError, match="another model"):
        ge.Curriculum(replay=planned)


def test_the_command_explains_its_plan(cli, mines, tmp_path):
    graph, train, *_ = mines
    graph.edges()[["source", "target"]].to_csv(tmp_path / "edges.csv", index=False)
    pd.DataFrame(graph.features["node"].matrix, columns=[*"xyz"]).to_csv(tmp_path / "x.csv", index_label="node")
    pd.DataFrame(zip(*train.pairs(), strict=True), columns=["node", "label"]).to_csv(tmp_path / "y.csv", index=False)
    command = ["graph", tmp_path / "edges.csv", "--features", tmp_path / "x.csv", "--labels", tmp_path / "y.csv"]
    command += ["--dim", 8, "--steps", 2, "-o", tmp_path / "run"]
    text, summary = cli(*command).out, json.loads(cli(*command, "--json").out)
    assert all(f"{step['gain']:+.4f}  {step['action']}" in text for step in summary["plan"])
    assert "features, carried along node-node" in text
