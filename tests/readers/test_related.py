import json
import shlex

import numpy as np
import pandas as pd
import pytest

import gpu_embed as ge
from gpu_embed.cli.inputs import load_graph
from gpu_embed.readers.new_rows import read_new

TRACK = pd.DataFrame(
    {
        "TrackId": [3, 1, 2, 4],
        "Name": ["Red sky", "Red", "Sky", "Sea"],
        "AlbumId": [7, 7, None, 99],
        "GenreId": [1, 2, None, 2],
        "Length": [10, None, 30, 40],
    }
)
ALBUM = pd.DataFrame({"AlbumId": [7, 8], "Title": ["Sea", "Red"]})
GENRE = pd.DataFrame({"GenreId": [1, 2], "Name": ["Rock", "Jazz"]})
SOLD = pd.DataFrame({"TrackId": [1, 1, 2, 5], "AlbumId": [8, 8, 7, 7], "Shop": [*"abaa"], "Price": [1, 3, 5, 7]})
TABLES = {"track": (TRACK, "TrackId"), "album": ALBUM.set_index("AlbumId"), "sold": SOLD}
JOINS = {"track.AlbumId": "album", "sold.TrackId": "track", "sold.AlbumId": "album"}
ROLES = {
    "label": "GenreId",
    "text": ["word=track.Name", "word=album.Title"],
    "category": "sold.Shop",
    "number": ["track.Length", "sold.Price"],
    "bins": 2,
}


@pytest.fixture
def shop():
    return ge.read_graph(TABLES, join=JOINS, target="track", **ROLES)


def pairs(graph, hop):
    hop = graph.hop(hop)
    entries = hop.matrix.tocoo()
    ends = graph.nodes[hop.source][entries.row], graph.nodes[hop.target][entries.col]
    return sorted(zip(*ends, entries.data, strict=True))


def test_joins_and_roles_become_relations(caplog, pairs_of):
    shop = ge.read_graph(TABLES, join=JOINS, target="track", **ROLES)
    assert (shop.ids, pairs_of(shop.labels)) == (["3", "1", "2", "4"], [("1", "2"), ("3", "1"), ("4", "2")])
    assert pairs(shop, "track-(track.AlbumId)-album") == [("1", "7", 1), ("3", "7", 1)]
    assert pairs(shop, "track-(sold)-album") == [("1", "8", 2), ("2", "7", 1)]
    assert pairs(shop, "album-word") == [("7", "sea", 1), ("8", "red", 1)] and shop.nodes["word"] == [
        "red",
        "sea",
        "sky",
    ]
    assert pairs(shop, "track-sold.Shop") == [("1", "a", 1), ("1", "b", 1), ("2", "a", 1)]
    assert pairs(shop, "album-sold.Shop") == [("7", "a", 1), ("8", "a", 1), ("8", "b", 1)]
    assert shop.numbers["track"].names == ["track.Length", "sold.Price"]
    np.testing.assert_array_equal(shop.numbers["track"].matrix.T, [[10, np.nan, 30, 40], [np.nan, 2, 5, np.nan]])
    assert "track.AlbumId: 1 key(s) on 1 of 4 rows have no match in album, such as '99'" in caplog.text


def test_a_table_with_one_join_lends_its_roles():
    graph = ge.read_graph({"track": (TRACK, "TrackId"), "sold": SOLD}, join="sold.TrackId=track", category="sold.Shop")
    assert (list(graph.nodes), graph.edge_count) == (["track", "sold.Shop"], 3)


def test_files_give_the_same_graph(shop, tmp_path):
    given = []
    for name, frame, key in ("track", TRACK, ":TrackId"), ("album", ALBUM, ":AlbumId"), ("sold", SOLD, ""):
        frame.to_csv(tmp_path / f"{name}.csv", index=False, sep=";", decimal=",")
        given.append(f"{name}={tmp_path / name}.csv{key}")
    joins = [f"{column}={table}" for column, table in JOINS.items()]
    assert load_graph(None, {"table": given, "join": joins, **ROLES}, target="track").digest() == shop.digest()


