"""No file is overwritten, and no damaged result or run is believed."""

import errno
import io
import itertools
import json
import os
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tokengeo as tg
from tokengeo.cli import main
from tokengeo.core.probing.local import LocalModel
from tokengeo.storage import results
from tokengeo.storage.hashing import digest

POINTS = np.random.default_rng(0).normal(size=(60, 3))
RANKS = ["--ranks", "2", "50"]


@pytest.fixture(scope="module")
def result():
    return tg.fibertest(POINTS, ranks=(2, 50))


@pytest.fixture(scope="module")
def run(tiny_gpt2):
    return tg.probe(tiny_gpt2, tokens=range(6), m=2)


@pytest.mark.parametrize("name", ["tokens.csv", "strata.csv", "summary.json"])
def test_only_an_earlier_result_is_replaced(result, tmp_path, name):
    assert result.save(result.save(tmp_path)) == tmp_path
    (tmp_path / name).write_text("token_id,token,x\n")
    with pytest.raises(OSError, match=f"overwrite .*{name}"):
        result.save(tmp_path)
    assert (tmp_path / name).read_text() == "token_id,token,x\n"


def test_the_command_refuses_a_bad_folder_before_the_work(result, tmp_path, monkeypatch, capsys):
    table = result.save(tmp_path) / "tokens.csv"
    monkeypatch.setattr(tg, "fibertest", None)
    assert main(["fibertest", str(table), "--out", str(tmp_path)]) == 1
    assert main(["fibertest", "gpt2", "--out", str(table / "out")]) == 1
    first, second = capsys.readouterr().err.splitlines()
    assert "would overwrite" in first and "tokens.csv is a file" in second


def test_a_narrow_or_closed_output_costs_no_result(tmp_path, monkeypatch):
    pd.DataFrame(POINTS, columns=["Ġx", "y", "z"]).assign(word="w", note="n").to_csv(tmp_path / "a.csv", index=False)
    monkeypatch.setattr(sys, "stdout", screen := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert main(["fibertest", str(tmp_path / "a.csv"), *RANKS]) == 0
    assert b"coordinates: '\\u0120x', 'y', 'z'\nlabels: 'word'\npassed over: 'note'\n" in screen.buffer.getvalue()
    monkeypatch.setattr(sys, "stdout", closed := io.StringIO())
    closed.close()
    assert main(["fibertest", str(tmp_path / "a.csv"), *RANKS, "--out", str(tmp_path / "out")]) == 1
    assert tg.load_result(tmp_path / "out").summary["columns"]["passed_over"] == ["note"]


@pytest.mark.parametrize("path", ["layer=6/a.csv", "./my key=1 run/a.csv", "runs/text=a.csv"])
def test_a_path_is_not_taken_for_a_remedy(tmp_path, monkeypatch, capsys, path):
    monkeypatch.chdir(tmp_path)
    Path(path).parent.mkdir()
    Path(path).write_text("7,0.5\n9,2.5\n")
    assert main(["fibertest", path]) == 1
    message = capsys.readouterr().err
    assert message.startswith(f"tokengeo: {Path(path)}: ") and "--label-column 0" in message


def die_at_file_operation(step):
    count = itertools.count()

    def watch(event, _):
        if event.startswith(("os.", "open")) and next(count) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)


@pytest.mark.filterwarnings("ignore:This process.*fork")
@pytest.mark.slow
def test_after_a_kill_at_any_moment_the_old_result_or_the_new_one_opens(result, tmp_path):
    """The kills fall on each file operation of a save in turn, and then at 50 random times."""
    other, random, outcomes = tg.fibertest(POINTS, alpha=0.01, ranks=(2, 40)), np.random.default_rng(0), set()
    began = time.perf_counter()
    result.save(tmp_path)
    duration = time.perf_counter() - began
    for step, delay in [
        *((step, None) for step in range(40)),
        *((-1, each) for each in random.random(50) * 3 * duration),
    ]:
        if not (child := os.fork()):
            try:
                die_at_file_operation(step)
                other.save(tmp_path, curves=step % 2 == 1)
            finally:
                os._exit(0)
        if delay:
            time.sleep(delay)
            os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        found = tg.load_result(tmp_path)
        (same,) = (each for each in (result, other) if each.summary == found.summary)
        assert found.tokens.equals(same.tokens) and (found.radii is None or np.array_equal(found.radii, same.radii))
        outcomes.add((same is other, (tmp_path / ".tokengeo-pending").exists()))
        result.save(tmp_path)
    assert outcomes == {(False, False), (True, True), (True, False)}

    for draft in (drafts := list(tmp_path.glob(".*"))):
        os.utime(draft, (0, 0))
    assert drafts and not list(result.save(tmp_path).glob(".*"))


def test_an_annotated_table_and_another_sources_result_are_kept(result, tmp_path):
    other = tg.fibertest(POINTS + 1, ranks=(2, 50))
    with pytest.raises(FileExistsError, match="other points"):
        other.save(result.save(tmp_path))
    assert tg.load_result(other.save(tmp_path, replace=True)).summary == other.summary
    other.tokens.assign(note="mine").to_csv(tmp_path / "tokens.csv", index=False)
    with pytest.raises(FileExistsError, match="tokens.csv"):
        other.save(tmp_path, replace=True)
    assert "mine" in (tmp_path / "tokens.csv").read_text()


