"""Tell a table's header from the titles above it and the examples below it."""

from collections.abc import Sequence
from itertools import pairwise

from harness.data.cells import Row
from harness.data.numbers import is_missing, is_number
from harness.errors import InputError
from harness.text import listed, single_spaced

MOST_PREAMBLE_ROWS = 50
YEARS = frozenset(map(str, range(1800, 2101)))


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def is_title(cells: list[str], used: int) -> bool:
    """A row that starts with words and fills few of the table's `used` columns."""
    lead = next(cell for cell in cells if cell.strip())
    if is_number(lead) or is_missing(lead):
        return False
    if lead.startswith("#") and filled(cells) != used:
        return True
    return filled(cells) == 1 or 2 * filled(cells) < used


def _in_numeric_columns(cells: list[str], numeric: Sequence[int]) -> dict[int, str]:
    return {i: cells[i].strip() for i in numeric if i < len(cells) and not is_missing(cells[i])}


def first_row(rows: list[Row], width: int, used: int, numeric: Sequence[int]) -> int:
    """The index of the header, or else of the first example."""
    start = next((i for i, row in enumerate(rows) if not is_title(row.cells, used)), 0)
    # A title that holds delimiters, or settings such as "Gain,10", can look like a header. But then the
    # real one follows.
    settings = 0
    for index, (line, cells) in enumerate(rows[start : start + MOST_PREAMBLE_ROWS], start):
        if len(cells) == width:
            has_words = not all(map(is_number, _in_numeric_columns(cells, numeric).values()))
            has_numbers = any(map(is_number, cells))
            if has_numbers and not has_words:
                break
            if has_words and not has_numbers and filled(cells) >= used:
                holds_units = settings == 1 and line == rows[index - 1].line + 1  # of a header with a number
                return start if holds_units else index
            settings += has_numbers and not cells[0].startswith("#")
    return start


def is_header(first: Row, rest: list[Row], numeric: Sequence[int]) -> bool:
    cells = [cell.strip() for cell in first.cells]
    present = _in_numeric_columns(cells, numeric)
    words = [cell for cell in present.values() if not is_number(cell)]
    if words and 2 * len(words) >= len(present):
        return True
    if len(present) > 2 and list(present.values()) == list(map(str, range(len(present)))):
        return True  # pandas' default names
    if _names_years({i: cell for i, cell in present.items() if is_number(cell)}, rest):
        return True
    unseen = []
    for index, cell in enumerate(cells):
        if index not in numeric and not is_missing(cell):
            below = [row.cells[index].strip().casefold() for row in rest if index < len(row.cells)]
            if not numeric or 10 * len(set(below)) <= len(below):
                unseen.append(cell.casefold() not in below)
    if not numeric:
        return all(unseen)
    if words or (unseen and all(unseen)):
        raise InputError(
            f"line {first.line} ({listed(cells, 5)}) could be a header or an example, since it mixes names "
            "and numbers. Say which with --header or --no-header."
        )
    return False


def _names_years(numbers: dict[int, str], rest: list[Row]) -> bool:
    """Whether these are years in turn, above columns that hold none."""
    years = list(numbers.values())
    if len(years) < 2 or not YEARS.issuperset(years):
        return False
    below = (cell.strip() for row in rest[:10] for i, cell in enumerate(row.cells) if i in numbers)
    return all(0 < abs(int(a) - int(b)) <= 10 for a, b in pairwise(years)) and YEARS.isdisjoint(below)


def header_names(header: Row, body: list[Row], width: int, commas: bool) -> list[str]:
    names = list(map(single_spaced, header.cells))
    if len(names) == width - 1 and _starts_with_row_names(body, commas):
        names.insert(0, "")  # R writes no name above them
    return names


def commented_names(above: list[Row], width: int) -> list[str] | None:
    """`numpy.savetxt` writes its header as a comment."""
    mark, *names = above[-1].cells if above else [""]
    return names if mark == "#" and len(names) == width and not any(map(is_number, names)) else None


def _starts_with_row_names(body: list[Row], commas: bool) -> bool:
    """Between commas, a further number in each row may come from a decimal comma, unless it counts them."""
    cells = [row.cells[0] for row in body]
    if len(set(cells)) < len(cells):
        return False
    if not commas:
        return all(cell.isdecimal() or not is_number(cell) for cell in cells)
    by_line = (row.line - body[0].line + 1 for row in body)  # which also holds for a sample of the rows
    counting = any(cells == list(map(str, numbers)) for numbers in (range(1, len(body) + 1), by_line))
    return counting or not any(map(is_number, cells))
