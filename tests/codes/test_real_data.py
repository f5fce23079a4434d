"""One seed and few splits, so the floors are looser than the published means."""

import pytest

import gpu_embed as ge
from benchmarks.peers.dense_lqanr import AUTHORS


@pytest.fixture(scope="module")
def cora(real_data):
    return ge.read_attributed("cora")


@pytest.mark.parametrize(
    ("model", "floor"),
    [(ge.LQANR(**AUTHORS["cora"]), 80.5), (ge.SpectralCodes(levels=2), 83)],
    ids=["lqanr", "spectral"],
)
def test_classes_on_cora(cora, model, floor):
    assert ge.evaluate(model.fit(cora), ratios=[0.1])["micro_f1"][0] > floor


def test_links_on_cora(cora):
    codes, adamic_adar = ge.evaluate_links(ge.SpectralCodes(levels=2, for_="links"), cora, repeats=2)["auc"]
    assert codes > 93 > 80 > adamic_adar > 65
