import html
import re

import numpy as np
import pytest

import gpu_embed as ge
from gpu_embed.report.plan import explain
from tests.report.test_page import pictures, report
from tests.report.test_plots import drawn


def rows(page, section):
    text = re.search(rf'<section id="{section}">.*?</section>', page, re.DOTALL)[0]
    cells = (re.findall(r"<t[dh][^>]*>([^<]*)", row) for row in text.split("<tr>")[1:])
    return [[html.unescape(cell) for cell in row if cell] for row in cells]


@pytest.fixture(scope="module")
def replayed(graph_run):
    """Surely with steps, whatever the planner chose."""
    actions = [name for name in graph_run.model.summary["actions"] if name.startswith(("carry", "double"))]
    return ge.MetaPaths(dim=12, replay=[actions[0], actions[-2]]).fit(graph_run.graph)


def test_the_command_writes_every_plot(graph_run, cli, tmp_path):
    assert cli("report", graph_run.folder, "-o", tmp_path / "page.html").status == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert pictures(page) == ["Calibration", "Curriculum", "Edge types", "Search", "Map", "Size"]
    assert f"{graph_run.model.summary['holdout']['labels']} held-out labels" in page
    named = re.findall(r'left: ([\d.]+)%; bottom: ([\d.]+)%" title="([^"]+)"', page)
    assert {name for _, _, name in named} <= set(graph_run.graph.ids)
    assert len(named) == graph_run.model.embedding.evidence.sum()
    assert all(0 < float(share) < 100 for spot in named for share in spot[:2])


def test_the_page_gives_each_action_its_gain_and_each_view_its_share(replayed, tmp_path):
    page, summary = report(replayed, tmp_path), replayed.summary
    table, rewards = rows(page, "plan"), summary["rewards"]
    for step, action in enumerate(replayed.curriculum, start=1):
        assert [str(step), action, f"{rewards[step] - rewards[step - 1]:+.4f}", f"{rewards[step]:.4f}"] in table
    assert all([view, f"{share:.1%}"] in table for view, share in summary["views"].items())
    assert "TF-IDF + SVD" in page


def test_the_curve_starts_at_the_start_and_the_actions_are_spelt_out(replayed):
    figure = ge.plot_curriculum(replayed)
    assert figure.axes[0].lines[0].get_xydata().tolist() == [*map(list, enumerate(replayed.summary["rewards"]))]
    assert {f"{step}. {action}" for step, action in enumerate(replayed.curriculum, start=1)} <= set(drawn(figure))


def test_a_plain_graph_with_no_label_and_no_step(tmp_path):
    links = [(a, b) for a in range(24) for b in range(a) if a // 6 == b // 6]
    model = ge.MetaPaths(dim=4, policy="start").fit(ge.read_graph(links, node_types="<b>$x^$"))
    page = report(model, tmp_path)
    assert model.curriculum == []
    assert pictures(page) == ["Curriculum", "Edge types", "Map"]
    assert "too few labels" in page
    assert "<b>$" not in page
    assert ge.plot_edge_types(model).axes[0].containers[0].datavalues[0] > 0.5, "linked nodes share a clique"


def test_a_search_that_found_nothing_is_drawn(graph_run):
    model = ge.MetaPaths(dim=12, steps=2, simulations=4, penalty=1, without="line").fit(graph_run.graph)
    assert model.curriculum == []
    assert "states that were tried" in explain(model)["note"]
    assert "start" in drawn(ge.plot_curriculum(model))
    assert any(text.startswith("Search for step") for text in drawn(ge.plot_search(model)))


def test_the_map_names_a_few_points_by_their_titles():
    vectors = ge.Embedding(range(60), np.random.default_rng(0).normal(size=(60, 3)))
    vectors.titles = type(vectors.ids)([f"film {node}" for node in range(60)])
    figure = ge.plot_map(vectors, names=5)
    places = {name: (x, y) for x, y, name in figure.named_points}
    assert [tuple(text.xy) for text in figure.axes[0].texts] == [
        places[text.get_text()] for text in figure.axes[0].texts
    ]
    assert (len(figure.axes[0].texts), set(places)) == (5, set(vectors.titles))
