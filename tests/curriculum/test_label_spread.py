import torch

from gpu_embed.algebra.ridge import ridge_fit, ridge_inputs
from gpu_embed.curriculum.star.label_spread import KnownClasses
from gpu_embed.curriculum.star.linear import Linear


def test_a_centres_label_does_not_reach_it_through_its_neighbours_predictions():
    vectors = torch.randn(1, 40, 8, generator=torch.Generator().manual_seed(0))
    rows, targets = torch.arange(20), torch.eye(2).repeat(10, 1)

    def heard(targets):
        """The class scores added to each centre, when centre i listens to centre i + 20, which has no label."""
        known = KnownClasses(rows, targets, multi=True)
        added = known.spread(vectors, lambda classes: Linear(classes.roll(20, 1) - classes[:, 20:].mean(1)))
        return added.vectors[0] @ ridge_fit(ridge_inputs(vectors)[:, rows], targets)[0, :-1]

    flipped = torch.cat([1 - targets[:1], targets[1:]])
    change = (heard(flipped) - heard(targets)).abs().amax(1)
    assert change[0] < 1e-4
    assert change[1:5].max() > 1e-2
