import json

import pytest

import gpu_embed as ge
from gpu_embed.diagnostics import doctor


def test_every_working_back_end_passes_its_checks():
    table = ge.doctor()
    working = table[table["status"] != "unavailable"]
    assert {"numba", "torch"} <= set(working["backend"])
    assert set(working["status"]) == {"ok"}
    assert working[["line_error", "product_error", "search_error"]].max(axis=None) < 1e-4
    assert table["auto"].sum() == 1
    assert table.loc[table["status"] == "unavailable", "note"].str.len().min() > 0


def test_the_command_prints_a_table_or_json(cli):
    assert "chosen" in cli("doctor").out
    result = cli("doctor", "--json")
    report = json.loads(result.out)
    assert result.status == 0
    assert "torch" in report["versions"]
    assert report["backends"][0] | {"device": "cpu", "backend": "numba", "status": "ok"} == report["backends"][0]


@pytest.mark.parametrize(("check", "note"), [(lambda _: 0.3, "is above"), (lambda _: 1 / 0, "ZeroDivisionError")])
def test_a_failed_check_is_reported(cli, monkeypatch, check, note):
    monkeypatch.setitem(doctor._CHECKS, "search_error", check)
    result = cli("doctor")
    assert result.status == 1
    assert note in result.out


def test_throughput_measures_line_and_search():
    table = ge.throughput(scale=0.002)
    assert table["unit"].tolist() == ["samples", "samples", "queries", "queries"]
    assert (table["per_second"] > 0).all()
    with pytest.raises(ge.InputError, match="at least"):
        ge.throughput(scale=0)
