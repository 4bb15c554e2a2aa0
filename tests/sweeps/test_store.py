import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.options import make_setup
from harness.sweeps import execute, store
from harness.sweeps.job import Job, single_run
from harness.sweeps.lock import locked
from harness.sweeps.manifest import read_manifest
from harness.sweeps.settings import Run, Settings

SMALL = {"widths": [2, 3], "depths": 1, "lrs": [0.1], "seeds": 2, "steps": 20}
FORMAT_1 = Path(__file__).parents[1] / "fixtures/format_1"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def assert_same_tables(one, other):
    for table in ("runs", "history", "layers"):
        pd.testing.assert_frame_equal(
            harness.load(one).read(table), harness.load(other).read(table), check_exact=True
        )


@pytest.fixture
def trained(monkeypatch):
    runs, advance = [], execute.advance
    monkeypatch.setattr(
        execute,
        "advance",
        lambda settings, job, *rest: runs.extend(job.runs) or advance(settings, job, *rest),
    )
    return runs


def test_extending_trains_only_the_new_runs(tmp_path, trained):
    harness.sweep(out=tmp_path, **SMALL)
    trained.clear()
    assert len(harness.sweep(out=tmp_path, **SMALL | {"seeds": 3}).runs) == 6
    assert {run.seed for run in trained} == {2}
    trained.clear()
    assert len(harness.sweep(out=tmp_path, **SMALL).runs) == 4
    assert len(harness.sweep(out=tmp_path, **SMALL | {"seeds": 3}).runs) == 6
    assert not trained


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": 30}, "steps is 20 there and 30 here"),
        ({"bias": False}, "bias is True"),
        ({"problem": "xor"}, "the data differs"),
    ],
)
def test_other_settings_never_mix(tmp_path, change, message):
    harness.sweep(out=tmp_path, **SMALL)
    with pytest.raises(harness.InputError, match=message):
        harness.sweep(out=tmp_path, **SMALL | change)
    assert len(harness.load(tmp_path).runs) == 4


@pytest.mark.parametrize("name", ["runs.csv", "manifest.json", "thesis.tex"])
def test_someone_elses_folder_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(harness.InputError, match=name):
        harness.sweep(out=tmp_path, **SMALL)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_a_second_sweep_on_one_folder_is_refused(tmp_path, python):
    with locked(tmp_path):
        second = python("-m", "harness", "sweep", "--out", tmp_path)
    assert second.returncode == 2
    assert "in use by another sweep" in second.stderr


def test_a_damaged_file_is_trained_again(tmp_path):
    harness.sweep(out=tmp_path / "a", **SMALL)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    next((tmp_path / "b/store").iterdir()).write_bytes(b"torn")
    harness.sweep(out=tmp_path / "b", **SMALL)
    assert_same_tables(tmp_path / "a", tmp_path / "b")


@posix
def test_kills_lose_little_and_change_nothing(tmp_path):
    short_slices = """
import signal, harness.cli, harness.sweeps.slices as slices
signal.signal(signal.SIGINT, signal.default_int_handler)  # a test runner may have switched it off
slices.SLICE_SECONDS = slices.CALL_SECONDS = 0.05
harness.cli.run()
"""
    arguments = (
        "sweep --problem xor --widths 3,12 --depths 2 --lrs 1,20 --seeds 2 --steps 400000 --batch-size 2 "
        "--no-report --out"
    )

    def start(name):
        command = [sys.executable, "-c", short_slices, *arguments.split(), tmp_path / name]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    def stored():
        return {
            (path.name, path.stat().st_size, path.stat().st_ino)
            for path in tmp_path.glob("killed/store/[!.]*.npz")
        }

    for number, (how, code) in enumerate([(signal.SIGKILL, -9), (signal.SIGINT, 130)]):
        before, deadline = stored(), time.monotonic() + 100
        with start("killed") as process:
            while stored() <= before and time.monotonic() < deadline:
                time.sleep(0.02)
            process.send_signal(how)
            errors = process.communicate()[1]
        assert process.returncode == code
        assert "Traceback" not in errors
        assert ("from checkpoints" in errors) == bool(number)
    with pytest.raises(harness.InputError, match="has not finished"):
        harness.load(tmp_path / "killed")
    for name in ("killed", "whole"):
        with start(name) as process:
            process.communicate()
    assert_same_tables(tmp_path / "killed", tmp_path / "whole")


@posix
def test_a_full_disk_loses_nothing(tmp_path, python):
    arguments = [
        "sweep",
        "--widths",
        "2",
        "--depths",
        "1",
        "--seeds",
        "20",
        "--steps",
        "60",
        "--no-report",
        "--out",
    ]
    capped = (
        "import resource, harness.cli; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)); "
        "exit(harness.cli.main())"
    )
    failed = python("-c", capped, *arguments, tmp_path / "a")
    assert failed.returncode == 2
    assert "cannot write" in failed.stderr
    assert [python("-m", "harness", *arguments, tmp_path / name).returncode for name in "ab"] == [0, 0]
    assert_same_tables(tmp_path / "a", tmp_path / "b")


