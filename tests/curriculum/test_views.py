"""The operators of the views against dense matrices, and the graph's reward against scikit-learn."""

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.metrics import roc_auc_score

import gpu_embed as ge
from gpu_embed.algebra.meta_paths import Loop, PathOperator, by_rows
from gpu_embed.curriculum.graph.actions.line import walk_ends
from gpu_embed.curriculum.graph.views.columns import ranked, top_axes
from gpu_embed.curriculum.graph.views.fitted import FittedView
from gpu_embed.data.graphs import Graph
from gpu_embed.data.ids import Ids
from gpu_embed.data.relations import Hop, Relation
from gpu_embed.kernels.backend import choose_backend
from gpu_embed.tasks.classes import CLASSES
from gpu_embed.tasks.reward import LabelReward
from gpu_embed.tasks.splits import Split

CPU = torch.device("cpu")


@pytest.fixture
def there_and_back():
    matrix = sparse.csr_array(np.float32([[1, 3, 0], [2, 0, 0], [0, 1, 0], [4, 1, 0], [0, 0, 1]]))
    hop = Hop(Relation("wrote", "author", "paper", matrix))
    chances = by_rows(matrix).toarray() @ by_rows(sparse.csr_array(matrix.T)).toarray()
    return (hop, hop.reverse()), chances - np.diag(chances.diagonal())


def test_a_loops_mean_leaves_the_node_itself_out(there_and_back):
    path, chances = there_and_back
    backend = choose_backend("cpu", "torch")
    loop = Loop(path, PathOperator(Graph({}, (path[0].relation,)), backend))
    expected = chances / chances.sum(axis=1, keepdims=True).clip(1e-9)
    assert loop.mean(torch.eye(5)).numpy() == pytest.approx(expected, abs=1e-5)


def test_walks_follow_the_weights(there_and_back):
    path, chances = there_and_back
    assert walk_ends(path, 20_000, np.random.default_rng(0)).toarray() / 20_000 == pytest.approx(chances, abs=0.015)


def test_ranks_share_ties_and_new_values_take_the_old_scale():
    learnt = {}
    old = ranked(torch.tensor([[1.0], [5], [5], [1e9], [torch.nan]]), FittedView(learnt, "", 0, CPU))
    new = ranked(torch.tensor([[-3.0], [5], [7]]), FittedView(learnt, "", 0, CPU))
    assert old.flatten().tolist() == pytest.approx([0.125, 0.5, 0.5, 0.875, 0.5])
    assert new.flatten().tolist() == pytest.approx([0, 0.5, 0.75])


def two_classes(rows):
    truth = np.arange(rows) % 3 == 0
    reward = LabelReward(CLASSES, Split(Ids(range(rows))), ge.Labels.from_pairs(range(rows), truth), None, 0, CPU)
    return reward, truth[reward.rows]


def test_the_marks_of_two_classes_average_to_the_auc():
    reward, truth = two_classes(90)
    scores = torch.randn(1, 1, 90, 2, generator=torch.Generator().manual_seed(0))
    marks = CLASSES.marks(scores, reward._truth, None)
    assert marks.mean() == pytest.approx(roc_auc_score(truth, scores[0, 0, :, 1]), abs=1e-5)


def test_a_lucky_state_among_many_of_noise_gains_less_than_without_caution():
    reward, _ = two_classes(60)
    states = torch.randn(50, 60, 5, generator=torch.Generator().manual_seed(0))
    credulous = reward(states)
    reward.compare_with(states[:1])
    cautious = reward(states)
    assert cautious[0] == pytest.approx(float(credulous[0]), abs=1e-6)
    assert (credulous - cautious)[1:].mean() > 0.05


def test_top_axes_survive_a_solver_that_does_not_converge_in_float32(monkeypatch):
    """MKL's does that on some matrices with hundreds of zero columns, which depend on the processor."""
    eigh = torch.linalg.eigh

    def fragile(matrix):
        if matrix.dtype == torch.float32:
            raise torch.linalg.LinAlgError("failed to converge")
        return eigh(matrix)

    monkeypatch.setattr(torch.linalg, "eigh", fragile)
    axes = top_axes(torch.diag(torch.tensor([1.0, 0.0, 3.0])), 1)
    assert (axes.dtype, axes.abs().flatten().tolist()) == (torch.float32, [0, 0, 1])
