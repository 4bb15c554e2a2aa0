import json
import sys

import pytest

from harness.cli.compile_cache import use_private_cache


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required"),
        ("sweep --widths 2,x", "expected a list such as 2,5,8"),
        ("sweep --lr 0.1", "(did you mean --lrs?). Try harness sweep --help"),
        ("sweep --widths 2 5 8", "commas alone"),
        ("sweep --widths 0", "widths: expected a whole number from 1"),
        ("sweep --lrs nan", "lrs: expected a finite number"),
        ("sweep --steps -1", "steps: expected"),
        ("sweep --activation swish", "expected one of sigmoid, tanh"),
        ("sweep --output softmax", "softmax needs classes"),
        ("sweep --loss binary-cross-entropy --output linear", "needs a sigmoid output"),
        ("sweep --holdout 0.2", "leaves none to hold out"),
        ("sweep --data absent.csv", "absent.csv: cannot be read"),
        ("sweep --problem xor --data t.csv", "not both"),
        ("sweep --target y", "need --data"),
        ("sweep --seeds 1000000", "runs is past the limit"),
        ("sweep --widths 60000", "parameters is past the limit"),
        ("sweep --colour red", "unrecognized"),
        ("compare --hidden 64,64 --explain", "numbers to explain"),
        ("report .", "expected the --out folder"),
        ("check absent.py", "no such file"),
        ("check .", "expected a folder with .py files"),
    ],
)
def test_bad_input_gets_one_line(command, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, out, err = command(*arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "code", "verdict", "layers"),
    [
        ("", 0, "correct", []),
        ("--manual update-first --hidden 3,3", 1, "wrong", [1, 2]),
        ("--init zeros", 3, "inconclusive", []),
    ],
)
def test_compare(command, arguments, code, verdict, layers):
    assert command("compare", *arguments.split())[1].startswith(verdict)
    found, out, _ = command("compare", "--json", *arguments.split())
    assert (found, json.loads(out)["verdict"], json.loads(out)["wrong_layers"]) == (code, verdict, layers)


def test_data(command, tmp_path):
    (tmp_path / "t.csv").write_text("a;b;y\n1,5;u;2\n2,5;v;4\n?;u;1\n")
    assert command("data", tmp_path / "t.csv")[1] == (
        "t.csv: 2 rows, 2 features (1 one-hot), target y (numeric); dropped 1 incomplete row\n"
        "Semicolon-separated, header on line 1, decimal commas\n"
        "Dropped 1 row with missing cells in a (1).\n\n"
        "Features\n  a  mean 2\n  b  one-hot: u, v\nTarget\n  y  mean 3\n"
    )
    expected = {"rows": 2, "dropped_rows": 1, "features": ["a", "b"], "target": "y", "feature_means": [2.0]}
    assert expected.items() <= json.loads(command("data", tmp_path / "t.csv", "--json")[1]).items()


def test_default_folders_differ_by_settings(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for steps in (2, 3, 2):
        assert command("sweep", "--widths", 2, "--depths", 1, "--steps", steps, "--no-report")[0] == 0
    assert len(list(tmp_path.glob("sweeps/tutorial-*/runs.csv"))) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_too_much_memory_is_refused_under_a_cap(python, tmp_path):
    capped = (
        "import resource, harness.cli; resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2); "
        "harness.cli.run()"
    )
    result = python("-c", capped, "sweep", "--widths", 4000, "--depths", 2, cwd=tmp_path)
    assert result.returncode == 2
    assert "GB of memory" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs XDG folders")
@pytest.mark.parametrize(("mode", "used"), [(0o700, True), (0o777, False)])
def test_only_a_private_cache_is_used(tmp_path, monkeypatch, mode, used):
    environment = {"XDG_CACHE_HOME": str(tmp_path)}
    monkeypatch.setattr("os.environ", environment)
    (tmp_path / "gradient-harness").mkdir()
    (tmp_path / "gradient-harness").chmod(mode)
    use_private_cache()
    assert (
        ("JAX_COMPILATION_CACHE_DIR" in environment)
        == ("JAX_COMPILATION_CACHE_MAX_SIZE" in environment)
        == used
    )


def test_a_sweep_leaves_nothing_on_standard_error(python, tmp_path):
    options = ["--widths", 2, "--depths", 1, "--steps", 1, "--no-report", "--out", tmp_path]
    finished = python("-m", "harness", "sweep", *options)
    assert (finished.returncode, finished.stderr) == (0, "")
