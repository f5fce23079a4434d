import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import savemat

import gpu_embed as ge
from gpu_embed.readers import catalogue


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves a small network as `cora` on the loopback address, with an empty cache."""
    buffer = io.BytesIO()
    savemat(buffer, {"network": 1 - np.eye(3), "attributes": np.eye(3), "labels": [[1], [2], [1]]})
    state = SimpleNamespace(body=buffer.getvalue(), requests=0, folder=tmp_path / "cache/source/cora")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(state.body)

    http = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{http.server_port}/cora.mat"
    row = {"file": "cora.mat", "sha256": hashlib.sha256(state.body).hexdigest(), "url": url}
    monkeypatch.setattr(catalogue, "published_files", lambda name: [row])
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.delenv("GPU_EMBED_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    state.stop = lambda: (http.shutdown(), http.server_close())
    yield state
    state.stop()


def test_a_dataset_is_downloaded_once_and_credited(server, caplog):
    network = ge.read_attributed("cora")
    assert (network.name, network.edge_count, len(ge.read_labels("cora"))) == ("cora", 3, 3)
    assert ge.read_attributed("cora", no_labels=True).labels is None
    assert server.requests == 1
    assert "McCallum" in caplog.text
    assert "Licence" in caplog.text


def test_a_download_cut_short_is_not_kept(server):
    server.body = server.body[:100]
    with pytest.raises(ge.InputError, match="failed its checksum"):
        ge.read_attributed("cora")
    assert not list(server.folder.iterdir())


def test_without_a_network_the_folder_is_named(server):
    server.stop()
    with pytest.raises(ge.InputError, match=f"Could not download .* in the folder {server.folder}"):
        ge.read_attributed("cora")


def test_a_data_folder_is_only_read(server, monkeypatch, tmp_path):
    monkeypatch.setenv("GPU_EMBED_DATA", str(tmp_path))
    with pytest.raises(ge.InputError, match=r"lacks cora\.mat"):
        ge.read_attributed("cora")
    path = tmp_path / "source/cora/cora.mat"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"other")
    with pytest.raises(ge.InputError, match="checksum"):
        ge.read_attributed("cora")
    path.write_bytes(server.body)
    assert (ge.read_attributed("cora").edge_count, server.requests) == (3, 0)


def test_saving_the_published_files_replaces_nothing(server, cli, tmp_path):
    copy = tmp_path / "out/cora.mat"
    assert cli("info", "cora", "--save-to", copy.parent).status == 0
    assert copy.read_bytes() == server.body
    copy.write_bytes(b"mine")
    assert (cli("info", "cora", "--save-to", copy.parent).status, copy.read_bytes()) == (2, b"mine")


def test_every_dataset_has_files_and_a_misspelt_name_gets_the_nearest():
    assert all(catalogue.published_files(name) for name in catalogue.DATASETS)
    with pytest.raises(ge.InputError, match="Did you mean 'citeseer'"):
        ge.read_attributed("citeser")


@pytest.mark.parametrize(
    ("name", "centers", "labelled", "classes", "types"),
    [
        ("imdb", 4919, 4280, 3, [(14714, 6255), (4817, 2398), (23489, 8085), (13731, 4809)]),
        ("acm", 4019, 4019, 3, [(13407, 7167), (4019, 60), (340377, 1902)]),
        ("cora_authors", 11881, 11694, 10, [(27020, 16113), (62964, 11258), (82117, 9568)]),
        ("facebook_pages", 22470, 22470, 4, [(314583, 4714), (341646, 22470), (68876, 21661)]),
    ],
)
def test_star_counts(real_data, name, centers, labelled, classes, types):
    network = ge.read_star(name)
    assert (len(network.ids), len(network.labels), len(network.labels.classes)) == (centers, labelled, classes)
    assert [(edges.matrix.nnz, len(edges.ids)) for edges in network.types.values()] == types


def counts(network):
    sizes = len(network.ids), network.edge_count, len(network.feature_ids), network.features.nnz
    return *sizes, len(network.labels.classes)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cora", (2708, 5278, 1433, 49216, 7)),
        ("citeseer", (3312, 4551, 3703, 105165, 6)),
        ("blogcatalog", (5196, 171743, 8189, 369435, 6)),
        ("wiki", (2263, 10269, 4973, 1523701, 17)),
    ],
)
def test_attributed_counts(real_data, name, expected):
    assert counts(ge.read_attributed(name)) == expected


def test_published_layouts(real_data):
    raw = real_data / "raw"
    if not raw.exists():
        pytest.skip("GPU_EMBED_DATA has no raw folder")
    linqs = ge.read_attributed(raw / "cora/cora.cites", raw / "cora/cora.content.gz")
    assert counts(linqs) == counts(ge.read_attributed("cora"))
    assert ge.read_attributed(raw / "snap/ca-GrQc.txt").edge_count == 14484
    assert ge.read_attributed(raw / "matrix_market/chesapeake.mtx").edge_count == 170
    assert ge.read_star(raw / "typed_edges/relations.txt").edge_count == 13407 + 4019
    folder = raw / "ml-latest-small"
    further = [f"{folder}/tags.csv:tag", f"{folder}/ratings.csv:userId"]
    films = ge.read_star(
        folder / "movies.csv", id="movieId", label="genres", missing="(no genres listed)", edges=further
    )
    assert (len(films.ids), len(films.labels), len(films.labels.classes)) == (9742, 9708, 19)
    assert films.types["userId"].matrix.nnz == 100836


def test_the_unedited_film_table(real_data):
    roles = {"id": "movie_title", "label": "content_rating", "category": "actor_1_name+actor_2_name+actor_3_name"}
    films = ge.read_star(real_data / "source/imdb/movie_metadata.csv", **roles)
    assert (len(films.ids), films.ids[0], len(films.types["actor"].ids)) == (4916, "Avatar", 6255)
    assert not films.labels.multi
