import csv
import json
import shutil
from pathlib import Path

import pytest

import harness
from harness.testing import assert_file

PROGRAMS = Path(__file__).parent / "programs"
RIGHT = (
    (PROGRAMS / "update_first.py")
    .read_text()
    .replace("    upper -= 0.01 * middle.T @ miss\n", "")
    .replace("    print(", "    upper -= 0.01 * middle.T @ miss\n    print(")
)
LABELS = json.loads((PROGRAMS / "labels.json").read_text())["programs"]


@pytest.mark.parametrize("name", LABELS)
def test_labelled_programs(name):
    found = harness.check(PROGRAMS / name, timeout=120)
    assert [found.verdict, sorted(found.faults), found.wrong_layers] == LABELS[name], found


def test_the_answer_names_the_fault_the_fix_and_the_line(command):
    code, out, _ = command("check", PROGRAMS / "update_first.py")
    assert code == 1
    assert out.startswith(
        "wrong: the gradient is off in layer 1, because of update-first.\n"
        "Network: 3-4-2, tanh hidden, linear output, no biases, squared loss, float64\n"
    )
    assert "  found  error below = (updated W)^T delta\n  right  error below = W^T delta\n  fix  " in out
    assert "The update of layer 1 is at line 12: lower -=" in out
    assert command("check", PROGRAMS / "update_first.py")[1] == out
    with pytest.raises(AssertionError, match="update-first"):
        assert_file(PROGRAMS / "update_first.py")


def test_equal_rows_with_other_targets_are_no_fault(check):
    assert check(RIGHT.replace("while True", "points[3:6] = points[0]\nwhile True"))


def test_an_uncatalogued_fault_is_wrong_but_not_named(check):
    found = check(RIGHT.replace("(1 - middle**2)", "middle * (1 - middle)"))
    assert (found.verdict, found.faults, found.wrong_layers) == ("wrong", [], [1])
    assert "cause unknown" in found.summary


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.01 * middle.T @ miss", "0.01 * np.clip(middle.T @ miss, -0.1, 0.1)"),
        ("middle @ upper - wanted", "np.sign(middle @ upper - wanted)"),
        ("np.tanh(points @ lower)", "np.sin(points @ lower)"),
        ("(1 - middle**2)", "(1 - middle**2 + 1e-8)"),
        ("lower -= 0.01", "_ = 0.01"),
    ],
)
def test_what_is_not_modelled_is_inconclusive(check, old, new):
    assert old in RIGHT
    assert (
        check(RIGHT.replace(old, new).replace("while True", "for _ in range(50)")).verdict == "inconclusive"
    )


@pytest.mark.parametrize(
    ("start", "note"),
    [
        ("np.zeros((3, 4)), np.zeros((4, 2))", "symmetric"),
        ("900 * generator.normal(size=(3, 4)), generator.normal(size=(4, 2))", "saturated"),
    ],
)
def test_right_gradients_that_will_not_learn(check, start, note):
    found = check(RIGHT.replace("generator.normal(size=(3, 4)), generator.normal(size=(4, 2))", start))
    assert found.verdict == "correct"
    assert note in " ".join(found.notes)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("x = 1\ny = x / 0\n", {}, "line 2: y = x / 0\nZeroDivisionError"),
        ("def f(:\n", {}, "line 1"),
        ("import sys\nsys.exit(3)\n", {}, "SystemExit: 3"),
        ("import os\nos.abort()\n", {}, "ended abruptly"),
        ("n = int(input('epochs? '))\n", {}, "--stdin"),
        ("while True:\n    print('x' * 999)\n", {"timeout": 2}, "within 2 s"),
        ("import time\nheld = b'x' * 400_000_000\ntime.sleep(60)\n", {"memory": 0.3}, "0.3 GB"),
    ],
)
def test_programs_that_cannot_run(check, source, options, message):
    found = check(source, **options)
    assert found.verdict == "could-not-run"
    assert message in found.summary


