"""Tables and reports replace the old ones together, and no edit or run is lost with them."""

import errno
import shutil
from pathlib import Path

import pytest

import harness
from harness.folders import temporary_name
from harness.reporting import figures, page
from harness.sweeps import manifest, tables

SMALL = {"widths": [2, 3], "depths": 1, "lrs": [0.1], "seeds": 2, "steps": 20}


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def kept(folder):
    return sorted(path.read_text() for path in folder.glob("kept/*"))


@pytest.fixture
def report(monkeypatch):
    """Write a page without figures, and call `meanwhile` where they would be drawn."""

    def write(folder, meanwhile=lambda: None):
        def no_figures(*_):
            meanwhile()
            return []

        monkeypatch.setattr(page, "_figures", no_figures)
        return harness.report(folder)

    return write


def test_runs_that_only_the_tables_hold_are_not_dropped(tmp_path):
    harness.sweep(out=tmp_path, **SMALL)
    shutil.rmtree(tmp_path / "store")
    (tmp_path / "weights.parquet").unlink()
    with pytest.raises(harness.InputError, match="only copy of 2 runs"):
        harness.sweep(out=tmp_path, **SMALL | {"seeds": 1})
    assert len(harness.load(tmp_path).runs) == 4
    assert len(harness.sweep(out=tmp_path, **SMALL | {"seeds": 3}).runs) == 6


def test_edited_tables_and_figures_are_kept_and_no_others(tmp_path, caplog):
    for seeds in (2, 2, 3):
        harness.sweep(out=tmp_path, **SMALL | {"seeds": seeds})
    assert not (tmp_path / "kept").exists()
    (tmp_path / "figures").mkdir()
    for name in ("runs.csv", "figures/loss.pdf"):
        (tmp_path / name).write_text(f"my {name}")
    assert len(harness.sweep(out=tmp_path, **SMALL).runs) == 4
    assert kept(tmp_path) == ["my figures/loss.pdf", "my runs.csv"]
    assert "runs.csv" in caplog.text


def test_every_figure_goes_with_its_grid():
    assert set(manifest.FIGURES) == set(figures.FIGURES)


def test_an_edit_saved_while_a_report_is_drawn_is_kept(report, tmp_path):
    path = report(harness.sweep(out=tmp_path, **SMALL).folder)
    report(tmp_path, lambda: path.write_text("mine"))
    assert kept(tmp_path) == ["mine"]


def test_a_failed_report_leaves_an_edit_an_edit(report, tmp_path):
    report(harness.sweep(out=tmp_path, **SMALL).folder).write_text("mine")
    with pytest.raises(harness.InputError, match="Free some space"):
        report(tmp_path, full_disk)
    shutil.rmtree(tmp_path / "kept", ignore_errors=True)
    report(tmp_path)
    assert kept(tmp_path) == ["mine"]


def test_a_sweep_cannot_change_the_grid_under_a_report(report, tmp_path):
    harness.sweep(out=tmp_path, **SMALL)
    with pytest.raises(harness.InputError, match="in use"):
        report(tmp_path, lambda: harness.sweep(out=tmp_path, **SMALL | {"seeds": 1}))
    assert len(harness.load(tmp_path).runs) == 4


def test_a_full_disk_leaves_the_earlier_grid_whole(monkeypatch, report, tmp_path):
    path = report(harness.sweep(out=tmp_path, **SMALL).folder)
    monkeypatch.setattr(tables, "_writer", full_disk)
    with pytest.raises(harness.InputError, match="Free some space"):
        harness.sweep(out=tmp_path, **SMALL | {"seeds": 1})
    assert len(harness.load(tmp_path).runs) == 4
    assert path.exists()


@pytest.mark.parametrize("moved", range(5))
def test_a_stop_between_two_tables_loses_no_run_and_keeps_nothing(monkeypatch, tmp_path, moved):
    harness.sweep(out=tmp_path, **SMALL)
    moves = iter([Path.move] * moved)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "move", lambda *paths: next(moves, full_disk)(*paths))
        with pytest.raises(harness.InputError, match="Free some space"):
            harness.sweep(out=tmp_path, **SMALL | {"seeds": 3})
    shutil.rmtree(tmp_path / "store")
    with pytest.raises(harness.InputError, match="only copy"):
        harness.sweep(out=tmp_path, **SMALL | {"seeds": 1})
    assert len(harness.sweep(out=tmp_path, **SMALL | {"seeds": 4}).runs) == 8
    assert not kept(tmp_path)


def test_what_a_kill_left_is_removed_and_nothing_else(tmp_path):
    harness.sweep(out=tmp_path, **SMALL)
    staged, mine = tmp_path / temporary_name(), tmp_path / ".unfinished-chapter.md"
    staged.mkdir()
    for path in (staged / "runs.csv", staged / temporary_name(), tmp_path / "store" / temporary_name(), mine):
        path.touch()
    harness.sweep(out=tmp_path, **SMALL)
    assert list(tmp_path.rglob(".unfinished*")) == [mine]


def test_a_folder_that_lost_its_hidden_files_keeps_nothing_that_stays_the_same(tmp_path):
    harness.sweep(out=tmp_path, **SMALL)
    (tmp_path / ".written.json").unlink()
    harness.sweep(out=tmp_path, **SMALL)
    assert not kept(tmp_path)
