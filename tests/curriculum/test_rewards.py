import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import Ridge
from torch._subclasses import FakeTensorMode

from gpu_embed.curriculum.linear import Linear, directions
from gpu_embed.curriculum.rewards import RIDGE, EdgeReward, LabelReward, hold_out_edges, leave_one_out, ridge_inputs
from gpu_embed.planning.learner import Learner

CPU, META = torch.device("cpu"), torch.device("meta")


def noise(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


def test_the_closed_form_equals_refitting_without_each_row():
    vectors, targets = noise(2, 25, 6), torch.eye(3)[torch.arange(25) % 3]
    scores = leave_one_out(vectors, targets)
    for branch, row in np.ndindex(2, 25):
        inputs, others = ridge_inputs(vectors[branch]).numpy(), np.arange(25) != row
        ridge = Ridge(RIDGE, fit_intercept=False).fit(inputs[others], targets[others].numpy())
        assert scores[branch, row].numpy() == pytest.approx(ridge.predict(inputs[[row]])[0], abs=1e-4)


@pytest.mark.parametrize("smooth", [True, False])
@pytest.mark.parametrize("several", [True, False])
def test_the_label_reward_tells_signal_from_noise_even_with_more_dimensions_than_labels(smooth, several):
    truth = np.eye(4, dtype=bool)[np.arange(40) % 4]
    truth[::3, 0] |= several
    reward = LabelReward(np.arange(40), sparse.csr_array(truth), np.ones(40, bool), smooth, CPU)
    signal = torch.nn.functional.pad(torch.tensor(truth).float(), (0, 96))
    good, bad = reward(torch.stack([signal, noise(40, 100)]))
    assert good > 0.85
    assert bad < 0.4


def test_held_out_edges_are_missing_from_training_and_reward_the_planted_classes(planted):
    rest, reward = hold_out_edges(planted, 0, CPU)
    assert planted.edge_count - rest.edge_count == len(reward.cases) > 500
    classes = torch.tensor(planted.labels.matrix.toarray()).float()
    good, bad = reward(torch.stack([classes, noise(600, 4)])[:, reward.rows])
    assert good > bad + 0.05
    assert bad == pytest.approx(0.5, abs=0.06)


def test_rewards_and_dense_actions_stay_on_their_device_and_never_ask_for_a_value():
    labels = sparse.csr_array(np.eye(4, dtype=bool)[np.arange(40) % 4])
    rewards = [LabelReward(np.arange(40), labels, np.ones(40, bool), smooth, META) for smooth in (True, False)]
    rewards.append(EdgeReward(np.arange(240).reshape(40, 6) % 40, META))
    with FakeTensorMode(allow_non_fake_inputs=True):
        vectors = torch.empty(3, 40, 8, device=META)
        state = Linear(vectors[0], {0: vectors[1]})
        results = [reward(vectors) for reward in rewards]
        results += [directions(state.mixed(state, 0.3).merged(state).tables[0], 0.4)]
    assert {result.device for result in results} == {META}


def test_the_learner_updates_on_its_device():
    learner = Learner(3, META, 0)
    learner._update(learner._padded([(0, 1), (2,)]), torch.empty(2, 2, device=META), torch.empty(2, 2, device=META))
    assert {tensor.device for name, tensor in learner.tensors().items() if name != "unit"} == {META}
