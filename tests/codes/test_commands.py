import json

import numpy as np
import pytest

import gpu_embed as ge


@pytest.fixture
def data(network, tmp_path):
    """The arguments that read the network and its labels from files."""
    for name, header, matrix, columns in (
        ("edges", "source\ttarget", network.adjacency, network.ids),
        ("features", "node\tfeature", network.features, network.feature_ids),
        ("labels", "node\tlabel", network.labels.matrix, network.labels.classes),
    ):
        rows, cells = matrix.nonzero()
        lines = map("\t".join, zip(network.ids[rows], columns[cells], strict=True))
        (tmp_path / f"{name}.tsv").write_text("\n".join([header, *lines]))
    return [tmp_path / "edges.tsv", "--features", tmp_path / "features.tsv", "--labels", tmp_path / "labels.tsv"]


def test_a_run_its_export_and_the_network_itself_score_alike(cli, data, tmp_path):
    options = ["--method", "lqanr", "--hops", "0..2", "--dim", 24, "--levels", 5]
    summary = json.loads(cli("codes", *data, *options, "-o", tmp_path / "run", "--json").out)
    assert (summary["kind"], summary["hops"], summary["resumed_from_step"]) == ("lqanr", [0, 1, 2], 0)
    exports = [tmp_path / "codes.npz", tmp_path / "codes.parquet"]
    for file in exports:
        ge.load(tmp_path / "run").embedding.export(file)
    scoring = ["--ratio", 0.2, "--ratio", 0.5, "--repeats", 3, "--json"]
    sources = [tmp_path / "run"], *([file, *data[3:]] for file in exports), [*data, *options]
    run, npz, parquet, network = (json.loads(cli("evaluate", *source, *scoring).out) for source in sources)
    assert run == npz == parquet == network
    assert [row["ratio"] for row in run] == [0.2, 0.5]
    assert run[1]["micro_f1"] > 75 > 30 > run[1]["majority"]
    assert run[1]["micro_std"] > 0


def test_links_are_scored_beside_adamic_adar(cli, data):
    lines = cli("evaluate", *data[:3], "--links", "--split", "neighbours", "--repeats", 1).out.splitlines()
    assert [line.split()[0] for line in lines] == ["method", "spectral", "adamic-adar"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("codes DATA --rho 0.1 -o other", "--rho is not an option of --method spectral"),
        ("codes DATA --method lqanr --for links -o other", "--for is not an option"),
        ("codes DATA --levels 4 -o other", "one of 2, 3, 5, 7"),
        ("codes DATA --seed 1 -o run", "seed"),
        ("codes run -o other", "codes already"),
        ("codes run -o run --overwrite", "folder of their own"),
        ("codes run --method lqanr -o other", "needs a network"),
        ("evaluate run", "--labels"),
        ("evaluate run --links", "needs the network itself"),
        ("evaluate run --labels labels.tsv --ratio 1", "none of the 400 labels to test on"),
        ("evaluate DATA", "no labels"),
        ("evaluate DATA --split uniform", "needs --links"),
        ("evaluate DATA --links --ratio 0.5", "do not go with --links"),
        ("evaluate objects.npz --labels labels.tsv", "Cannot read objects.npz"),
    ],
)
def test_mistakes_are_named(cli, data, network, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    ge.SpectralCodes(dim=16).fit(ge.read_attributed("edges.tsv", "features.tsv"), run="run")
    np.savez("objects.npz", ids=np.array([None]), vectors=np.ones((1, 2)))
    result = cli(*arguments.replace("DATA", "edges.tsv --features features.tsv").split())
    assert result.status == 2
    assert cause in result.err
