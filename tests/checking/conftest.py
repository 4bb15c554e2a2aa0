import pytest

import harness


@pytest.fixture
def check(tmp_path):
    def run(source, **options):
        (tmp_path / "net.py").write_text(source)
        return harness.check(tmp_path / "net.py", **options)

    return run
