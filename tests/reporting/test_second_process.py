import sys

import pytest

import harness
from harness import limits
from harness.reporting import figures, second_process


def files(folder):
    return {path.name: path.read_bytes() for path in [folder / "report.html", *folder.glob("figures/*")]}


@pytest.mark.parametrize("starts", [True, False])
def test_a_report_is_the_same_with_a_second_process_and_if_none_starts(monkeypatch, tmp_path, starts):
    folder = tmp_path / "größe 1"
    results = harness.sweep(widths=[2, 3], depths=1, lrs=1, seeds=2, steps=20, out=folder)
    results.runs["width"] = 2  # no longer as stored
    alone = files(harness.report(results).parent)
    for path in folder.glob("figures/*"):
        path.unlink()

    drawn_here, draw = [], figures.draw
    monkeypatch.setattr(figures, "draw", lambda *request: drawn_here.append(request[1]) or draw(*request))
    monkeypatch.setattr(second_process, "is_useful", lambda: True)
    (tmp_path / "seaborn.py").write_text("raise SystemExit('a script that shares a name')")
    monkeypatch.chdir(tmp_path)
    (folder / "sitecustomize.py").write_text("print('no caption', end='', flush=True)")
    monkeypatch.syspath_prepend(folder)
    if not starts:
        monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert files(harness.report(results).parent) == alone
    assert ("loss" in drawn_here) != starts


def test_the_second_process_stops_when_its_caller_leaves(monkeypatch):
    results = harness.sweep(widths=2, depths=1, lrs=1, seeds=1, steps=1)
    monkeypatch.setattr(second_process, "is_useful", lambda: True)
    with second_process.drawing(results, "loss", results.folder):
        pass
    assert not (results.folder / "figures").exists()


def test_only_a_program_without_matplotlib_gets_a_second_process(python):
    program = """
import harness.reporting.page
from harness.reporting.second_process import is_useful
before = is_useful()
import matplotlib
print(before, is_useful())
"""
    assert python("-c", program).stdout.split() == [str(limits.cores() > 1), "False"]
