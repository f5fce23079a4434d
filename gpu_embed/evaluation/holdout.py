"""An honest score for one star run: on labels that its planner never saw."""

import os
from typing import Any

from gpu_embed.errors import InputError
from gpu_embed.evaluation.baselines import tfidf_svd
from gpu_embed.evaluation.scores import classify, majority
from gpu_embed.models.curriculum import Curriculum
from gpu_embed.readers.labels import read_labels
from gpu_embed.readers.star import read_star


def fit_with_holdout(
    model: Curriculum,
    network: Any,
    labels: Any = None,
    *,
    share: float = 0.2,
    run: str | os.PathLike | None = None,
    overwrite: bool = False,
) -> Curriculum:
    """Fit without `share` of the labels, and put the scores on those in `model.summary["holdout"]`.

    Afterwards the model holds all the labels, so that `predict` learns from them all.
    """
    network = read_star(network)
    labels = network.labels if labels is None else read_labels(labels)
    if labels is None:
        raise InputError("`fit_with_holdout` scores the run on labels, and there are none: see `label` and `labels`.")
    labels, options = labels.join(network.ids)[1], model.options
    test, train = labels.split(share, options.seed)
    if not len(test) or not len(train):
        raise InputError(f"{len(labels)} labels are too few to hold {share:.0%} of them out.")
    model.fit(network, train, run=run, overwrite=overwrite)
    scores = {
        "this run": classify(model.embedding.vectors, model.embedding.ids, train, test),
        "TF-IDF + SVD": classify(tfidf_svd(network, options.dim, options.seed), network.ids, train, test),
        "majority class": majority(train, test),
    }
    table = {method: {"micro": each.micro, "macro": each.macro} for method, each in scores.items()}
    model.summary["holdout"], model.labels = {"labels": len(test), "scores": table}, labels
    if run is not None:
        model.save(run)
    return model