def test_the_label_reaches_the_graph_by_no_route(shop):
    tables = TABLES | {"genre": (GENRE, "GenreId")}
    roles = ROLES | {"list": "genre.Name"}
    with pytest.warns(ge.QualityWarning, match="Left out genre"):
        graph = ge.read_graph(tables, join=JOINS | {"track.genre_id": "genre"}, target="track", **roles)
    assert graph.digest() == shop.digest()
    for role in "track.GenreId", "again.GenreId":
        with pytest.raises(ge.InputError, match="is the label"):
            again = {"track": (TRACK, "TrackId"), "again": TRACK}
            ge.read_graph(again, join="again.TrackId=track", label="GenreId", category=role)
    beside = ge.read_graph(TABLES, TRACK[["TrackId", "GenreId"]].assign(x=1.5), join=JOINS, target="track", **ROLES)
    assert beside.features["track"].names == ["x"]


def test_new_rows_join_old_ones(shop):
    shop = ge.Graph.from_bundle(shop.bundle())
    track = pd.DataFrame({"TrackId": [9], "Name": ["Sky"], "AlbumId": [8], "Length": [99]})
    sold = pd.DataFrame({"TrackId": [9], "AlbumId": [7], "Shop": ["b"], "Price": [4]})
    for source, price in (track, np.nan), ({"track": track, "sold": sold}, 4):
        both = read_new(source, shop, "graph").after(shop)
        assert both.nodes == shop.nodes | {"track": ["3", "1", "2", "4", "9"]}
        assert ("9", "8", 1) in pairs(both, "track-(track.AlbumId)-album")
        assert ("9", "from 30", 1) in pairs(both, "track-track.Length")
        np.testing.assert_array_equal(both.numbers["track"].matrix, [*shop.numbers["track"].matrix, [99, price]])


def test_a_new_sale_leaves_an_old_tracks_own_numbers(shop):
    sold = pd.DataFrame({"TrackId": [3], "AlbumId": [7], "Shop": ["b"], "Price": [4]})
    assert read_new({"sold": sold}, shop, "graph").after(shop).numbers["track"].matrix[0].tolist() == [10, 4]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": None}, "one of: track, album"),
        ({"target": "trak"}, "Did you mean 'track'"),
        ({"join": "track.AlbumId"}, "NAME.COLUMN=NAME"),
        ({"join": "track.Album=album"}, "track has no column 'Album'"),
        ({"join": "track.TrackId=sold"}, "sold has no key"),
        ({"join": JOINS | {"track.Name": "album"}}, "No value of track.Name"),
        ({"label": "album.Title"}, "column of the target table"),
        ({"category": "album=track.Name"}, "album is a table"),
        ({"category": "albun.Title"}, "Did you mean 'album'"),
    ],
)
def test_a_mistake_names_its_cause(change, message):
    with pytest.raises(ge.InputError, match=message):
        ge.read_graph(TABLES, **{"join": JOINS, "target": "track", **ROLES} | change)


def test_info_suggests_a_command_for_the_music_shop(real_data, cli):
    files = sorted((real_data / "raw/chinook").glob("*.csv"))
    if not files:
        pytest.skip("GPU_EMBED_DATA has no chinook")
    facts = json.loads(cli("info", *files, "--label", "GenreId", "--json").out)
    assert [each["join"] for each in facts["joins"]] == [
        "album.ArtistId=artist",
        "invoiceline.InvoiceId=invoice",
        "invoiceline.TrackId=track",
        "playlisttrack.TrackId=track",
        "track.AlbumId=album",
    ]
    for words in "--target track --label GenreId", "--list track.Composer:,", "--date invoice.InvoiceDate":
        assert words in facts["command"]
    graph = json.loads(cli("info", *shlex.split(facts["command"])[2:-2], "--json").out)
    assert (facts["left_out"], graph["labelled"], graph["classes"]) == (["genre"], 3503, 25)
    assert {each["relation"]: each["edges"] for each in graph["relations"]}["track-playlisttrack.PlaylistId"] == 8715
