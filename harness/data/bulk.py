"""Read a long table at Arrow's speed.

Its ends, and any line that does not look like an example, still go through `find_table`. That settles the
layout and the lines to skip, so Arrow only has to split the rest.
"""

from dataclasses import replace
from itertools import compress, islice

import numpy as np

from harness.data.arrow_cells import split_lines
from harness.data.cells import Row, text_rows
from harness.data.numbers import is_missing, is_number
from harness.data.table import Table, text_table

HEAD_LINES, WIDE_HEAD_LINES, HEAD_CHARACTERS, TAIL_LINES = 500, 10, 200_000, 10
MOST_ODD_SHARE = 0.2


def read_in_bulk(text: str, delimiter: str, header: bool | None) -> Table | None:
    """The table, or None if it needs a closer look."""
    lines = ["", *text.split("\n")]  # numbered from 1

    def table_of(numbers: list[int]) -> Table:
        rows = text_rows("\n".join(lines[number] for number in numbers), delimiter)
        return text_table([Row(numbers[row.line - 1], row.cells) for row in rows], delimiter, header)

    head, tail = _ends(lines, delimiter)
    table = table_of(head + tail)
    first, width = table.places[0], len(table.columns)
    if first not in head or table.places[-1] not in tail:
        return None
    if header is None and not table.has_header and _may_be_a_header(table):
        return None

    bare = (
        [line.removesuffix(delimiter) for line in lines]
        if _ends_in_nothing(table, lines, delimiter)
        else lines
    )
    odd = _odd_lines(bare, first, delimiter, width)
    if middle := [number for number in odd if head[-1] < number < tail[0] and lines[number]]:
        if len(middle) > MOST_ODD_SHARE * len(lines):
            return None
        names, table = table.names, table_of(head + middle + tail)
        if (table.places[0], table.names) != (first, names):
            return None
    is_example = np.ones(len(lines), bool)
    is_example[head + odd + tail] = False
    is_example[table.places] = True
    columns = split_lines(list(compress(bare, is_example.tolist())), delimiter, width)
    return replace(table, columns=columns, places=np.flatnonzero(is_example).tolist()) if columns else None


def _ends(lines: list[str], delimiter: str) -> tuple[list[int], list[int]]:
    """The numbers of the first and the last lines. They are read cell by cell, so a wide table has few."""
    lengths = list(map(len, lines[:HEAD_LINES]))
    count = int((np.cumsum(lengths) <= max(HEAD_CHARACTERS, WIDE_HEAD_LINES * max(lengths))).sum())
    filled = (
        number for number in reversed(range(count, len(lines))) if lines[number].strip(_blank(delimiter))
    )
    return list(range(1, count)), sorted(islice(filled, TAIL_LINES))


def _blank(delimiter: str) -> str:
    return f' \t"{delimiter}'


def _odd_lines(lines: list[str], first: int, delimiter: str, width: int) -> list[int]:
    """Those that may be empty, a note, a header again or too short or long. Arrow counts cells in quotes."""
    blank = _blank(delimiter)
    above = {line.strip(blank) for line in lines[:first]}  # the first example
    return [
        number
        for number, line in enumerate(lines)
        if (content := line.strip(blank))[:1] in ("", "#")
        or content in above
        or (
            '"' not in line
            and (len(line.split()) if delimiter == " " else line.count(delimiter) + 1) != width
        )
    ]


def _ends_in_nothing(table: Table, lines: list[str], delimiter: str) -> bool:
    """Whether a delimiter follows the last column."""
    return any(map(str.strip, table.columns[-1])) and all(lines[n].endswith(delimiter) for n in table.places)


def _may_be_a_header(table: Table) -> bool:
    """Whether the first example has a label that no other has, which more rows could show to be a name."""
    return any(
        not all(is_number(cell) or is_missing(cell) for cell in cells)
        for cells in table.columns
        if not is_missing(cells[0]) and cells[0] not in cells[1:]
    )
