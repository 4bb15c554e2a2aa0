import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from importlinter.cli import lint_imports

import harness
from harness.manual import links

ROOT = Path(__file__).parents[1]


def test_import_contracts(python):
    assert (
        python(
            "-c", f"from {lint_imports.__module__} import *; exit(lint_imports(no_cache=True))", cwd=ROOT
        ).returncode
        == 0
    )


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import harness.cli; harness.cli.build_parser()", "numpy"),
        ("import harness.cli; harness.cli.main(['sweep', '--lrs', '-1'])", "pyarrow"),
        ("import harness; harness.report", "jax"),
        ("import harness.checking.child", "jax"),
        ("import harness.sweeps.store", "jax"),
        ("import harness; repr(harness.sweep(widths=2, depths=1, lrs=1, seeds=1, steps=1))", "pandas"),
    ],
)
def test_heavy_imports_wait(python, code, absent):
    assert python("-c", f"{code}; import sys; print({absent!r} in sys.modules)").stdout == "False\n"


def test_public_signatures_can_be_inspected():
    methods = [*vars(harness.Results).values(), *vars(harness.Comparison).values()]
    for function in filter(
        inspect.isfunction, [*(getattr(harness, name) for name in harness.__all__), *methods]
    ):
        assert inspect.signature(function).parameters


def test_breaking_one_link_moves_the_manual_result_alone(monkeypatch):
    sound = harness.compare(referee=True)
    monkeypatch.setitem(links.ACTIVATIONS, "sigmoid", lambda z: links.sigmoid(1.001 * z))
    broken = harness.compare(referee=True)
    assert broken.verdict == "wrong"
    assert list(broken.table.gradient_size) == list(sound.table.gradient_size)
    assert all(row.autodiff_error < 1e-14 and row.manual_error > 1e-5 for row in broken.referee.layers)


def test_the_callers_settings_are_untouched(python, tmp_path):
    code = """
import os, sys, jax, mpmath, matplotlib, numpy as np, harness
import threadpoolctl  # its import sets a variable of its own
def state():
    style = dict(dict.items(matplotlib.rcParams))
    return dict(jax.config.values), dict(os.environ), mpmath.mp.dps, np.geterr(), style
jax.numpy.ones(1)
before = state()
x = np.array([[1 / 3, 2.0]])
jax.jit(lambda: jax.numpy.sum(x))()
assert harness.compare(data=(x, [0.3]), referee=True).resolution < 1e-11
harness.report(harness.sweep(widths=2, depths=1, lrs=0.1, seeds=1, steps=5, out=sys.argv[1]))
assert state() == before
assert jax.numpy.ones(1).dtype == "float32"
"""
    result = python("-c", code, tmp_path)
    assert result.returncode == 0, result.stderr


def test_the_python_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    namespace = {}
    for example in examples:
        exec(example, namespace)
    assert np.isfinite(namespace["results"].runs.loss_manual).all()
    assert namespace["verdict"].verdict == "correct"
