"""A shop's log: baskets, repeats, fashions, and further events."""

import json

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from benchmarks.gpu.pretend_cuda import pretend_cuda
from gpu_embed.curriculum.filters.trials import Trial

QUICK = {"dim": 8, "steps": 3, "simulations": 28, "device": "cpu"}
COLUMNS = {"user": "who", "item": "what", "time": "day"}


@pytest.fixture(scope="module")
def sales():
    """Each basket has a staple of its customer's, two items of their taste, and one that is in fashion that month."""
    draw, rows = np.random.default_rng(0).integers, []
    for user in range(260):
        for day in np.unique(np.r_[draw(0, 120, 5), draw(120, 150)]):
            basket = f"staple{user // 2}", *(f"t{user % 6}-{draw(25)}" for _ in "ab"), f"f{day // 50}-{draw(8)}"
            rows += [(f"u{user}", item, str(np.datetime64("2024-01-01") + day)) for item in basket]
    return pd.DataFrame(rows, columns=["who", "what", "day"])


@pytest.fixture(scope="module")
def early(sales):
    return sales[sales["day"] < "2024-05-01"]


@pytest.fixture(scope="module")
def folder(early, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    ge.Recommender(**QUICK).fit(early, **COLUMNS, run=folder)
    return folder


@pytest.fixture
def model(folder):
    return ge.load(folder, device="cpu")


def pairs(frame):
    return set(zip(frame.iloc[:, 0], frame.iloc[:, 1], strict=True))


def events(model):
    log = model.interactions
    users, items = (log.rows.joins[side].nodes for side in ("user", "item"))
    return sorted(zip(log.users[users], log.items[items], log.rows.times, strict=True))


def test_the_planner_follows_fashion_and_so_does_an_unknown_user(model):
    assert "favour items that are popular lately" in model.curriculum
    assert {item[:2] for item in model.recommend("nobody", 5)["item"]} == {"f2"}


def test_a_cut_scores_what_a_run_on_the_earlier_rows_gets_on_the_later(cli, sales, early, model, tmp_path):
    later = sales.drop(early.index)
    truth = ge.evaluate_ranking(model, test=list(pairs(later) - pairs(early)))["recall@20"]
    ge.Recommender(**QUICK).fit(sales, **COLUMNS, run=tmp_path)
    printed = cli("evaluate", tmp_path, "--cut", "2024-05-01", "--json")
    assert [row["recall@20"] for row in json.loads(printed.out)] == pytest.approx(truth, abs=0.02)
    assert "from 2024-05-01 on" in printed.err
    assert "runs from 2024-01-01 to 2024-05-29" in cli("evaluate", tmp_path, "--cut", "2025-01-01").err
    assert "takes a date" in cli("evaluate", tmp_path, "--cut", "soon").err


def test_users_and_items_that_come_after_a_cut_move_no_score(sales, early):
    later, model = sales.drop(early.index), ge.Recommender(**QUICK, policy="start")
    logs = sales, pd.concat([sales, later.assign(who="new " + later["who"], what="new " + later["what"])])
    first, second = (ge.evaluate_ranking(model, ge.read_interactions(log, **COLUMNS), cut="2024-05-01") for log in logs)
    assert first["ndcg@20"].tolist() == second["ndcg@20"].tolist()


@pytest.mark.parametrize(("unit", "cut"), [("s", "2024-05-01"), ("ms", pd.Timestamp("2024-05-01")), ("s", 1714521600)])
def test_a_cut_meets_unix_times(sales, unit, cut, caplog):
    unix = sales.assign(day=sales["day"].to_numpy(f"datetime64[{unit}]").astype(np.int64))
    ge.evaluate_ranking(ge.Recommender(**QUICK, policy="start"), ge.read_interactions(unix, **COLUMNS), cut=cut)
    assert "from 2024-05-01 on" in caplog.text


def test_nothing_after_the_common_date_is_in_the_trials_log(sales):
    log = ge.read_interactions(sales, **COLUMNS)
    trial = Trial.latest(log, again=False)
    assert trial.rest.rows.times.max() < trial.cut <= trial.wanted.times.min()
    assert not pairs(trial.rest.pairs()) & pairs(trial.wanted.pairs())
    assert Trial.latest(log.of_users(np.arange(100)), again=False) is None


@pytest.mark.parametrize(("users", "split"), [(60, None), (60, "random"), (250, None)])
def test_baskets_that_say_nothing_of_each_other_score_at_chance(users, split):
    draw = np.random.default_rng(0).permutation
    rows = [(u, 10 * kind + i, day) for u in range(users) for day, kind in enumerate(draw(30)[:3]) for i in range(10)]
    model = ge.Recommender(**QUICK | {"dim": 32, "steps": 1}).fit(pd.DataFrame(rows, columns=[*"uit"]), time="t")
    assert model.summary["recall"]["filter"] < 0.2
    assert ge.evaluate_ranking(model, split=split)["recall@20"][0] < 0.2


def test_with_again_habits_return_and_the_planner_weighs_them(sales):
    model = ge.Recommender(**QUICK, again=True).fit(sales, **COLUMNS)
    best = model.recommend("u7", 1).iloc[0]
    assert (best["item"], best["because"]) == ("staple3", f"had {sales.query('who == @best.user').day.nunique()} times")
    assert model.recommend(history=["staple9", "t1-1", "staple9"], k=1)["because"].tolist() == ["had 2 times"]
    recalls = ge.evaluate_ranking(model).set_index("method")["recall@20"]
    assert recalls["filter"] > recalls["had most often"] > recalls["most popular"]


def test_with_again_the_planner_learns_that_repeats_are_rare(sales):
    rare = pd.concat([sales.drop_duplicates(["who", "what"]), sales[sales["who"] == "u0"]])
    assert "repeat items had often less" in ge.Recommender(**QUICK, again=True).fit(rare, **COLUMNS).curriculum


def test_with_again_a_log_of_totals_repeats_by_weight(sales):
    totals = sales.value_counts(["who", "what"]).reset_index(name="weight")
    assert ge.Recommender(**QUICK, again=True).fit(totals).recommend("u7", 1)["item"].tolist() == ["staple3"]


@pytest.mark.parametrize("again", [False, True])
def test_a_dislike_is_never_given_and_is_no_interest(again, tmp_path):
    liked = [(user, item, 1) for user in range(9) for item in ("a", "b", "c")] + [("x", "p", 1), ("x", "q", 1)]
    rated = pd.DataFrame([*liked, ("me", "a", -1), ("me", "b", 0), ("me", "p", 1)], columns=["user", "item", "rating"])
    ge.Recommender(**QUICK, again=again).fit(rated, run=tmp_path)
    for asked in "me", ["me", "x"]:
        found = ge.load(tmp_path).recommend(asked).query("user == 'me'").set_index("item")
        assert set(found.index) == {"c", "q"} | ({"p"} if again else set())
        assert found["score"]["q"] > 0.1 and found["score"]["c"] == pytest.approx(0, abs=1e-4)


def test_further_events_join_the_log_once(cli, sales, early, model, tmp_path):
    later = sales.drop(early.index)
    later = pd.concat([later, later[later["what"].str.startswith("t0")].assign(what="novelty")])
    later.loc[later["who"] == "u1", "who"] = "newcomer"
    later[["day", "what", "who"]].to_csv(tmp_path / "later.csv", index=False)
    model.save(run := tmp_path / "run")
    for count in len(later), 0:
        assert f"Added {count:,} new events" in cli("embed", run, tmp_path / "later.csv", "--add").out
    grown, whole = ge.load(run), ge.Recommender(replay=model).fit(pd.concat([early, later]), **COLUMNS)
    assert events(grown) == events(whole)
    assert not pairs(grown.recommend()) & pairs(later)
    assert len(pairs(grown.recommend()) & pairs(whole.recommend())) > 0.85 * len(whole.recommend())
    assert "its popularity" not in set(grown.recommend("newcomer")["because"])
    assert np.array_equal(grown.embedding.select(model.embedding.ids).vectors, model.embedding.vectors)
    assert {item[:2] for item in grown.similar("novelty", 3)["id"]} == {"t0"}


def test_an_emptied_log_takes_events_again(early, model):
    model.remove(model.interactions.users, type="user")
    model.add(early)
    assert len(model.recommend("u7", 3)) == 3


def test_further_events_may_come_in_other_shapes(model, tmp_path):
    before = events(model)
    (tmp_path / "bare.csv").write_text("u1,a,2024-06-01\nu1,b,2024-06-01\n")
    model.add(tmp_path / "bare.csv")
    model.add([("u2", "a", "2024-06-01")])
    model.add(pd.DataFrame({"who": ["u3", "u3"], "what": ["a", "c"], "day": 1717200000, "rating": [1, -1]}))
    added = [("u1", "a"), ("u1", "b"), ("u2", "a"), ("u3", "a"), ("u3", "c")]
    assert sorted(set(events(model)) - set(before)) == [(*each, 19875) for each in added]
    assert model.embedding.select(["a", "c"]).evidence.tolist() == [True, False]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"who": ["u1"], "what": ["x"]}, "need the column day"),
        ({"who": ["u1"], "what": ["x"], "day": [7]}, "Write them alike"),
        ({"who": ["u1"], "what": ["x"], "day": [45444]}, "Write them alike"),
        ({"who": ["u1", "u2"], "what": ["x", "y"], "day": ["2024-06-01", ""]}, "expected a time"),
        ({"who": [], "what": [], "day": []}, "holds no"),
        ({"what": ["x"], "colour": ["red"]}, "give them the column who"),
    ],
)
def test_bad_further_events_change_nothing(model, rows, message):
    before = events(model)
    with pytest.raises(ge.InputError, match=message):
        model.add(pd.DataFrame(rows))
    assert events(model) == before


