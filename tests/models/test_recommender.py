import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import gpu_embed as ge
from gpu_embed.curriculum.filters.moves import FilterMoves
from gpu_embed.curriculum.filters.scorer import Scorer
from gpu_embed.evaluation.ranking import ranking_scores

QUICK = {"dim": 8, "steps": 3, "simulations": 16, "device": "cpu"}


@pytest.fixture(scope="module")
def log():
    planted = ge.generate_interactions(200, items=160, pairs=2000)
    pairs = planted.pairs().assign(time=np.random.default_rng(0).integers(0, 9, planted.edge_count))
    items = pd.DataFrame({"item": planted.items.tolist(), "genre": planted.attributes["genre"].matrix.indices})
    return ge.read_interactions(
        pairs, items.assign(name="The " + items["item"]), time="time", category="genre", title="name"
    )


@pytest.fixture(scope="module")
def folder(log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recommender")
    ge.Recommender(**QUICK).fit(log, run=folder)
    return folder


@pytest.fixture
def model(folder):
    return ge.load(folder, device="cpu")


def had(log, user):
    return log.pairs().query("user == @user").sort_values("time")["item"].tolist()


def genres(log, items):
    return log.attributes["genre"].matrix[log.items.rows(items)].indices


def test_the_searchs_scores_and_the_reasons_are_the_full_filters(model, log):
    graph = model._scorer().graph
    moves = FilterMoves(graph)
    path = tuple(number for number, name in enumerate(moves.names) if "less" not in name and "niche" not in name)
    state, lists = moves.filter(path), moves.prepare(log, 64, lambda: None)
    assert all(state[name] for name in (*graph.histories, *graph.paths)) and len(graph.histories) == 5

    had, (values, vectors) = log.matrix.sign().toarray(), (each.numpy() for each in graph.spectrum)
    there = had / np.sqrt(had.sum(1, keepdims=True) * graph.degrees)
    users = sum(state[name] * each for name, each in graph.neighbours.items())
    genre = log.attributes["genre"].matrix.toarray()
    matrix = there.T * users @ there + vectors * graph.response(state).numpy() @ vectors.T
    matrix += state["item-genre-item"] * genre @ genre.T / (genre @ genre.T).sum(1).mean()
    queries, scorer = graph.queries(state, log).toarray(), Scorer(graph, state, 64)
    expected = queries @ matrix * graph.degrees ** state["popularity"] * np.exp(state["trend"] * graph.factors["trend"])
    np.testing.assert_allclose(torch.cat([scores for _, scores in scorer.scores(log)]), expected, atol=1e-5)
    searched = moves.vectors([()], [path], None)[0]
    np.testing.assert_allclose(searched, np.take_along_axis(expected, lists.numpy(), 1), atol=1e-5)

    best, rows = lists[:, 0].numpy(), np.arange(len(lists))
    terms = queries * matrix[best]
    np.testing.assert_allclose(terms[rows, scorer.reasons(log, rows, best, 2)[:, 0]], terms.max(1), atol=1e-6)
    tilted = there * graph.degrees**0.25
    exact = np.linalg.eigvalsh(tilted.T @ tilted)[::-1]
    np.testing.assert_allclose(values[:8], exact[:8] / exact[0], rtol=0.03)


def test_the_planner_finds_that_only_the_latest_items_matter():
    random = np.random.default_rng(0)
    tastes = random.integers(0, 12, (200, 3)).repeat([10, 10, 10], axis=1)  # three phases in each user's life
    items = 40 * tastes + np.array([random.permutation(40)[:30] for _ in tastes])
    pairs = pd.DataFrame({"user": np.arange(200).repeat(30), "item": items.ravel(), "t": np.tile(np.arange(30), 200)})
    model = ge.Recommender(**QUICK | {"simulations": 24}).fit(pairs, time="t")
    assert "count the last 3 items more" in model.curriculum
    assert model.summary["reward"] > model.summary["rewards"][0] + 0.1
    assert model.summary["recall"]["filter"] > 4 * model.summary["recall"]["most popular"]
    again = ge.Recommender(replay=model, device="cpu").fit(pairs, time="t")
    pd.testing.assert_frame_equal(again.recommend(), model.recommend())


def test_every_user_gets_unseen_items_best_first(model, log):
    found = model.recommend(k=5)
    assert [*found] == ["user", "item", "score", "title"] and (found.groupby("user").size() == 5).all()
    assert found.merge(log.pairs()).empty and found["user"].nunique() == 200
    assert (found.groupby("user")["score"].diff().dropna() <= 0).all()
    one = model.recommend("u3", 5)
    assert one["item"].tolist() == found.query("user == 'u3'")["item"].tolist()
    assert {name for text in one["because"] for name in text.split(" and ")} <= {f"The {x}" for x in had(log, "u3")}


@pytest.mark.parametrize("again", [False, True])
def test_one_user_gets_what_they_get_among_others(model, log, again):
    plan = [name for name in model.summary["actions"] if "less" not in name and "niche" not in name]
    model = ge.Recommender(**QUICK, replay=plan, again=again).fit(log)
    model.add(pd.DataFrame({"item": ["new"], "genre": [1]}))
    for more in {"k": 3}, {"k": 30}, {"allow": ["new", "i5", "i6"]}:
        alone = pd.concat([model.recommend(user, **more) for user in log.users[:9]], ignore_index=True)
        pd.testing.assert_frame_equal(alone, model.recommend(log.users[:9], **more), atol=1e-6)


def test_lists_allow_and_deny(model, caplog):
    best = model.recommend("u3", 4)["item"].tolist()
    assert model.recommend("u3", 9, allow=[*best, "nothing"], deny=f"The {best[1]}")["item"].tolist() == [
        best[0],
        *best[2:],
    ]
    assert "1 unknown items of `allow`" in caplog.text
    model.remove(best[0])
    assert model.recommend("u3", 3)["item"].tolist() == best[1:]
    with pytest.raises(ge.InputError, match="No item is left"):
        model.recommend("u3", allow=[])


def test_an_unknown_user_gets_popular_items_and_a_sated_one_none(model, log, caplog):
    found = model.recommend(["nobody", "u3"], 3)
    assert log.lately[log.items.rows(found["item"][:3])].tolist() == sorted(log.lately)[:-4:-1]
    assert found["item"][3:].tolist() == model.recommend("u3", 3)["item"].tolist()
    assert "'nobody' had nothing in the log" in caplog.text and found["because"][0] == "its popularity"
    assert model.recommend(history=log.items).empty and "already had every item" in caplog.text
    assert model.recommend([]).empty
    assert model.recommend(history=["nothing"], k=3)["item"].tolist() == found["item"][:3].tolist()


def test_a_new_user_is_served_like_a_known_one(log):
    model = ge.Recommender(**QUICK, without="strength").fit(replace(log, times=None))
    new, known = model.recommend(history={"u3": had(log, "u3")}), model.recommend("u3")
    pd.testing.assert_frame_equal(new, known)


def test_a_new_item_goes_to_those_who_like_its_genre(model, log):
    model.add(model.transform(pd.DataFrame({"item": [f"n{genre}" for genre in range(8)], "genre": range(8)})))
    found = model.recommend(k=1, allow=[f"n{genre}" for genre in range(8)], explain=True)
    liked = (log.matrix.sign() @ log.attributes["genre"].matrix).argmax(axis=1)
    assert np.mean(found["item"] == [f"n{genre}" for genre in liked]) > 0.85
    assert set(found["because"]) == {"its attributes"}


def test_the_vectors_rank_and_find_similar_items_and_users(model, log):
    assert len(set(genres(log, model.similar("The i1", 5)["id"]))) == 1
    common = model.similar("i1", 999, min_count=20)["id"]
    assert set(common) == set(log.items[log.popularity >= 20]) - {"i1"} != set()
    assert len(model.similar("u3", 4, type="user")) == 4
    liked = np.bincount(genres(log, had(log, "u3"))).argmax()
    assert set(genres(log, model.similar("u3", 3, type="user", to="item", metric="dot")["id"])) == {liked}


def test_less_memory_gives_the_same_answers(model, log):
    least = sum(size for name, size in model.summary["memory_plan"].items() if name != "scores")
    tight = ge.Recommender(**QUICK, memory=(least + 1e6) / 1e9).fit(log)
    assert tight.summary["memory_plan"]["scores"] < 1e6 < model.summary["memory_plan"]["scores"]
    np.testing.assert_allclose(tight.recommend()["score"], model.recommend()["score"], atol=1e-5)


def test_the_advice_on_memory_is_what_would_help(log):
    least = sum(ge.Recommender(**QUICK, policy="start").fit(log).summary["memory_plan"].values())
    with pytest.raises(ge.InputError, match="Lower `rank` and `dim`"):
        ge.Recommender(dim=4096, memory=least / 1e9).fit(log)
    with pytest.raises(ge.InputError, match=r"\. Raise `memory`, if the device has more\.$"):
        ge.Recommender(memory=0.01).fit(log)


@pytest.mark.parametrize(
    "pairs", [[("a", "x")], [("a", "x"), ("b", "x"), ("b", "y")], [(u, i) for u in range(25) for i in range(4)]]
)
def test_a_tiny_or_full_log_trains(pairs):
    found = ge.Recommender(device="cpu", steps=1).fit(pairs).recommend(explain=True)
    assert found[["user", "item"]].to_numpy().tolist() == [["a", "y"]] * (len(pairs) == 3)


def test_ranking_scores_follow_their_definitions():
    wanted = ge.read_interactions([("a", "x"), ("a", "y"), ("a", "z"), ("b", "x")])
    lists = pd.DataFrame({"user": ["a", "a"], "item": ["q", "y"]})
    second = 1 / np.log2(3)
    expected = {"recall@2": 1 / 3 / 2, "ndcg@2": second / (1 + second) / 2, "coverage": 0.5}
    assert ranking_scores(lists, wanted, 2, 4) == pytest.approx(expected)


def test_the_commands_work_on_a_run(cli, log, tmp_path):
    (rest, hidden), run = log.split(0, by_time=False), tmp_path / "run"
    for name, part in ("train", rest), ("test", hidden):
        part.pairs().to_csv(tmp_path / f"{name}.csv", index=False)
    trained = cli("interactions", tmp_path / "train.csv", "--time", "time", "--dim", 8, "--steps", 1, "-o", run)
    assert "Recall@20:  filter" in trained.out
    assert cli("recommend", run, "-k", 2, "-o", tmp_path / "all.tsv").status == 0
    assert "is an input of the run" in cli("recommend", run, "-o", tmp_path / "train.csv").err
    assert pd.read_csv(tmp_path / "all.tsv", sep="\t").shape == (400, 3)
    assert json.loads(cli("recommend", run, "--history", "i1", "--json").out)[0]["because"] == "i1"
    for more in ["--test", tmp_path / "test.csv"], ["--split", "random"], []:
        ours, vectors, popular = (
            row["recall@5"] for row in json.loads(cli("evaluate", run, "-k", 5, "--json", *more).out)
        )
        assert min(ours, vectors) > 2 * popular > 0
    assert "200 vectors of 8" in cli("export", run, "--type", "user", "-o", tmp_path / "users.npz").out
    assert cli("codes", run, "--dim", 8, "-o", tmp_path / "codes").status == 0
    assert "holds no recommender" in cli("recommend", tmp_path / "codes").err


def test_the_report_shows_the_recall_and_the_plan(folder, model, tmp_path):
    page = ge.write_report(folder, tmp_path / "page.html").read_text()
    assert f"{model.summary['recall']['most popular']:.3f}" in page
    assert model.curriculum and all(action in page for action in model.curriculum)
    with pytest.raises(ge.InputError, match="kind is recommender"):
        ge.plot_edge_types(model)


def test_training_survives_a_solver_that_does_not_converge_in_float32(monkeypatch):
    eigh = torch.linalg.eigh

    def fragile(matrix):
        if matrix.dtype == torch.float32:
            raise torch.linalg.LinAlgError("failed to converge")
        return eigh(matrix)

    monkeypatch.setattr(torch.linalg, "eigh", fragile)
    model = ge.Recommender(**QUICK).fit([("a", "x"), ("a", "y"), ("b", "x"), ("c", "z")])
    assert model.recommend("b", 1)["item"].tolist() == ["y"]


@pytest.fixture(scope="module")
def shelves():
    """Items 0 to 3 are jazz, and 4 to 7 the more popular rock. Nobody had 8, which is jazz, or 9, which is blank."""
    pairs = [(user, item + 4 * (user > 2)) for user in range(12) for item in range(4) if item != user % 4]
    items = pd.DataFrame({"item": range(10), "genre": ["jazz"] * 4 + ["rock"] * 4 + ["jazz", None]})
    items["name"] = [*(f"Tune {each}" for each in range(9)), "Blue Train (1958)"]
    return ge.Recommender(**QUICK).fit(pairs, items, category="genre", title="name")


def test_a_history_of_items_that_nobody_had_goes_by_their_attributes(shelves, caplog):
    model = shelves._apart()
    model.add(pd.DataFrame({"item": ["late"], "genre": ["jazz"], "name": ["Late"]}))
    histories = {"listed": [8], "added": ["late"], "blank": [9], "rock": [4]}
    found = model.recommend(history=histories, k=3, allow=range(8)).groupby("user")
    genre = found["item"].agg(lambda items: {"jazz" if int(each) < 4 else "rock" for each in items})
    assert genre.to_dict() == {"listed": {"jazz"}, "added": {"jazz"}, "blank": {"rock"}, "rock": {"rock"}}
    assert found["because"].first().tolist() == [
        "the history's attributes",
        "its popularity",
        "the history's attributes",
        "Tune 4",
    ]
    assert "The user 'blank' had no item" in caplog.text


def test_ids_and_histories_may_come_as_pandas_leaves_them(shelves, caplog):
    pd.testing.assert_frame_equal(
        shelves.recommend(np.array([1.0, 5.0]), deny=[8.0]), shelves.recommend([1, 5], deny=[8])
    )
    lists = {"a": [0, 1], "b": [5]}
    pd.testing.assert_frame_equal(shelves.recommend(history=pd.Series(lists)), shelves.recommend(history=lists))
    with pytest.raises(ge.InputError, match="give a dict"):
        shelves.recommend(history=[[0, 1], [5]])
    shelves.recommend(history=["blue train"])
    assert "Did you mean 'Blue Train (1958)'?" in caplog.text


def test_evaluate_takes_a_device_and_refuses_what_it_would_ignore(cli, shelves, tmp_path):
    shelves.save(tmp_path)
    assert cli("evaluate", tmp_path, "--device", "cpu", "--backend", "torch").status == 0
    assert cli("evaluate", tmp_path, "--method", "lqanr").status == 2