def test_format_1_opens_whole(tmp_path, trained):
    folder = shutil.copytree(FORMAT_1, tmp_path / "copy")
    results = harness.load(folder)
    assert (len(results.runs), len(results.history), len(results.layers)) == (8, 40, 100)
    np.testing.assert_allclose(
        results.runs.loss_manual, pd.read_csv(folder / "runs.csv").loss_manual, rtol=1e-14
    )
    assert [w.shape for w, _ in results.weights(3, 2, 1.0, 1)] == [(3, 2), (3, 3), (3, 3)]
    assert "Held-out accuracy" in harness.report(results).read_text("utf-8")
    harness.sweep(
        out=folder,
        problem="classification",
        widths=3,
        depths=[1, 2],
        lrs=[0.1, 1],
        seeds=2,
        steps=40,
        records=5,
        holdout=0.25,
    )
    assert not trained
    assert_same_tables(folder, FORMAT_1)


def test_a_format_1_checkpoint_resumes(tmp_path, caplog):
    caplog.set_level("INFO", "harness")
    folder = shutil.copytree(FORMAT_1.with_name("format_1_unfinished"), tmp_path / "copy")
    options = {"problem": "xor", "widths": [2, 3], "depths": 2, "lrs": [0.5, 2], "seeds": 2, "batch_size": 2}
    resumed, whole = (harness.sweep(out=out, steps=300, records=5, **options) for out in (folder, None))
    assert "Resuming 8 runs" in caplog.text
    columns = ["step", "loss_manual", "loss_autodiff", "gradient_norm"]
    np.testing.assert_allclose(resumed.history[columns], whole.history[columns], rtol=1e-10)


@pytest.mark.parametrize("effort", [{}, {"hasty": True}, {"paired": True}, {"compiled_losses": True}])
def test_a_checkpoint_keeps_what_decides_the_rounding(tmp_path, effort):
    settings = Settings(make_setup(), steps=9, records=3, batch_size=None, target_loss=None)
    shape = replace(single_run(settings, (3, 5, 1)), lanes=2, stacked=True, tiles=3, **effort)
    runs, stored = [Run(4, 1, 0.1, 0)], store.Store(tmp_path, read_manifest(FORMAT_1))
    stored.checkpoint(Job(shape, runs, {"step": np.array(4)}))
    (job,) = stored.unfinished(runs, settings)
    assert (job.shape, job.runs, job.state) == (shape, runs, {"step": 4})


def test_runs_copied_in_from_another_sweep_are_refused(tmp_path):
    harness.sweep(out=tmp_path / "a", **SMALL)
    harness.sweep(out=tmp_path / "b", **SMALL | {"seeds": [7], "steps": 3})
    shutil.copytree(tmp_path / "b", tmp_path / "a", dirs_exist_ok=True)
    with pytest.raises(harness.InputError, match=r"steps is \d+ there and 3 here.*copied over"):
        harness.sweep(out=tmp_path / "a", **SMALL | {"steps": 3})


def test_held_out_errors_in_two_units_never_share_a_table(tmp_path):
    x = np.arange(-5.0, 6)[:, None]
    options = {"widths": 2, "depths": 1, "lrs": 0.1, "seeds": 1, "steps": 2, "holdout": 0.2, "out": tmp_path}
    harness.sweep(data=(x, x), **options)
    with pytest.raises(harness.InputError, match="other units"):
        harness.sweep(data=(x, 1024 * x), **options)


def test_results_never_read_a_later_sweeps_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    earlier, later = (harness.sweep(out="a", **SMALL | {"seeds": seeds}) for seeds in (1, 2))
    monkeypatch.chdir("a")
    assert set(later.runs.seed) == {0, 1}
    with pytest.raises(harness.InputError, match="later sweep"):
        earlier.read("runs")


def test_a_sweep_that_never_began_does_not_claim_its_folder(tmp_path):
    with pytest.raises(harness.InputError, match="scheduler"):
        harness.sweep(out=tmp_path, scheduler=" ", **SMALL | {"steps": 3})
    assert len(harness.sweep(out=tmp_path, **SMALL).runs)


def test_a_newer_format_is_refused(tmp_path):
    manifest = json.loads((FORMAT_1 / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    for call in (lambda: harness.load(tmp_path), lambda: harness.sweep(out=tmp_path, **SMALL)):
        with pytest.raises(harness.InputError, match=r"format 99.*Upgrade"):
            call()


def test_a_checkpoint_never_unpickles(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    harness.sweep(out=tmp_path / "a", **SMALL)
    np.savez(tmp_path / "a/store/trap.npz", runs=np.array([Trap()]))
    assert len(harness.sweep(out=tmp_path / "a", **SMALL | {"seeds": 3}).runs) == 6
    assert not (tmp_path / "ran").exists()


def test_the_resolution_does_not_depend_on_the_size_of_a_job(monkeypatch):
    """A large job simulates its rounding on fewer rows at a time."""
    data = np.split(np.random.default_rng(0).random((8, 4)), [3], axis=1)
    options = {"data": data, "widths": 100, "depths": 1, "lrs": 0.1, "seeds": 64, "steps": 0}
    together = harness.sweep(**options).runs
    monkeypatch.setattr("harness.sweeps.plan.most_job_runs", lambda *_: 4)
    pd.testing.assert_frame_equal(harness.sweep(**options).runs, together, check_exact=True)
