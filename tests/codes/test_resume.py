from itertools import count

import numpy as np
import pytest

import gpu_embed as ge
from gpu_embed.codes.rounds import Rounds
from gpu_embed.runs.session import Session


@pytest.fixture(
    params=[("SpectralCodes", {}), ("LQANR", {}), ("LQANR", {"rho": 1e-3})], ids=["spectral", "auto", "rho"]
)
def make(request):
    name, settings = request.param
    return lambda **options: getattr(ge, name)(dim=16, device="cpu", **settings, **options)


def assert_same_run(resumed, whole):
    assert resumed.embedding.fingerprint == whole.embedding.fingerprint
    assert resumed.summary.get("objective") == whole.summary.get("objective")
    assert resumed.summary["steps"] == whole.summary["steps"]
    saved, expected = (model._result.state.encoder.tensors for model in (resumed, whole))
    assert all(np.array_equal(saved[name], tensor) for name, tensor in expected.items())


def test_a_run_that_dies_in_every_stage_ends_like_an_unbroken_one(make, network, tmp_path, monkeypatch):
    whole, tick, ticks = make().fit(network), Session.tick, count(1)
    last = whole.summary["steps"]
    fatal = [*(step for step in (2, 8, 19) if step < last), last]

    def save_and_die(session, bundle):
        if next(ticks) in fatal:
            tick(session, bundle)
            raise SystemError

    monkeypatch.setattr(Session, "tick", save_and_die)
    for _ in fatal:
        with pytest.raises(SystemError):
            make(checkpoint_seconds=0).fit(network, run=tmp_path)
    resumed = make().fit(network, run=tmp_path)
    assert resumed.summary["resumed_from_step"] == last
    assert_same_run(resumed, whole)


@pytest.mark.parametrize("hop", [0, 45])
def test_ctrl_c_within_a_round_saves_the_last_whole_one(make, network, tmp_path, monkeypatch, hop):
    poll, calls = Rounds.poll, count()

    def press(rounds):
        rounds._session.interrupted = next(calls) == hop
        poll(rounds)

    monkeypatch.setattr(Rounds, "poll", press)
    with pytest.raises(KeyboardInterrupt):
        make().fit(network, run=tmp_path)
    resumed = make().fit(network, run=tmp_path)
    assert resumed.summary["resumed_from_step"] >= bool(hop)
    assert_same_run(resumed, make().fit(network))


def test_a_time_limit_gives_usable_codes_and_the_same_command_goes_on(make, network, accuracy, tmp_path):
    whole = make().fit(network)
    for _ in range(3):
        early = make(time_limit=0).fit(network, run=tmp_path)
        assert early.summary["stopped_early"]
        assert early.summary["steps"] < whole.summary["steps"]
    assert accuracy(ge.load(tmp_path).embedding) > 60
    resumed = make().fit(network, run=tmp_path)
    assert (resumed.summary["resumed_from_step"], resumed.summary["stopped_early"]) == (3, False)
    assert_same_run(resumed, whole)
