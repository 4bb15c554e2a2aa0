import numpy as np
import pyarrow as pa
import pytest

import harness
from harness.arrow import flattened, to_arrow, to_numpy

COLUMNS = [
    np.arange(22)[::2],
    np.linspace(-1, 1, 11, dtype="float32"),
    np.resize(["wrong", "", "correct"], 11),
]


@pytest.mark.parametrize(
    "missing", [None, np.arange(11) % 3 == 1, np.ones(11, bool)], ids=["none", "some", "all"]
)
@pytest.mark.parametrize("values", COLUMNS, ids=["whole", "real", "words"])
def test_conversions_equal_arrows_own(values, missing):
    ours = to_arrow(values, missing)
    ours.validate(full=True)
    assert ours.equals(pa.array(values, mask=missing))
    chunked = pa.chunked_array([ours[:3], ours[4:]])
    np.testing.assert_array_equal(to_numpy(chunked), chunked.to_numpy())


def test_a_slice_of_lists_flattens_to_its_own_values():
    lists = pa.array([[1], [2, 3], [], [4], [5, 6]], pa.large_list(pa.int64()))
    assert flattened(lists[1:4]).to_pylist() == [2, 3, 4]


def test_runs_that_pandas_has_saved_again_give_the_same_findings(tmp_path):
    results = harness.sweep(widths=2, depths=1, lrs=[1e-6, 1], seeds=1, steps=50, out=tmp_path)
    findings = results.findings()
    results.runs.to_parquet(tmp_path / "runs.parquet")
    assert harness.load(tmp_path).findings() == findings
