"""Requests straight to `answers`, without a run."""

import numpy as np

from gpu_embed.answers.nodes import Nodes
from gpu_embed.answers.request import Request
from gpu_embed.kernels.backend import choose_backend

CPU = choose_backend("cpu", "torch")


def ask(vectors, labels, graph=None, **more):
    return Request(known=Nodes.of(vectors, graph), graph=graph, labels=labels, backend=CPU, **more)


def outcome(frame, truth):
    return frame["label"].astype(int).to_numpy() == truth[frame["id"].astype(int)]


def calibration_error(confidence, right):
    fifths = np.array_split(np.argsort(confidence.to_numpy()), 5)
    return np.mean([abs(confidence.to_numpy()[rows].mean() - np.asarray(right)[rows].mean()) for rows in fifths])
