import json
import re

import pytest

import gpu_embed as ge
from benchmarks.harness.writers import write_labels
from gpu_embed.report.scoring import plan_trial


def report(run, folder, labels=None):
    return ge.write_report(run, folder / "page.html", labels).read_text(encoding="utf-8")


def pictures(page):
    return re.findall(r'<img alt="([^"]+)"', page)


def test_the_command_scores_a_star_run_on_labels_that_it_never_saw(star, network, cli, tmp_path):
    star.save(tmp_path / "run")
    write_labels(network.labels, tmp_path / "all.tsv")
    result = cli("report", tmp_path / "run", "--labels", tmp_path / "all.tsv", "--json")
    assert json.loads(result.out) == {"file": str(tmp_path / "run.html")}
    page = (tmp_path / "run.html").read_text(encoding="utf-8")
    assert pictures(page) == ["Calibration", "Curriculum", "Edge types", "Search", "Map", "Size"]
    assert "tested on 80 that training never saw" in page
    for fact in (
        "TF-IDF + SVD",
        "majority class",
        star.summary["ran_with"],
        star.embedding.fingerprint,
        "<th>steps</th>",
    ):
        assert fact in page


def test_no_test_label_was_the_planners_unless_the_page_says_so(star, network, marked_up, tmp_path):
    trial = plan_trial(star, star.embedding, network.labels)
    assert not trial.seen
    assert set(trial.test.ids) == set(network.labels.ids) - set(star.labels.ids)
    assert "may be too high" in report(marked_up, tmp_path)


def test_a_holdout_run_is_scored_on_its_own_split(network):
    model = ge.fit_with_holdout(ge.Curriculum(dim=12, steps=2, seed=3), network, share=0.3)
    trial = plan_trial(model, model.embedding, model.labels)
    assert set(trial.test.ids) == set(network.labels.split(0.3, 3)[0].ids)
    assert set(trial.train.ids) == set(model._result.seen.ids)


def test_codes_never_see_labels_unless_a_star_run_did(lqanr, star, tmp_path):
    page = report(lqanr, tmp_path)
    assert pictures(page) == ["Calibration", "Training", "Map", "Size"]
    assert "never saw" in page
    assert "may be too high" in report(ge.SpectralCodes(dim=12).fit(star), tmp_path)


def test_four_nodes_without_labels_get_a_page_also_after_an_edit(tmp_path):
    (tmp_path / "edges.csv").write_text("center,attribute\na,x\nb,x\nc,y\nd,y\nb,y\n")
    model = ge.Curriculum(dim=2, steps=2).fit(tmp_path / "edges.csv")
    model.remove(["a"])
    page = report(model, tmp_path)
    assert pictures(page) == ["Curriculum", "Edge types", "Map"]
    assert "no labels to score" in page
    assert "<bdi>a</bdi>" not in page


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["-o", "run/run.json"], "must end in .html"), (["--labels", "strangers.csv"], "None of")]
)
def test_a_mistake_gets_a_message_and_changes_no_file(lqanr, cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    lqanr.save("run")
    (tmp_path / "strangers.csv").write_text("node,label\nx,a\ny,b\n")
    (tmp_path / "run.html").write_text("earlier")
    result = cli("report", "run", *arguments)
    assert (result.status, cause in result.err) == (2, True)
    assert (tmp_path / "run.html").read_text() == "earlier"
