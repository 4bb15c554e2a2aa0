import gc
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from harness.cli import main

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # several processes share any GPU
gc.set_threshold(100_000)  # passes over JAX's objects took a twentieth of the time

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def command(capsys):
    """Run `harness ...` in this process: (exit code, standard output, standard error)."""

    def run(*arguments):
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run


@pytest.fixture
def python():
    """Run a fresh interpreter."""

    def run(*arguments, **options):
        return subprocess.run(
            [sys.executable, *map(str, arguments)], capture_output=True, text=True, **options
        )

    return run
