"""The run folder: resuming, refusing, and surviving damage."""

import errno
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass, replace

import pytest
import torch

import gpu_embed as ge
from gpu_embed.data.bundle import Bundle
from gpu_embed.data.ids import Ids
from gpu_embed.models.base import KINDS
from gpu_embed.options import option
from gpu_embed.runs import store
from gpu_embed.vectors.files import MANIFEST
from tests.toy import FILMS, Toy, ToyOptions, star


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def manifest(run):
    return json.loads((run / MANIFEST).read_text())


def halve(file):
    os.truncate(file, file.stat().st_size // 2)


def fit_until(network, run, last, act, overwrite=False, **options):
    model = Toy(**{"checkpoint_seconds": 0} | options)
    model.after_step = lambda step: step == last and act()
    return model.fit(network, run=run, overwrite=overwrite)


def crash(network, run, last=3, **options):
    with pytest.raises(ZeroDivisionError):
        fit_until(network, run, last, lambda: 1 / 0, **options)


def assert_continues(network, run, step, overwrite=False):
    model = Toy().fit(network, run=run, overwrite=overwrite)
    assert model.summary["resumed_from_step"] == step
    assert ge.load(run).embedding.fingerprint == Toy().fit(network).embedding.fingerprint
    assert not list(run.glob("checkpoint*"))


@pytest.mark.parametrize("overwrite", [False, True])
def test_the_same_call_continues_a_broken_run(films, run, overwrite):
    crash(films, run)
    with pytest.raises(ge.InputError, match="has not finished"):
        ge.load(run)
    assert_continues(films, run, 2, overwrite)


def test_a_finished_run_is_loaded_unless_overwritten(films, saved):
    before = contents(saved)
    assert_continues(films, saved, 4)
    assert contents(saved) == before
    assert_continues(films, saved, 0, overwrite=True)


def test_ctrl_c_saves_at_the_next_tick(films, run):
    before = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        fit_until(films, run, 3, lambda: signal.raise_signal(signal.SIGINT), checkpoint_seconds=999)
    assert signal.getsignal(signal.SIGINT) is before
    assert_continues(films, run, 3)


def test_a_second_ctrl_c_stops_at_once(films, run):
    with pytest.raises(KeyboardInterrupt):
        fit_until(films, run, 3, lambda: [signal.raise_signal(signal.SIGINT) for _ in range(2)])
    assert_continues(films, run, 2)


def test_a_run_at_its_time_limit_is_usable_and_goes_on(films, run):
    assert Toy(time_limit=0).fit(films, run=run).summary["stopped_early"]
    stopped = ge.load(run)
    assert stopped.summary["steps"] == 1
    assert_continues(films, run, 1)
    with pytest.raises(ge.InputError, match="holds the finished run"):
        stopped.save(run)


@pytest.mark.parametrize(
    ("options", "changes", "message"),
    [
        ({"dim": 8, "seed": 1}, {}, "its `dim` is 100, not 8; its `seed` is 0, not 1"),
        ({}, {"types": star(FILMS | {"blank": {"word": ["new"]}}).types}, "other data"),
        ({}, {"labels": None}, "other labels"),
        ({}, {"titles": Ids("abcdef")}, "other titles"),
    ],
)
def test_another_run_is_refused_with_the_difference(films, saved, options, changes, message):
    before, other = contents(saved), replace(films, **changes)
    with pytest.raises(ge.InputError, match=f"{message}.*`overwrite=True`"):
        Toy(**options).fit(other, run=saved)
    with pytest.raises(ge.InputError, match=message):
        Toy(**options).fit(other).save(saved)
    assert contents(saved) == before


@pytest.mark.parametrize(("finished", "step"), [(False, 2), (True, 4)])
def test_a_new_option_at_its_default_does_not_refuse_an_older_run(films, run, monkeypatch, finished, step):
    @dataclass(frozen=True, kw_only=True)
    class LaterOptions(ToyOptions):
        flavour: tuple[str, ...] = option(("plain",), "An option of a later release.")

    class Later(Toy):
        options_type = LaterOptions

    Toy().fit(films, run=run) if finished else crash(films, run)
    monkeypatch.setitem(KINDS, "toy", Later)
    with pytest.raises(ge.InputError, match=r"its `flavour` is \['plain'\], not \['hot'\]"):
        Later(flavour="hot").fit(films, run=run)
    assert Later().fit(films, run=run).summary["resumed_from_step"] == step
    assert ge.load(run).options.flavour == ("plain",)
    ge.load(run).save(run)
    Later().fit(films).save(run)


def test_overwriting_keeps_the_old_run_until_the_first_save_and_the_users_files_for_good(films, saved):
    own = ["notes.txt", "result.json", "result-1.parquet", "run.json"]
    for name in own:
        (saved / name).write_text("mine")
    before = contents(saved)
    crash(films, saved, last=1, dim=8, overwrite=True)
    assert contents(saved) == before
    Toy(dim=8).fit(films, run=saved, overwrite=True)
    assert ge.load(saved).embedding.dim == 8
    assert len(contents(saved)) == len(before)
    assert all((saved / name).read_text() == "mine" for name in own)


def test_a_run_that_fails_before_its_first_save_leaves_no_folder(films, run):
    crash(films, run, last=1)
    assert not run.exists()


def test_a_moved_folder_works(films, run, tmp_path):
    crash(films, run)
    assert_continues(films, run.rename(tmp_path / "moved [1] 電影"), 2)


def test_a_gpu_run_opens_on_a_cpu(films, run):
    model = Toy().fit(films)
    model.summary["options"] |= {"device": "cuda", "backend": "triton"}
    model.save(run)
    assert ge.load(run).transform(films).ids == films.ids
    assert ge.load(run).options.device == "auto"


def test_a_damaged_checkpoint_gives_way_to_the_one_before(films, run, caplog):
    crash(films, run)
    name = manifest(run)["checkpoints"][0]["tensors"]["name"]
    halve(run / name)
    assert_continues(films, run, 1)
    assert f"{name} is truncated" in caplog.text


def test_with_no_whole_checkpoint_nothing_is_thrown_away_unasked(films, run):
    crash(films, run)
    for file in run.glob("*.safetensors"):
        halve(file)
    before = contents(run)
    with pytest.raises(ge.InputError, match=r"truncated.*`overwrite=True`"):
        Toy().fit(films, run=run)
    assert contents(run) == before
    assert_continues(films, run, 0, overwrite=True)


@pytest.mark.parametrize("pattern", ["*.safetensors", "*.parquet", "result*.json", MANIFEST])
@pytest.mark.parametrize("damage", [halve, lambda file: file.write_bytes(file.read_bytes()[::-1]), os.unlink])
def test_a_damaged_file_is_named(saved, cli, pattern, damage):
    file = next(saved.glob(pattern))
    damage(file)
    result = cli("similar", saved, "alien")
    assert result.status == 2
    assert file.name in result.err


@pytest.mark.parametrize("text", ["[]", "{}", '{"format_version": 1}', '{"format_version": "1"}'])
def test_a_manifest_of_another_shape_is_damage(saved, text):
    (saved / MANIFEST).write_text(text)
    with pytest.raises(ge.InputError, match="damaged"):
        ge.load(saved)


def test_a_newer_format_is_named_and_left_alone(films, saved):
    (saved / MANIFEST).write_text(json.dumps(manifest(saved) | {"format_version": 3}))
    before = contents(saved)
    for use in (ge.load, lambda run: Toy().fit(films, run=run)):
        with pytest.raises(ge.InputError, match="format version 3, which is newer"):
            use(saved)
    assert contents(saved) == before


@pytest.mark.parametrize("failing", [0, 1, 2])
def test_a_full_disk_keeps_the_last_good_state(films, run, monkeypatch, failing):
    crash(films, run)
    before, calls, sync = contents(run), iter(range(9)), os.fsync

    def fill_up(descriptor):
        if os.fstat(descriptor).st_ino != run.stat().st_ino and next(calls) == failing:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(ge.InputError, match="No space left"):
        patch.setattr(os, "fsync", fill_up)
        Toy(checkpoint_seconds=0).fit(films, run=run)
    assert contents(run) == before
    assert_continues(films, run, 2)


def test_a_write_that_is_cut_short_keeps_the_last_good_state(films, run, file_size_limit):
    crash(films, run)
    before = contents(run)
    with pytest.raises(ge.InputError, match="File too large"), file_size_limit(2000):
        Toy(checkpoint_seconds=0).fit(films, run=run)
    assert contents(run) == before


def test_a_second_writer_is_refused_until_the_first_is_killed(films, run):
    run.mkdir()
    hold = "import filelock, sys; lock = filelock.FileLock(sys.argv[1]); lock.acquire(); print(flush=True); input()"
    command = [sys.executable, "-c", hold, run / ".gpu-embed.lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        with pytest.raises(ge.InputError, match="Another process is writing"):
            Toy().fit(films, run=run, overwrite=True)
        writer.kill()
    assert_continues(films, run, 0)


def test_a_fit_holds_the_lock(films, run):
    with pytest.raises(ge.InputError, match="Another process is writing"):
        fit_until(films, run, 2, lambda: Toy().fit(films, run=run))


def test_paths_that_hold_no_run_are_named(films, tmp_path):
    (tmp_path / "file").write_text("mine")
    for path, message in ((tmp_path, f"no {MANIFEST}"), (tmp_path / "absent", "does not exist")):
        with pytest.raises(ge.InputError, match=message):
            ge.load(path)
    with pytest.raises(ge.InputError, match="is a file"):
        Toy().fit(films, run=tmp_path / "file", overwrite=True)


def test_views_and_shared_tensors_are_saved_without_pickle(tmp_path):
    table = torch.arange(12.0).view(3, 4)
    tensors = {"row": table[1], "all": table, "again": table, "turned": table.T, "none": table[:0], "one": table[0, 1]}
    listing = store.write_bundle(Bundle.join(part=Bundle({"sum": table.sum()}, tensors)), "result", tmp_path, tmp_path)
    loaded = store.read_bundle(listing, tmp_path).part("part")
    assert loaded.meta == {"sum": 66}
    assert all(loaded.tensors[name].equal(tensor) for name, tensor in tensors.items())
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".safetensors"}
