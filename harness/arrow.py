"""Conversions for which Arrow would import pandas or its compute library: a tenth of a short sweep."""

import numpy as np
import pyarrow as pa

from harness.problem.network import Array


def to_arrow(values: Array, missing: Array | None = None) -> pa.Array:
    """Numbers, or ASCII words."""
    kind, buffers = pa.from_numpy_dtype(values.dtype), [np.ascontiguousarray(values)]
    if values.dtype.kind == "U":
        ends = np.cumulative_sum(np.strings.str_len(values), dtype=np.int32, include_initial=True)
        buffers = [ends, np.frombuffer("".join(values.tolist()).encode("ascii"), np.uint8)]
    present = None if missing is None else pa.py_buffer(np.packbits(~missing, bitorder="little"))
    return pa.Array.from_buffers(kind, len(values), [present, *map(pa.py_buffer, buffers)])


def flattened(lists: pa.LargeListArray) -> pa.Array:
    return lists.values[lists.offsets[0].as_py() : lists.offsets[-1].as_py()]


def to_numpy(column: pa.ChunkedArray) -> Array:
    """A missing number becomes NaN."""
    is_numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if is_numeric and not column.null_count:
        return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])
    return np.array(column.to_pylist(), float if is_numeric else object)
