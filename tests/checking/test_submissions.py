"""Files as a class hands them in: several exercises in one, notebooks, helper modules and archives."""

import json
from textwrap import indent

import pytest

import harness

OPENING = """import numpy as np
x, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0.0], [1], [1], [0]])
def sigmoid(z):
    return 1 / (1 + np.exp(-z))
"""
LOGISTIC = """w, b = np.random.randn(2, 1), np.zeros((1, 1))
for epoch in range(10**9):
    miss = sigmoid(x @ w + b) - y
    w -= 0.1 * x.T @ miss
    b -= 0.1 * miss.sum(0, keepdims=True)
"""
RIGHT = """lower, upper = np.random.randn(2, 4), np.random.randn(4, 1)
for epoch in range(50):
    hidden = sigmoid(x @ lower)
    out = sigmoid(hidden @ upper)
    delta = (out - y) * out * (1 - out)
    lower -= 0.5 * x.T @ (delta @ upper.T * hidden * (1 - hidden))
    upper -= 0.5 * hidden.T @ delta
"""
FAULTY = RIGHT.replace(" * hidden * (1 - hidden)", "")
TESTING = "error = 0.0\nfor row, wanted in zip(x, y):\n    error += (sigmoid(row @ w + b) - wanted) ** 2\n"


def notebook(path, *cells):
    cells = [cell if isinstance(cell, dict) else {"source": cell, "execution_count": 1} for cell in cells]
    path.write_text(json.dumps({"cells": [{"cell_type": "code", **cell} for cell in cells]}))
    return path


def test_a_warm_up_does_not_speak_for_the_network_after_it(check):
    found = check(OPENING + LOGISTIC + FAULTY)
    assert (found.verdict, found.faults) == ("wrong", ["missing-slope"])
    assert found.notes[-2:] == ["This verdict is on the loop at line 11.", "The loop at line 6 is correct."]


@pytest.mark.parametrize(("later", "verdict"), [(TESTING, "correct"), ("1 / 0\n" + RIGHT, "could-not-run")])
def test_what_follows_a_single_layer(check, later, verdict):
    assert check(OPENING + LOGISTIC.replace("10**9", "50") + later).verdict == verdict


def test_code_after_a_training_cannot_overwrite_files(check, tmp_path):
    (saved := tmp_path / "weights").write_text("precious")
    native = "import pyarrow as pa, pyarrow.parquet as pq\n"
    native += f"pq.write_table(pa.table({{'w': [1]}}), {str(saved)!r})\n"
    found = check(f"{OPENING}{RIGHT}{native}open({str(saved)!r}, 'w')\n{FAULTY}")
    assert saved.read_text() == "precious"
    assert "Later code was not judged: line 14: open" in found.notes[-1]


def test_a_second_call_is_judged_after_a_plot_of_a_shortened_first(check):
    body = RIGHT.replace("range(50)", "range(10**7)").replace("hidden * (1 - hidden)", "slope(hidden)")
    calls = "train(lambda h: h * (1 - h))\nplt.plot(range(3), [1])\ntrain(lambda h: 1)\n"
    found = check(
        f"import matplotlib.pyplot as plt\n{OPENING}def train(slope):\n{indent(body, '    ')}{calls}",
        timeout=120,
    )
    assert found.faults == ["missing-slope"]


def test_a_program_that_can_do_without_colab_does(check):
    assert check(f"try:\n    import google.colab\n    1 / 0\nexcept ImportError:\n    pass\n{OPENING}{RIGHT}")


def test_a_notebook_runs_as_it_would_in_jupyter(tmp_path):
    (tmp_path / "network.py").write_text(OPENING + RIGHT)
    path = notebook(
        tmp_path / "work.ipynb",
        "!pip install numpy \\\n    pandas\npip install tqdm\nfiles = !ls\nlen?\n%matplotlib inline",
        "from IPython.display import clear_output\nfrom google.colab import drive\ndrive.mount('/content')",
        "from tqdm.notebook import tqdm\nimport matplotlib\nmatplotlib.use('no such backend')",
        {"source": "print(typo)", "execution_count": 2, "outputs": [{"output_type": "error"}]},
        f"%%writefile network.py\n{OPENING}{FAULTY}",
        "%cd drive/MyDrive\n%run absent.py\n%run network.py",
        {"source": "The loss goes down.", "execution_count": None},
    )
    found = harness.check(path)
    assert found.faults == ["missing-slope"]
    assert "cell 4, line 1: print(typo) NameError" in found.notes[-2]
    assert "another order" in found.notes[-1]
    assert (tmp_path / "network.py").read_text() == OPENING + RIGHT


def test_every_student_gets_a_row_and_no_helper_does(tmp_path):
    files = {
        "ann/src/main.py": "import sys\nsys.path.append('..')\nfrom parts import *\n" + RIGHT,
        "ann/parts.py": OPENING,
        "bo/WORK.PY": OPENING + FAULTY,
        "bo/pyvenv.cfg": "",
        "bo/lib/installed.py": "",
        "cy/work.zip": "",
        "di/net.py": "import net\n1 / 0",
        "data/xor.csv": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert [(one.file, one.verdict) for one in harness.check_folder(tmp_path)] == [
        ("ann/src/main.py", "correct"),
        ("bo/WORK.PY", "wrong"),
        ("cy", "could-not-run"),
        ("di/net.py", "could-not-run"),
    ]