def test_options_supply_what_is_missing(check):
    assert check("rounds = int(input())\n" + RIGHT, stdin="5")
    definitions = RIGHT.replace("while True:", "def train():\n    global lower, upper")
    assert "--step" in check(definitions).summary
    assert check(definitions, step="train()")


def test_neighbours_are_read_and_never_changed(check, tmp_path):
    (tmp_path / "rate.txt").write_text("0.01")
    (tmp_path / "training.py").write_text(RIGHT)
    opening = (
        "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()\nassert open('rate.txt').read() == "
        "'0.01'\n"
    )
    assert check(
        opening + "open('rate.txt', 'w').write('gone')\nopen('new.txt', 'w')\nimport training\n", timeout=120
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["net.py", "rate.txt", "training.py"]
    assert (tmp_path / "rate.txt").read_text() == "0.01"


def test_a_folder(command, tmp_path):
    folder, out = tmp_path / "class", tmp_path / "out"
    (folder / "late").mkdir(parents=True)
    shutil.copy(PROGRAMS / "update_first.py", folder / "=cmd.py")
    (folder / "broken.py").write_text("raise ValueError('<script>')")
    cells = [{"cell_type": "code", "source": ["%matplotlib inline\n", "!ls\n", RIGHT]}]
    (folder / "late/good.ipynb").write_text(json.dumps({"cells": cells}))
    code, text, _ = command("check", folder, "--json", "--out", out)
    assert code == 1
    assert [(one["file"], one["verdict"], one["faults"]) for one in json.loads(text)] == [
        ("=cmd.py", "wrong", ["update-first"]),
        ("broken.py", "could-not-run", []),
        ("late/good.ipynb", "correct", []),
    ]
    assert [row[0] for row in csv.reader((out / "checks.csv").read_text().splitlines())] == [
        "file",
        "'=cmd.py",
        "broken.py",
        "late/good.ipynb",
    ]
    page = (out / "checks.html").read_text()
    assert "update-first (1)</h2>" in page
    assert "<script>" not in page
    assert "holds other files" in command("check", folder, "--out", folder)[2]


def test_grades_and_another_class_of_the_same_name_are_kept(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in map(Path, ("a/class/ann.py", "b/class/bob.py")):
        file.parent.mkdir(parents=True)
        file.write_text("1 / 0")
    out = Path("checks/class")
    command("check", "a/class")
    command("check", "a/class")
    assert not (out / "kept").exists()
    assert "checks.csv" in command("check", "b/class")[2]
    (out / "checks.csv").write_text("bob.py,B+")
    command("check", "b/class")
    first, second = sorted((path.read_text() for path in out.glob("kept/*.csv")), key=len)
    assert (first, "ann.py" in second) == ("bob.py,B+", True)


def test_linked_and_zipped_students_have_rows_without_the_graders_paths(tmp_path):
    for name in ("class/carl", "elsewhere"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "class/ann.py").write_text("import os\nopen(os.path.expanduser('~/no such.csv'))")
    (tmp_path / "elsewhere/net.py").write_text("import os\nopen(os.path.abspath('../none.csv'))")
    (tmp_path / "class/carl/hw.zip").touch()
    (tmp_path / "class/bob").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "class/dora").symlink_to(tmp_path / "gone")
    (tmp_path / "class/figures").mkdir()
    (tmp_path / "class/up").symlink_to(tmp_path / "class")
    found = {one.file: one.summary for one in harness.check_folder(tmp_path / "class")}
    assert list(found) == ["ann.py", "bob/net.py", "carl", "dora"]
    assert found["ann.py"].endswith("'~/no such.csv'")
    assert found["bob/net.py"].endswith("'../none.csv'")


def test_a_program_ends_by_itself_if_nothing_stops_it(check, monkeypatch):
    monkeypatch.setattr("harness.checking.scratch._wait", lambda process, *_: process.wait(60) and None)
    assert "ended abruptly" in check("import time\ntime.sleep(100)", timeout=0.1).summary
