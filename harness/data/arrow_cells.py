"""Columns of text that stay in Arrow, unless their cells have to be looked at one by one."""

import math
import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from harness.arrow import to_arrow, to_numpy
from harness.data.numbers import MISSING, is_missing, parse, plain_numbers
from harness.problem.network import Array

BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN = 2**20, 2**12  # Arrow converts each block's columns one by one
_GAPS = to_arrow(np.array([mark for mark in MISSING if mark.isascii()]))
_NAN = to_arrow(np.array(["nan"]))[0]


class ArrowCells:
    def __init__(self, texts: pa.ChunkedArray) -> None:
        self.texts = texts

    def __iter__(self) -> Iterator[str]:
        """Without leading spaces, as `cells.py` splits them."""
        return chain.from_iterable(pc.ascii_ltrim(chunk, " ").to_pylist() for chunk in self.texts.chunks)


def split_lines(lines: list[str], delimiter: str, width: int) -> list[ArrowCells] | None:
    """None unless each line is one whole row, which Arrow splits as Python's `csv` would."""
    body = "\n".join((" ".join(line.split()) for line in lines) if delimiter == " " else lines)
    if '"' in body:
        is_padded = ' "' in body and re.search(rf'[\n{delimiter}] +"', "\n" + body)
        if is_padded or any(line.count('"') % 2 for line in lines):
            return None
    types = {str(number): pa.string() for number in range(width)}
    block_size = max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * width)
    try:
        parsed = pyarrow.csv.read_csv(
            pa.py_buffer(body.encode()),
            pyarrow.csv.ReadOptions(column_names=list(types), block_size=block_size),
            pyarrow.csv.ParseOptions(delimiter=delimiter),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=[], check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return list(map(ArrowCells, parsed.columns)) if len(parsed) == len(lines) else None


@plain_numbers.register
def _plain_in_arrow(cells: ArrowCells, decimal: str) -> Array | None:
    first = cells.texts[0].as_py()
    if math.isnan(parse(first, decimal)) and not is_missing(first):  # Arrow is slow to fail on every cell
        return None
    if first == first.strip() and (values := _numbers(cells.texts, decimal, gaps=0)) is not None:
        return values
    texts = pc.ascii_trim_whitespace(cells.texts)
    is_gap = pc.is_in(pc.ascii_lower(texts), _GAPS)
    return _numbers(pc.if_else(is_gap, _NAN, texts), decimal, gaps=pc.sum(is_gap).as_py())


def _numbers(texts: pa.ChunkedArray, decimal: str, gaps: int) -> Array | None:
    if decimal == ",":
        if pc.any(pc.match_substring(texts, ".")).as_py():
            return None
        texts = pc.replace_substring(texts, ",", ".")
    try:
        values = to_numpy(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return values if 0 < np.isfinite(values).sum() == len(values) - gaps else None
