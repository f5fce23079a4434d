import subprocess
import sys
import warnings

import numpy as np
import pytest
from matplotlib.text import Text

import gpu_embed as ge

STAR_PLOTS = ["plot_curriculum", "plot_search", "plot_edge_types", "plot_map", "plot_sizes"]


def drawn(figure):
    """Every text of a figure, which must draw with no warning and have labelled axes."""
    with warnings.catch_warnings(action="error"):
        assert figure._repr_png_().startswith(b"\x89PNG")
    assert figure.axes[-1].get_xlabel()
    return [text.get_text() for text in figure.findobj(Text)]


def test_the_curve_and_the_strip_are_the_runs(star):
    curve, strip = ge.plot_curriculum(star).axes
    assert list(curve.lines[0].get_ydata()) == star.summary["rewards"][1:]
    assert [text.get_text() for text in strip.texts] == [action.split(":")[0] for action in star.curriculum]
    assert curve.get_ylim()[0] > star.summary["rewards"][0], "the first step's jump would flatten the others"


def test_the_search_marks_the_action_taken_at_each_step(star):
    for step, action in enumerate(star.tree.root, start=1):
        texts = ge.plot_search(star, step).axes[0].texts
        assert [text.get_text().split()[0] for text in texts if text.get_fontweight() == "bold"] == [
            star.summary["actions"][action]
        ]
    with pytest.raises(ge.InputError, match="between 1 and"):
        ge.plot_search(star, 99)


def test_a_types_gain_and_weight_follow_from_its_steps(network):
    model = ge.Curriculum(dim=12, replay=["spectral", "less:noise", "less:noise", "more:word"]).fit(network)
    weight, gain, _ = ge.plot_edge_types(model).axes
    names = [label.get_text().split()[0] for label in weight.get_yticklabels()]
    weights, gains = (dict(zip(names, axes.containers[0].datavalues, strict=True)) for axes in (weight, gain))
    rewards = model.summary["rewards"]
    assert weights["noise"] < weights["author"] == 1 < weights["word"]
    assert gains == pytest.approx(
        {"noise": rewards[3] - rewards[1], "word": rewards[4] - rewards[3], "author": 0, "citation": 0}
    )


def test_the_map_keeps_classes_together_and_samples_labelled_nodes_first():
    classes = np.arange(300) % 3
    vectors = ge.Embedding(range(300), np.eye(3)[classes] + np.random.default_rng(0).normal(0, 0.05, (300, 3)))
    figure = ge.plot_map(vectors, {node: f"c{classes[node]}" for node in range(60)}, nodes=70)
    groups = [dots.get_offsets() for dots in figure.axes[0].collections]
    assert [len(points) for points in groups] == [20, 20, 20, 10]
    middles = np.array([points.mean(axis=0) for points in groups[:3]])
    for index, points in enumerate(groups[:3]):
        assert (np.linalg.norm(points[:, None] - middles, axis=2).argmin(axis=1) == index).all()


def test_many_classes_and_several_a_node_keep_the_legend_short():
    vectors = ge.Embedding(range(200), np.ones((200, 1)))
    labels = {node: f"c{node}|c{node // 2}" for node in range(200)}
    figure = ge.plot_map(vectors, labels)
    assert "other classes" in drawn(figure)
    assert len(figure.legends[0].texts) <= 20


def test_lqanr_shows_its_objective_and_weights(lqanr):
    figure = ge.plot_lqanr(lqanr)
    assert "Hop weights" in drawn(figure)
    assert list(figure.axes[0].lines[0].get_ydata()) == lqanr.summary["objective"]
    assert list(figure.axes[1].containers[0].datavalues) == lqanr.summary["hop_weights"]


def test_sizes_are_the_stored_bytes(star, caplog):
    own, made = ge.plot_sizes(star).axes[0].lines
    assert (list(own.get_xdata()), list(made.get_xdata())) == ([48], [8, 16, 24, 32])
    assert not caplog.text
    noise = ge.Embedding(star.embedding.ids, np.random.default_rng(0).normal(size=(160, 2)))
    trained, random = ge.plot_sizes({"trained": star, "random": [noise]}).axes[0].lines
    assert trained.get_ydata()[0] == own.get_ydata()[0] > random.get_ydata()[0] + 15


@pytest.mark.parametrize("plot", STAR_PLOTS)
def test_users_text_draws_without_errors_or_warnings(marked_up, plot):
    assert all(text.count("$") == text.count("\\$") for text in drawn(getattr(ge, plot)(marked_up)))


def test_a_long_run_of_many_types_without_a_reward():
    network = ge.generate_star(60, types={f"type{n}": (8, 60, 0.5) for n in range(60)})
    options = {"policy": "random", "actions": "line", "steps": 300, "step_samples": 50}
    model = ge.Curriculum(dim=4, **options).fit(network.take(np.arange(60)))
    figure = ge.plot_curriculum(model)
    assert "other types" in drawn(figure)
    assert len(figure.axes[0].patches) == 300
    assert "The 20 most used of 60 edge types" in drawn(ge.plot_edge_types(model))
    with pytest.raises(ge.InputError, match="without a search"):
        ge.plot_search(model)


def test_the_wrong_kind_of_run_is_named(star, lqanr):
    with pytest.raises(ge.InputError, match="for lqanr runs"):
        ge.plot_lqanr(star)
    with pytest.raises(ge.InputError, match="for curriculum, meta-paths and recommender runs"):
        ge.plot_curriculum(lqanr)
    with pytest.raises(ge.InputError, match="not fitted"):
        ge.plot_map(ge.Curriculum())
    with pytest.raises(ge.InputError, match="not its vectors"):
        ge.plot_search(star.embedding)


def test_pyplot_is_never_loaded(star, tmp_path):
    star.save(tmp_path / "run")
    code = "import sys, gpu_embed as ge; ge.plot_curriculum('run').savefig('c.png'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "matplotlib.figure" in loaded
    assert "matplotlib.pyplot" not in loaded
