"""Read a long table at Arrow's speed.

A sample of its lines, and any that may not be an example, still go through `find_table`. That settles the
layout and the lines to skip, so Arrow only has to split the rest.
"""

from dataclasses import replace
from itertools import compress, islice

import numpy as np

from harness.data.arrow_cells import split_lines
from harness.data.cells import Row, text_rows
from harness.data.numbers import is_missing, is_number
from harness.data.table import Table, text_table

HEAD_LINES, WIDE_HEAD_LINES, HEAD_CHARACTERS, TAIL_LINES = 200, 5, 60_000, 10
PADDING = ' \t\xa0"'
MOST_ODD_SHARE = 0.2  # with more, reading every line in Python is about as fast


def read_in_bulk(text: str, delimiter: str, header: bool | None) -> Table | None:
    """The table, or None if it has to be read line by line."""
    lines = ["", *text.split("\n")]  # numbered from 1

    def table_of(numbers: list[int]) -> Table:
        rows = text_rows("\n".join(lines[number] for number in numbers), delimiter)
        return text_table([Row(numbers[row.line - 1], row.cells) for row in rows], delimiter, header)

    head, middle, tail = _sample(lines, delimiter)
    sample = head + middle + tail
    table = table_of(sample)
    first, names = table.places[0], table.names
    has_both_ends = first in head and table.places[-1] in tail
    if not has_both_ends or (header is None and _may_have_missed_the_header(table)):
        return None

    trimmed = _without_closing_delimiter(lines, delimiter, table)
    odd = _odd_lines(trimmed, delimiter, first, len(names))
    if unseen := {number for number in odd if lines[number]}.difference(sample):
        if len(unseen) > MOST_ODD_SHARE * len(lines):
            return None
        table = table_of(sorted([*sample, *unseen]))
        if (table.places[0], table.names) != (first, names):  # these lines tell another story
            return None

    is_example = np.ones(len(lines), bool)
    is_example[sample + odd] = False
    is_example[table.places] = True
    columns = split_lines(list(compress(trimmed, is_example.tolist())), delimiter, len(names))
    return replace(table, columns=columns, places=np.flatnonzero(is_example).tolist()) if columns else None


def _sample(lines: list[str], delimiter: str) -> tuple[list[int], list[int], list[int]]:
    """The numbers of the first lines, fewer if they are long; of twice as many between; and of the last."""
    lengths = list(map(len, lines[:HEAD_LINES]))
    count = int((np.cumsum(lengths) <= max(HEAD_CHARACTERS, WIDE_HEAD_LINES * max(lengths))).sum())
    filled = (number for number in reversed(range(count, len(lines))) if _content(lines[number], delimiter))
    tail = sorted(islice(filled, TAIL_LINES))
    between = range(count, min(tail, default=count))
    return list(range(1, count)), list(between[:: len(between) // (2 * count) + 1]), tail


def _content(line: str, delimiter: str) -> str:
    """What is left to compare, however the line is quoted and padded."""
    return line.replace('"', "").replace(" ", "").strip(PADDING + delimiter)


def _odd_lines(lines: list[str], delimiter: str, first_example: int, width: int) -> list[int]:
    """Those that may be empty, a note or a header again, or that have too few or too many cells.

    Counting cells is left to Arrow where quotes may hide a delimiter.
    """
    above = {_content(line, delimiter) for line in lines[:first_example]}  # line 0 is empty
    initials = {*f"{PADDING}#{delimiter}", *(content[:1] for content in above)}  # most lines need no more
    return [
        number
        for number, line in enumerate(lines)
        if (line[:1] in initials and ((content := _content(line, delimiter)) in above or content[:1] == "#"))
        or (
            '"' not in line
            and (len(line.split()) if delimiter == " " else line.count(delimiter) + 1) != width
        )
    ]


def _without_closing_delimiter(lines: list[str], delimiter: str, sample: Table) -> list[str]:
    """Some programs write one after the last column too."""
    has_one = any(map(str.strip, sample.columns[-1])) and all(
        lines[n].endswith(delimiter) for n in sample.places
    )
    return [line.removesuffix(delimiter) for line in lines] if has_one else lines


def _may_have_missed_the_header(sample: Table) -> bool:
    """Whether the first example has a label that no other has, which more rows could show to be a name."""
    return not sample.has_header and any(
        not all(is_number(cell) or is_missing(cell) for cell in cells)
        for cells in sample.columns
        if not is_missing(cells[0]) and cells[0] not in cells[1:]
    )