def test_a_full_disk_and_a_full_memory_are_named_and_damage_nothing(result, run, tmp_path, monkeypatch, capsys):
    def fails(code):
        def call(*_, **__):
            raise OSError(code, os.strerror(code))

        return call

    result.save(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(OSError, match=f"no room in {tmp_path}"):
        patch.setattr(np, "savez", fails(errno.ENOSPC))
        result.save(tmp_path)
    assert tg.load_result(tmp_path).summary == result.summary and not list(tmp_path.glob(".*"))

    np.save(points := tmp_path / "points.npy", POINTS)
    for name in (
        "numpy.load",
        "numpy.lib.format.read_array",
        "numpy.lib.format.open_memmap",
        "tokengeo.storage.probe_reading.open_memmap",
    ):
        monkeypatch.setattr(name, fails(errno.ENOMEM))
    for source in (tmp_path, points, run.folder):
        assert main(["explain", str(source), "--id", "1"]) == 1
        said = capsys.readouterr().err
        assert "out of memory" in said and str(source) in said and "damaged" not in said


@pytest.mark.parametrize("name", ["tokens.csv", "strata.csv", "summary.json"])
def test_a_changed_digit_is_noticed_but_other_line_ends_are_not(result, tmp_path, name):
    path = result.save(tmp_path) / name
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert tg.load_result(tmp_path).tokens.equals(result.tokens)
    path.write_bytes(path.read_bytes().replace(b"2.", b"3.", 1))
    with pytest.raises(ValueError, match=name):
        tg.load_result(tmp_path)


def test_whatever_is_saved_loads(tmp_path):
    labels = pd.Index(["long " * 300_000, "half a pair \ud83d", *map(str, range(58))], object)
    found = tg.fibertest(pd.DataFrame(POINTS, labels), ranks=(2, 50))
    edited = tg.Result(found.summary, found.strata.head(5), found.tokens.assign(note="=1", seen=True).head(9))
    loaded = tg.load_result(edited.save(tmp_path))
    pd.testing.assert_frame_equal(loaded.tokens, edited.tokens, check_exact=True)
    assert loaded.tokens.token[1] == "half a pair \\ud83d"


DAMAGE = {
    "cut": lambda data: data[:-7],
    "emptied": lambda data: b"",
    "of another kind": lambda data: b'{"format_version": 1}',
    "one bit off": lambda data: data[:-4] + bytes([data[-4] ^ 1]) + data[-3:],
}


@pytest.mark.parametrize("name", ["points.npy", "responses.npy", "tokens.json", "texts.json", "probe.json"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_run_is_named(run, tmp_path, name, damage):
    path = shutil.copytree(run.folder, tmp_path / "copy") / name
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    blamed = "texts.json" if (name, damage) == ("probe.json", "one bit off") else name  # whose checksum ends it
    with pytest.raises(ValueError, match=f"copy.{blamed}"):
        tg.load_probe(path.parent)


def test_a_changed_setting_is_noticed(run, tmp_path):
    path = shutil.copytree(run.folder, tmp_path / "copy") / "probe.json"
    path.write_text(path.read_text().replace('"option": 1', '"option": 3'))
    with pytest.raises(ValueError, match="probe.json"):
        tg.load_probe(path.parent)


def as_unfinished_format_1(run, folder, **settings):
    shutil.copytree(run.folder, folder, ignore=shutil.ignore_patterns("texts.json"))
    np.save(folder / "points.npy", run.points * (np.arange(6) < 4)[:, None])
    stored = json.loads((folder / "probe.json").read_text())["settings"] | settings
    state = {"format_version": 1, "version": "0.1.0", "settings": stored, "done": 4, "finished": False}
    (folder / "probe.json").write_text(json.dumps(state))
    return folder


def test_a_run_of_format_1_resumes_unless_it_was_fed_wrongly(run, tiny_gpt2, tmp_path, monkeypatch):
    resumed = tg.probe(tiny_gpt2, tokens=range(6), m=2, out=as_unfinished_format_1(run, tmp_path / "sound"))
    np.testing.assert_allclose(resumed.points, run.points, rtol=1e-4)
    assert resumed.texts == run.texts
    monkeypatch.setattr(LocalModel, "only_embeds_ids", False)
    with pytest.raises(ValueError, match="vectors in place of ids"):
        tg.probe(tiny_gpt2, tokens=range(6), m=2, out=as_unfinished_format_1(run, tmp_path / "wrong"))


def test_our_files_in_a_models_folder_lock_no_run_out(result, run, tiny_gpt2, tmp_path):
    model = shutil.copytree(tiny_gpt2, tmp_path / "model")
    first = tg.probe(model, tokens=range(6), m=2)
    result.save(model)
    assert tg.probe(model, tokens=range(6), m=2).folder == first.folder
    with pytest.raises(ValueError, match="the model's own folder"):
        tg.probe(model, tokens=range(6), m=2, out=model)

    files = sorted([*model.glob("*.json"), *model.glob("*.safetensors")])  # format 1 hashed summary.json too
    revision = digest([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])
    folder = as_unfinished_format_1(run, tmp_path / "run", model=str(model.resolve()), revision=revision)
    assert tg.probe(model, tokens=range(6), m=2, out=folder).texts == run.texts


def test_of_two_saves_at_once_the_second_waits_and_is_refused(result, tmp_path, monkeypatch):
    other = tg.fibertest(tg.shapes.disk(400).points)
    write_table, second = results._write_table, []

    def let_the_other_in(*arguments):
        if not second:
            second.append(pool.submit(other.save, tmp_path))
            wait(second, timeout=0.5)
        return write_table(*arguments)

    monkeypatch.setattr(results, "_write_table", let_the_other_in)
    with ThreadPoolExecutor(1) as pool:
        result.save(tmp_path)
    assert isinstance(second[0].exception(), FileExistsError) and tg.load_result(tmp_path).summary == result.summary
