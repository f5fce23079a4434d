"""Ways in which a user's work could be lost, or a process could hang."""

import errno
import gzip
import os
import signal
import sys
import tracemalloc

import filelock
import numpy as np
import psutil
import pytest
import torch

import gpu_embed as ge
from benchmarks.stress.kills import in_child
from gpu_embed.runs import store
from gpu_embed.vectors.files import replacing
from tests.toy import Toy, film_table

forks = pytest.mark.skipif(sys.platform != "linux", reason="forks")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork", "ignore::gpu_embed.QualityWarning")


@pytest.mark.parametrize("command", [["predict"], ["export"], ["similar", "f0"], ["report"]])
def test_no_output_replaces_an_input_of_the_run(tmp_path, cli, command):
    (project := tmp_path / "project").mkdir()
    film_table(0, 40).to_csv(project / "films.csv", index=False)
    (project / "labels.csv").write_text("node,label\nf0,a\nf1,b\n")
    (project / "more.csv").write_text("f0,x\nf1,x\n")
    network = ge.read_star(project / "films.csv", id="film", list="tags", edges=str(project / "more.csv"))
    Toy().fit(network, project / "labels.csv", run=project / "run")
    (project / "link.csv").symlink_to("films.csv")
    for name in "films.csv", "labels.csv", "more.csv", "link.csv":
        before = (project / name).read_bytes()
        refused = cli(command[0], project / "run", *command[1:], "-o", project / name)
        assert (refused.status, (project / name).read_bytes()) == (2, before)
        assert "an input of the run" in refused.err
    moved = project.rename(tmp_path / "moved")
    assert "an input of the run" in cli(command[0], moved / "run", *command[1:], "-o", moved / "films.csv").err


def test_no_export_in_python_replaces_an_input_of_the_run(tmp_path, run):
    film_table(0, 40).to_csv(old := tmp_path / "films.csv", index=False)
    film_table(40, 5).to_csv(new := tmp_path / "new.csv", index=False)
    model, before = Toy().fit(ge.read_star(old, id="film", list="tags"), run=run), old.read_bytes()
    for vectors in model.embedding, ge.load(run).embedding.remove("f0"), model.embedding_of("tags"):
        with pytest.raises(ge.InputError, match="an input of the run"):
            vectors.export(old)
    with pytest.raises(ge.InputError, match="an input of the run"):
        model.transform(new).export(new)
    assert old.read_bytes() == before


def test_an_earlier_output_may_be_replaced(saved, tmp_path, cli):
    assert [cli("export", saved, "-o", tmp_path / "out.csv").status for _ in range(2)] == [0, 0]


def test_a_stale_save_is_refused(films, saved):
    first, second, rerun = ge.load(saved), ge.load(saved), Toy().fit(films, run=saved)
    first.predict()
    first.save(saved)  # a stored predictor is no edit
    second.remove("alien")
    second.save(saved)
    second.remove("aliens")
    second.save(saved)
    for stale in first, rerun:
        stale.remove("amelie")
        with pytest.raises(ge.InputError, match="has changed since"):
            stale.save(saved)
    assert ge.load(saved).embedding.ids == second.embedding.ids
    first.save(saved, overwrite=True)
    assert ge.load(saved).embedding.ids == first.embedding.ids


@pytest.mark.parametrize("moment", ["_checksum", "load_file"])
def test_a_load_during_a_save_sees_the_new_run(saved, monkeypatch, moment):
    writer, step = ge.load(saved), getattr(store, moment)
    writer.remove("alien")

    def save_first(path):
        monkeypatch.undo()
        writer.save(saved)
        return step(path)

    monkeypatch.setattr(store, moment, save_first)
    assert ge.load(saved).embedding.ids == writer.embedding.ids


def refusing(number):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    return refuse


def test_a_folder_without_modes_takes_a_run(films, run, monkeypatch):
    for name in "chmod", "fchmod":
        monkeypatch.setattr(os, name, refusing(errno.ENOTSUP))
    Toy().fit(films, run=run).embedding.export(run / "out.csv")
    assert ge.load(run).embedding.ids == films.ids


def test_a_finished_run_is_read_from_a_read_only_folder(films, saved, monkeypatch):
    monkeypatch.setattr(filelock.FileLock, "acquire", refusing(errno.EROFS))  # root may write anywhere
    model = Toy().fit(films, run=saved)
    assert model.summary["resumed_from_step"] == 4
    for write in lambda: model.save(saved), lambda: Toy().fit(films, run=saved, overwrite=True):
        with pytest.raises(ge.InputError, match=r"Cannot write to .*Read-only"):
            write()


@forks
def test_the_next_write_clears_what_a_killed_one_left(tmp_path):
    def die():
        with replacing(tmp_path / "out.csv"):
            os.kill(os.getpid(), signal.SIGKILL)

    assert in_child(die) == -signal.SIGKILL
    with replacing(tmp_path / "a.csv") as first, replacing(tmp_path / "b.csv") as second:
        first.touch()
        second.touch()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.csv", "b.csv"]


@forks
def test_a_forked_child_can_fit_and_search():
    network, before = ge.generate_attributed(1500), torch.get_num_threads()

    def work():
        codes = ge.SpectralCodes(dim=32, device="cpu").fit(network).embedding
        assert len(codes.similar(codes.ids[0], k=3)) == 3

    torch.set_num_threads(2)
    try:
        work()
        assert in_child(work) == 0
    finally:
        torch.set_num_threads(before)


def _twice(number):
    return 2 * number


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-200] + bytes(100) + data[-100:]])
def test_a_damaged_numba_cache_is_named_and_healed(tmp_path, monkeypatch, caplog, ending, damage):
    import numba

    from gpu_embed.kernels.jit import compiled

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiled(_twice)(1)
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(damage(file.read_bytes()))
    assert compiled(_twice)(2) == 4
    assert "is damaged" in caplog.text and "NUMBA_CACHE_DIR" in caplog.text
    assert (again := compiled(_twice))(3) == 6 and again.stats.cache_hits


@forks
@pytest.mark.parametrize("foreseen", [True, False])
def test_a_file_too_large_for_a_memory_cap_is_refused(tmp_path, monkeypatch, foreseen):
    import resource

    (path := tmp_path / "edges.gz").write_bytes(gzip.compress(b"a1 b2\n" * 200_000) * 400)
    if not foreseen:
        monkeypatch.setattr("gpu_embed.readers.text.files.free_memory", lambda: 1 << 60)
    read = ge.read_star

    def work():
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (60 << 20), -1))
        with pytest.raises(ge.InputError, match=r"edges\.gz.*allow more memory"):
            read(path)

    assert in_child(work) == 0


def test_thousands_of_classes_stay_within_the_memory_plan():
    network = ge.generate_star(6000)
    labels = dict(zip(network.ids, np.arange(6000) % 3000, strict=True))
    model = ge.Curriculum(dim=8, steps=1, simulations=1, step_samples=1000, semi_supervised=True, device="cpu")
    tracemalloc.start()
    model.fit(network, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 3000  # a byte for each node and class
