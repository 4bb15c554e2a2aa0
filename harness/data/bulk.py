"""Read a long, regular table at Arrow's speed, once its first lines have shown the layout."""

from dataclasses import replace

import numpy as np

from harness.data.columns import plain_numbers
from harness.data.table import Table

HEAD_LINES, WIDE_HEAD_LINES, HEAD_CHARACTERS = 500, 50, 200_000
BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN = 2**20, 2**12  # Arrow converts each block's columns one by one


def head_lines(text: str) -> list[int]:
    """How many lines to take the layout from. They are read cell by cell, so a wide table tries few first."""
    few = max(WIDE_HEAD_LINES, HEAD_CHARACTERS * text.count("\n") // len(text))
    return [few, HEAD_LINES] if 2 * few < HEAD_LINES else [HEAD_LINES]


def extend(head: Table, text: str, delimiter: str) -> Table | None:
    """The whole table of which `head` is the start, or None if anything in it needs a closer look."""
    import pyarrow as pa
    import pyarrow.csv

    from harness.arrow import to_numpy

    first = head.places[0]
    body = text.split("\n", first - 1)[-1].rstrip("\n")
    numeric = [plain_numbers(cells) is not None for cells in head.columns]
    if (
        '"' in body
        or ("," in body and delimiter != ",")
        or not (all(numeric) or (any(numeric) and head.has_header))
    ):
        return None
    types = {str(n): pa.float64() if is_numeric else pa.string() for n, is_numeric in enumerate(numeric)}
    block_size = max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * len(types))
    try:
        parsed = pyarrow.csv.read_csv(
            pa.py_buffer(body.encode()),
            pyarrow.csv.ReadOptions(column_names=list(types), block_size=block_size),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    columns = [
        to_numpy(column) if is_numeric else tuple(column.to_pylist())
        for column, is_numeric in zip(parsed.columns, numeric, strict=True)
    ]
    if not all(np.isfinite(column).all() for column in columns if isinstance(column, np.ndarray)):
        return None
    return replace(head, columns=columns, places=range(first, first + len(parsed)))
