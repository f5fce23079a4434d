from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import gpu_embed as ge
from gpu_embed.data.ids import Ids
from gpu_embed.tasks.classes import classify

NEW = np.arange(400) < 80


def arrivals(network, new):
    """The network with features for the `new` nodes alone."""
    return replace(network, features=sparse.csr_array(network.features.toarray() * new[:, None]))


def check_new_nodes(model, network, folder):
    model.fit(network.take(~NEW)).save(folder)
    loaded = ge.load(folder)
    new = loaded.transform(arrivals(network, NEW))
    assert new.ids == network.ids[NEW]
    assert np.array_equal(new.vectors, model.transform(arrivals(network, NEW)).vectors)
    assert np.array_equal(loaded.embedding.vectors, model.embedding.vectors)
    both, labels = loaded.embedding.add(new), network.labels
    assert classify(both.vectors, both.ids, labels.take(~NEW), labels.take(NEW), protocol="columns").micro > 60


@pytest.mark.parametrize("levels", [2, 3, 7])
def test_new_nodes_land_in_the_old_space_after_a_reload(make, network, tmp_path, levels):
    check_new_nodes(make(levels=levels), network, tmp_path)


def test_codes_for_links_take_new_nodes_too(network, tmp_path):
    check_new_nodes(ge.SpectralCodes(for_="links"), network, tmp_path)


def test_a_rows_code_does_not_depend_on_its_batch(make, network):
    model = make().fit(network.take(~NEW))
    together = model.transform(arrivals(network, NEW)).vectors
    for row in range(0, 80, 9):
        alone = arrivals(network, NEW).take(~NEW | (np.arange(400) == row))
        assert np.array_equal(model.transform(alone).vectors, together[[row]])


def test_features_are_matched_by_id_and_unknown_ones_counted(make, network, caplog):
    model, data = make().fit(network.take(~NEW)), arrivals(network, NEW)
    features = sparse.csr_array(np.hstack([NEW[:, None], data.features.toarray()[:, ::-1]]))
    reordered = replace(data, features=features, feature_ids=Ids(["unseen", *data.feature_ids.tolist()[::-1]]))
    assert np.array_equal(model.transform(reordered).vectors, model.transform(data).vectors)
    assert "80 values of unknown features, such as 'unseen'" in caplog.text


def test_a_new_node_that_shares_nothing_has_no_evidence(make, network):
    model = make().fit(network)
    lone = ge.AttributedNetwork(Ids("x"), sparse.csr_array((1, 1), dtype="f"), np.ones((1, 1), "f"), Ids(["unseen"]))
    assert model.transform(lone).evidence.tolist() == [False]
    with pytest.raises(ge.InputError, match="no new node"):
        model.transform(arrivals(network, np.zeros(400, bool)))
