"""How a run uses its labels: for the reward, and with `semi_supervised=True` for the vectors too."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from gpu_embed.curriculum.options import StarOptions
from gpu_embed.curriculum.rewards import CustomReward, Reward, UserReward, hold_out_edges
from gpu_embed.curriculum.star.label_spread import KnownClasses
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork
from gpu_embed.errors import InputError, notice
from gpu_embed.tasks import task_named
from gpu_embed.tasks.classes import CLASSES, MOST_CLASSES
from gpu_embed.tasks.reward import FEWEST_LABELS, PAPER_PROBE, STAR_PROBE, LabelReward, can_reward
from gpu_embed.tasks.splits import Split

EDGE_SHARE = 0.7  # of the labels become edges in the paper's semi-supervised setting; the rest give the reward


@dataclass(frozen=True, eq=False)
class Supervision:
    network: StarNetwork  # to plan on: it lacks the edges that the reward holds out
    reward: Reward | None
    label_edges: sparse.csr_array | None = None  # (centres, classes), for LINE
    known: KnownClasses | None = None  # for the other actions
    shaping: Ids | None = None  # nodes whose own labels shape their vectors


def supervise(
    network: StarNetwork,
    labels: Labels | None,
    options: StarOptions,
    custom: UserReward | None,
    choosing: bool,
    device: torch.device,
) -> Supervision:
    """`choosing` says whether the policy needs a reward to pick its actions."""
    if labels is not None and not can_reward(labels):
        labels = None
    reward: Reward | None = None if custom is None else CustomReward(custom, len(network.ids), device)
    if labels is None:
        if options.semi_supervised:
            raise InputError(f"`semi_supervised` needs {FEWEST_LABELS} labels of two classes or more: see `labels`.")
        if reward or not choosing:
            return Supervision(network, reward)
        return Supervision(*hold_out_edges(network, options.seed, device))
    if (task := task_named(options.task)) is not CLASSES:
        return Supervision(network, reward or LabelReward(task, Split.of(network), labels, None, options.seed, device))
    if len(labels.classes) > MOST_CLASSES:
        notice(f"The plan looks at the {MOST_CLASSES} commonest of the {len(labels.classes):,} classes.")
        labels = labels.commonest(MOST_CLASSES)
    rows, probe = network.ids.rows(labels.ids), PAPER_PROBE if options.preset else STAR_PROBE
    label_edges = known = shaping = None
    if options.semi_supervised and options.line_only:
        scored = np.random.default_rng(options.seed).permutation(len(labels)) >= EDGE_SHARE * len(labels)
        nodes, classes = labels.matrix[~scored].nonzero()
        shape = len(network.ids), len(labels.classes)
        label_edges = sparse.csr_array((np.ones(len(nodes)), (rows[~scored][nodes], classes)), shape)
        shaping = labels.ids[~scored]
    elif options.semi_supervised:
        targets = torch.as_tensor(labels.matrix.toarray(), dtype=torch.float32, device=device)
        known = KnownClasses(torch.as_tensor(rows, device=device), targets, labels.multi)
    reward = reward or LabelReward(task, Split.of(network), labels, None, options.seed, device, probe, shaping)
    return Supervision(network, reward, label_edges, known, shaping)