def test_rows_without_a_header_are_events_if_they_name_a_known_user_or_item():
    model = ge.Recommender(**QUICK, policy="start").fit(ge.generate_interactions(40))
    model.add([("u1", "by an event")])
    model.add(pd.DataFrame([("by its genre", "genre1")]))
    log = model.interactions
    assert len(log.users) == 40 and log.popularity[log.items.rows(["by an event", "by its genre"])].tolist() == [1, 0]
    model.remove(log.users, type="user")
    with pytest.raises(ge.InputError, match="No pair is left"):
        model.recommend("u1")


def test_a_plan_is_replayed_on_a_log_of_another_size(model):
    plan = [name for name in model.summary["actions"] if name.startswith("blur over")]
    ranks = {
        ge.Recommender(replay=plan, dim=8).fit(ge.generate_interactions(users)).summary["rank"] for users in (40, 400)
    }
    assert len(ranks) == 2 and len(plan) == 4


def test_a_small_card_scores_fewer_states_at_a_time(sales):
    log, options = ge.read_interactions(sales, **COLUMNS), QUICK | {"device": "cuda", "again": True, "steps": 1}
    with pretend_cuda() as card:
        roomy = ge.Recommender(**options).fit(log)
        assert card.count("wait") < 20
        tight = ge.Recommender(**options, memory=0.135).fit(log)
    assert sum(tight.summary["memory_plan"].values()) <= 135e6 < sum(roomy.summary["memory_plan"].values())
    assert tight.summary["rewards"] == pytest.approx(roomy.summary["rewards"], abs=1e-4)
