import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from benchmarks.harness.writers import write_labels, write_star
from gpu_embed.errors import QualityWarning
from gpu_embed.evaluation.compare import methods
from gpu_embed.evaluation.compare.tables import Comparison
from gpu_embed.tasks.classes import classify

SMALL = {"dim": 16, "steps": 3, "step_samples": 5000, "simulations": 3, "seeds": 1}
NETWORK = ge.generate_star(150, types={"author": (60, 600, 0.9), "noise": (60, 600, 0.0)})


def details(result):
    return dict(zip(result.runs["method"], result.runs["details"], strict=True))


@pytest.fixture(scope="module")
def paper():
    return ge.compare(NETWORK, methods=["paper", "line:author", "line:noise"], **SMALL)


def test_the_papers_methods_do_what_their_names_say(paper):
    chosen, table = details(paper), paper.table.set_index("method")
    assert len(table) == 11 + 2 + 2
    assert sorted(chosen["drl-shuf"]["curriculum"]) == sorted(chosen["drl"]["curriculum"])
    assert chosen["line"] == max(chosen["line:author"], chosen["line:noise"], key=lambda each: each["reward"])
    assert chosen["line:noise"]["curriculum"] == ["line:noise"] * 3
    assert table.samples["line"] == 2 * table.samples["line:noise"] == 2 * 3 * 5000
    assert table.samples["node2vec"] == (2 + 2) * 3 * 5000
    assert table.samples["brute-force"] == (2 + 4 + 8) * 5000


@pytest.mark.parametrize("semi_supervised", [False, True])
def test_no_choice_depends_on_the_test_labels(semi_supervised):
    train, test = NETWORK.labels.split(0.2, 0)
    wrong = np.roll(list(test.pairs()[1]), 1)
    labels = ge.Labels.from_pairs([*train.pairs()[0], *test.pairs()[0]], [*train.pairs()[1], *wrong])
    names = ["default", "label-free", "drl", "line", "node2vec-weight"]
    true, false = (
        ge.compare(NETWORK, each, methods=names, semi_supervised=semi_supervised, **SMALL) for each in (None, labels)
    )
    assert details(true) == details(false)
    assert true.table.micro_f1[0] > false.table.micro_f1[0] + 20


def test_a_row_is_the_score_of_a_plain_fit():
    options = {"dim": 16, "steps": 3, "seed": 4}
    scores = ge.compare(NETWORK, seeds=1, **options).table.set_index("method").micro_f1
    train, test = NETWORK.labels.split(0.2, 4)
    for name, labels in {"default": train, "label-free": None}.items():
        vectors = ge.Curriculum(**options).fit(replace(NETWORK, labels=None), labels).embedding.vectors
        assert scores[name] == pytest.approx(classify(vectors, NETWORK.ids, train, test).micro, abs=1e-3)


def test_it_continues_where_it_stopped(tmp_path, monkeypatch):
    options = SMALL | {"seeds": 2, "methods": ["drl", "drl-shuf"]}
    whole, fits, fit = ge.compare(NETWORK, **options), [], methods.Curriculum.fit

    def counted(*arguments):
        fits.append(1)
        if len(fits) == 4:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(methods.Curriculum, "fit", counted)
    with pytest.raises(KeyboardInterrupt):
        ge.compare(NETWORK, folder=tmp_path, **options)
    continued = ge.compare(NETWORK, folder=tmp_path, **options)
    assert len(fits) == 5
    pd.testing.assert_frame_equal(continued.runs.drop(columns="seconds"), whole.runs.drop(columns="seconds"))
    for part, labels in zip(("train", "test"), NETWORK.labels.split(0.2, 1), strict=True):
        assert ge.read_labels(tmp_path / "splits" / f"{part}-1.tsv").digest() == labels.digest()


def test_it_does_not_mix_comparisons(tmp_path):
    def run(network=NETWORK, **options):
        return ge.compare(network, methods=[], folder=tmp_path, **SMALL | options)

    run()
    saved = (tmp_path / "comparison.csv").read_bytes()
    fewer = replace(NETWORK, labels=NETWORK.labels.take(slice(140)))
    for message, change in [
        ("`dim` is 16, not 8", {"dim": 8}),
        ("`train_share` is 0.2", {"train_share": 0.5}),
        ("other data", {"network": ge.generate_star(150)}),
        ("other labels", {"network": fewer}),
        ("no file", {"vectors": tmp_path / "absent.npz", "overwrite": True}),
    ]:
        with pytest.raises(ge.InputError, match=message):
            run(**change)
        assert (tmp_path / "comparison.csv").read_bytes() == saved
    (tmp_path / "comparison.csv").write_bytes(saved[:-20])
    with pytest.raises(ge.InputError, match="damaged"):
        run()
    run(dim=8, overwrite=True)
    assert len(run(dim=8, seeds=2).runs) == 4


