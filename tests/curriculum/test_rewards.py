import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

from gpu_embed.algebra.ridge import RIDGE, held_out_scores, ridge_inputs
from gpu_embed.curriculum.rewards import hold_out_edges
from gpu_embed.data.labels import Labels
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.tasks.reward import PAPER_PROBE, STAR_PROBE, LabelReward
from gpu_embed.tasks.splits import Split

CPU = torch.device("cpu")


def noise(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


def test_the_closed_form_equals_refitting_without_each_row():
    vectors, targets = noise(2, 25, 6), torch.eye(3)[torch.arange(25) % 3]
    scores = held_out_scores(ridge_inputs(vectors), targets, [RIDGE])[:, 0]
    for branch, row in np.ndindex(2, 25):
        inputs, others = ridge_inputs(vectors[branch]).numpy(), np.arange(25) != row
        ridge = Ridge(RIDGE, fit_intercept=False).fit(inputs[others], targets[others].numpy())
        assert scores[branch, row].numpy() == pytest.approx(ridge.predict(inputs[[row]])[0], abs=1e-4)


@pytest.mark.parametrize("probe", [STAR_PROBE, PAPER_PROBE])
@pytest.mark.parametrize("several", [True, False])
def test_the_label_reward_tells_signal_from_noise_even_with_more_dimensions_than_labels(probe, several):
    truth = np.eye(4, dtype=bool)[np.arange(40) % 4]
    truth[::3, 0] |= several
    labels = Labels.from_pairs(*truth.nonzero())
    reward = LabelReward(CLASSES, Split(labels.ids), labels, None, 0, CPU, probe)
    signal = torch.nn.functional.pad(torch.tensor(truth).float(), (0, 96))
    good, bad = reward(torch.stack([signal, noise(40, 100)])[:, reward.rows])
    assert good > 0.85
    assert bad < 0.4


def test_held_out_edges_are_missing_from_training_and_reward_the_planted_classes(planted):
    rest, reward = hold_out_edges(planted, 0, CPU)
    assert planted.edge_count - rest.edge_count == len(reward.cases) > 500
    classes = torch.tensor(planted.labels.matrix.toarray()).float()
    good, bad = reward(torch.stack([classes, noise(600, 4)])[:, reward.rows])
    assert good > bad + 0.05
    assert bad == pytest.approx(0.5, abs=0.06)
