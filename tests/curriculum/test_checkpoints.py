"""A checkpoint outlives a change in the list of actions."""

import pytest

import gpu_embed as ge
from gpu_embed.curriculum.checkpoints import renumbering
from gpu_embed.curriculum.kinds import STAR_KINDS
from gpu_embed.curriculum.star import moves as linear_moves
from gpu_embed.planning.tree import STOP
from gpu_embed.runs.session import Session
from tests.releases import ed06a06


def named_scores(model):
    names = model.summary["actions"]
    return {tuple(names[each] for each in path if each != STOP): node.score for path, node in model.tree.nodes.items()}


def stopped_after_two_steps(model, network, run, monkeypatch):
    with monkeypatch.context() as patch:
        ticks = iter(range(10**6))
        patch.setattr(Session, "out_of_time", property(lambda _: next(ticks) > 5))
        assert model.fit(network, run=run).summary["stopped_early"]
    return model


def test_actions_may_be_added_and_reordered(planted, quick, tmp_path, monkeypatch):
    monkeypatch.setattr(linear_moves, "STAR_KINDS", ("whiten", "spectral", "reweigh"))
    early = stopped_after_two_steps(quick(steps=6, patience=6), planted, tmp_path, monkeypatch)
    monkeypatch.setattr(linear_moves, "STAR_KINDS", STAR_KINDS)
    continued = quick(steps=6, patience=6).fit(planted, run=tmp_path)
    assert continued.summary["resumed_from_step"] >= 2
    assert named_scores(early).items() < named_scores(continued).items()
    assert quick(replay=continued).fit(planted).summary["rewards"] == continued.summary["rewards"]


def test_an_action_that_is_gone_is_named():
    with pytest.raises(ge.InputError, match="unknown action 'twist'"):
        renumbering(["spectral", "twist"], ["spectral", "merge"])


@pytest.mark.parametrize("job", ["star", "line", "table"])
def test_the_numbers_of_a_checkpoint_without_names_are_its_releases(job):
    released = ge.load(ed06a06.FOLDER / f"{job}-finished").summary["actions"]
    names = ed06a06.model(job, steps=1).fit(ed06a06.network(job)).summary["actions"]
    assert [names[number] for number in renumbering(None, names)] == released
