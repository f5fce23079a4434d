"""Our default, label-free and semi-supervised vectors beside other libraries', with the time that each takes."""

import statistics
from collections.abc import Sequence

from benchmarks.harness.star_study import Defaults, Study, entry
from benchmarks.peers.star import PEERS
from gpu_embed.evaluation.compare.tables import markdown

# In the order of running: the dearest last.
_ROWS = {
    "majority": ("majority class", "training"),
    "tfidf-svd": ("TF-IDF + SVD", "none"),
    "cleora": ("pycleora, one reflexive column", "none"),
    "cleora-bipartite": ("pycleora, two columns", "none"),
    "default": ("gpu-embed", "training, to plan"),
    "label-free": ("gpu-embed without labels", "none"),
    "semi-supervised": ("gpu-embed --semi-supervised", "training"),
    "deepwalk": ("gensim DeepWalk", "none"),
    "metapath2vec": ("PyG MetaPath2Vec", "none"),
}
_SHOWN = ("majority", "tfidf-svd", *PEERS, "label-free", "default", "semi-supervised")
_NETWORKS = "imdb", "acm", "cora_authors", "facebook_pages"


def main(arguments: Sequence[str] | None = None) -> None:
    study = Study(arguments, list(_ROWS), Defaults(_NETWORKS[:3], 3, minutes=8), Defaults(_NETWORKS, 5), __doc__)
    study.run((network, entry(row), seed) for row in study.parts for network in study.networks for seed in study.seeds)
    scores = [["method", "labels seen", *study.networks, "mean"]]
    times = [["method", *study.networks]]
    for row in _SHOWN:
        runs = [study.finished(network, entry(row)) for network in study.networks]
        whole = all(len(each) == len(study.seeds) for each in runs)
        mean = f"{statistics.mean(each['micro_f1'].mean() for each in runs):.2f}" if whole else ""
        scores.append([*_ROWS[row], *(study.mean(network, entry(row)) for network in study.networks), mean])
        if row != "majority":
            times.append([_ROWS[row][0], *(f"{each['seconds'].median():.1f}" if len(each) else "" for each in runs)])
    note = "The peers see no labels, so each is trained once and scored on every split."
    study.publish("star_peers", ["## Micro-F1", markdown(scores), note, "## Seconds", markdown(times)])


if __name__ == "__main__":
    main()
