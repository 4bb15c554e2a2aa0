"""Find the table among a file's rows: its title, its header, its body and any notes below."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.data.cells import Row
from harness.data.header import commented_names, filled, first_row, header_names, is_header, is_title
from harness.data.numbers import is_missing, is_number
from harness.data.options import DELIMITERS
from harness.errors import InputError
from harness.text import listed

SPLIT_DECIMALS = (
    "Decimal commas in a comma-separated file do this, by splitting a number such as 4,1 into two cells. "
    "Export it again with semicolons or decimal points"
)


@dataclass
class Table:
    """Columns of text cells or of floats. `places` numbers each row as its source does."""

    names: list[str]
    columns: list[Any]
    places: Sequence[int]
    place_word: str = "row"
    layout: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    has_header: bool = True
    delimiter: str = ""
    empty: str = "empty"  # what a column without values may be


def numbered_names(count: int) -> list[str]:
    return [f"column {number}" for number in range(1, count + 1)]


def text_table(rows: list[Row], delimiter: str, header: bool | None) -> Table:
    table = find_table(rows, header, commas=delimiter == ",")
    kind = next(name for name, mark in DELIMITERS.items() if mark == delimiter)
    table.layout.insert(0, f"{kind.capitalize()}-separated")
    table.delimiter = delimiter
    return table


def find_table(rows: list[Row], header: bool | None, *, commas: bool) -> Table:
    if not rows:
        raise InputError("the file is empty. Expected a table with a row for each example.")
    counts = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not counts:
        raise InputError("expected at least two columns, a feature and a target; found one. Try --delimiter.")
    width = max(counts, key=lambda length: (counts[length], length))
    sample = [row.cells for row in rows if len(row.cells) == width]
    sample = sample[:: len(sample) // 40 + 1][1:] or sample
    numeric = [i for i in range(width) if _mostly_numbers([cells[i] for cells in sample])]
    used = max(filled(cells) for cells in sample)

    start = first_row(rows, width, used, numeric)
    skipped, first = rows[:start], rows[start]
    may_be_named = header is None
    if header is None:
        header = is_header(first, rows[start + 1 :], numeric)
    body = rows[start + header :]
    names = header_names(first, body, width, commas) if header else None
    if may_be_named and not header and (names := commented_names(skipped, width)):
        header, first = True, skipped.pop()

    def is_note(cells: list[str]) -> bool:
        alone = filled(cells) == 1 and len(cells) < width and not is_number(cells[0])
        return alone or (cells[0].startswith("#") and not any(map(is_number, cells)))

    while body and is_title(body[-1].cells, used) and not any(map(is_number, body[-1].cells)):
        skipped.append(body.pop())
    repeated = first.cells if header else None
    notes = {
        row.line: row
        for row in body
        if row.cells == repeated or (_maybe_note(row, width) and is_note(row.cells))
    }
    body = [row for row in body if row.line not in notes]
    if not body:
        raise InputError(f"line {first.line} is a header, and no rows follow it.")

    columns = _columns(body, names, first.line, width, commas)
    table = Table(names or numbered_names(len(columns)), columns, [row.line for row in body], "line")
    table.names += [""] * (len(columns) - len(table.names))
    _drop_blank_columns(table, header, commas)
    table.has_header = header
    table.layout.append(f"header on line {first.line}" if header else "no header")
    if lines := sorted([*(row.line for row in skipped), *notes]):
        table.notices.append(f"Skipped as a title or note: line {listed(lines)}.")
    return table


def _maybe_note(row: Row, width: int) -> bool:
    return len(row.cells) < width or row.cells[0].startswith("#")


def _mostly_numbers(cells: list[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    return bool(present) and 2 * sum(map(is_number, present)) >= len(present)


def _columns(
    body: list[Row], names: list[str] | None, header_line: int, width: int, commas: bool
) -> list[Any]:
    """Transpose the body, refusing rows that do not line up. Empty cells at the end do not count."""

    def reach(cells: list[str]) -> int:
        return len(cells) - next((i for i, cell in enumerate(reversed(cells)) if cell.strip()), len(cells))

    needed = reach(names) if names else max(reach(row.cells) for row in body if len(row.cells) == width)
    allowed = len(names) if names else width
    for line, cells in body:
        if len(cells) < needed or (len(cells) > allowed and reach(cells) > allowed):
            other = f"the header on line {header_line} has {allowed}" if names else f"most lines have {width}"
            advice = (
                SPLIT_DECIMALS if commas and len(cells) > allowed else "Mend that line, or try --delimiter"
            )
            raise InputError(f"line {line} has {len(cells)} cells, but {other}. {advice}.")
    even = (cells if len(cells) == allowed else (cells + [""] * allowed)[:allowed] for _, cells in body)
    return list(zip(*even, strict=True))


def _drop_blank_columns(table: Table, header: bool, commas: bool) -> None:
    kept = [
        i
        for i, cells in enumerate(table.columns)
        if (header and table.names[i]) or any(map(str.strip, cells))
    ]
    for index in kept[1:]:
        if not table.names[index]:
            line = next(
                line for line, cell in zip(table.places, table.columns[index], strict=True) if cell.strip()
            )
            advice = SPLIT_DECIMALS if commas else "The rows may be shifted against the header"
            raise InputError(
                f"column {index + 1} has values (line {line}) but no name. {advice}; or, if the column "
                "is real, give it a name."
            )
    table.columns = [table.columns[index] for index in kept]
    table.names = [table.names[index] for index in kept] if header else numbered_names(len(kept))