def test_own_vectors_are_joined_by_id_and_scored_anew(tmp_path):
    order = np.random.default_rng(0).permutation(150)
    ids, perfect = list(NETWORK.labels.ids[order]), NETWORK.labels.matrix.toarray()[order] * 0.5
    pd.DataFrame(perfect, index=pd.Index(ids, name="id")).add_prefix("v").to_csv(tmp_path / "a.csv")
    np.savez(tmp_path / "0.npz", ids=ids, vectors=perfect)
    np.savez(tmp_path / "1.npz", ids=ids, vectors=np.ones((150, 2)))
    sources = {"csv": tmp_path / "a.csv", "each": tmp_path / "{seed}.npz"}

    def scores():
        return ge.compare(NETWORK, methods=[], vectors=sources, seeds=2, folder=tmp_path / "out").runs.micro_f1

    assert list(scores()[:4] == 100) == [True, True, True, False]
    np.savez(tmp_path / "1.npz", ids=ids[1:], vectors=perfect[1:])
    with pytest.warns(QualityWarning, match="lacks 1 labelled"):
        assert scores()[3] > 98


def test_a_model_that_saw_the_test_labels_is_flagged():
    model = ge.Curriculum(dim=16, steps=2).fit(NETWORK)
    for mine in (model, ge.SpectralCodes(dim=16).fit(model)):
        with pytest.warns(QualityWarning, match="test labels"):
            ge.compare(NETWORK, methods=[], vectors={"mine": mine}, **SMALL)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "gredy"}, "Did you mean 'greedy'"),
        ({"against": "drl"}, "must name a row"),
        ({"train_share": 0.01}, "needs 10 training labels"),
        ({"train_share": 1}, "some to test on"),
        ({"shuffle": True}, "drl-shuf"),
        ({"vectors": {"mine": ge.Embedding(["nobody"], np.ones((1, 2)))}}, "none of the labelled"),
        ({"vectors": np.ones((150, 2))}, "need a name"),
    ],
)
def test_bad_requests_leave_nothing(tmp_path, options, message):
    with pytest.raises(ge.InputError, match=message):
        ge.compare(NETWORK, folder=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_tables_pair_by_seed_and_escape_names():
    name = "vectors:a|b_<i>&%\\x\n\x1b"
    scores = {"method": ["base", "base", name, name], "seed": [0, 1, 1, 0], "micro_f1": [50, 70, 71, 53.0]}
    result = Comparison(pd.DataFrame(scores).assign(macro_f1=1.0, seconds=1.0, samples=0), "base")
    assert result.table.loc[1, ["difference", "difference_std", "wins"]].tolist() == pytest.approx([2, 2**0.5, 2])
    assert r"vectors:a\|b\_\<i\>\&%\\x\\n\\x1b | 1.00 ± 0.00 | 62.00 ± 12.73 | +2.00" in result.render("markdown")
    assert r"a\textbar{}b\_\textless{}i\textgreater{}\&\%\textbackslash{}x" in result.render("latex")
    assert len(result.render().splitlines()) == 3
    assert pd.read_csv(io.StringIO(result.render("csv")))["method"][1] == name


def test_the_command(cli, tmp_path):
    write_star(NETWORK, tmp_path / "edges.tsv")
    write_labels(NETWORK.labels, tmp_path / "labels.tsv")
    command = ["compare", tmp_path / "edges.tsv", "--dim", 16, "--steps", 2, "--seeds", 1, "-o", tmp_path / "out"]
    assert "there are none" in cli(*command).err
    command += ["--labels", tmp_path / "labels.tsv", "--method", "default,label-free"]
    table = json.loads(cli(*command, "--json").out)["table"]
    assert [row["method"] for row in table] == ["default", "label-free", "tfidf-svd", "majority"]
    again = cli(*command, "--format", "latex")
    assert "already holds 4" in again.err
    assert f"& {table[0]['micro_f1']:.2f} &" in again.out
