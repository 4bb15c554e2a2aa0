"""Decide what each column holds: numbers, categories, or nothing a network can use."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from operator import indexOf
from typing import Any

import numpy as np

from harness.data.numbers import common_unit, decimal_evidence, is_missing, is_number, parse, plain_numbers
from harness.data.table import Table
from harness.errors import InputError
from harness.problem.network import Array
from harness.text import single_spaced

MOST_CATEGORIES = 20
STRAY_SHARE = 0.1
DECIMAL_COMMAS = "decimal commas"  # in a table's layout

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"\d{{1,4}}[-/.] ?\d\d?[-/.] ?\d{{1,4}}|\d\d?:\d\d|\d\d?[ -]{_MONTH}[ -]\d|{_MONTH} \d\d?,? \d{{4}}"
)
_IDENTIFIER = re.compile(
    r"(?i:^(|#|no\.?|nr\.?|index|row|rownames|unnamed.*)$|(^|[ _.-])id($|[ _.-]))|[a-z](Id|ID)$"
)

type PlainNumbers = Callable[[str], Array | None]  # `plain_numbers` of one column, given a decimal mark


@dataclass
class Column:
    """`values` are numbers, or indices into `labels`; NaN marks a cell that cannot be used."""

    name: str
    values: Array
    labels: tuple[str, ...] | None = None
    strays: tuple[tuple[int, str], ...] = ()  # row index and text of each word in a numeric column
    unfit: str | None = None  # why it is no feature unless asked for


def read_columns(table: Table, decimal: str | None) -> list[Column]:
    plain: list[PlainNumbers] = [cache(partial(plain_numbers, cells)) for cells in table.columns]
    marks = [decimal] * len(plain) if decimal else _decimal_marks(table, plain)
    if "," in marks:
        table.layout.append(DECIMAL_COMMAS)
    columns, seen = [], Counter[str]()
    for number, (name, cells, read, mark) in enumerate(
        zip(table.names, table.columns, plain, marks, strict=True), 1
    ):
        values = read(mark)
        column = _from_text(name, tuple(cells), mark) if values is None else Column(name, values)
        if column.labels is None and not column.unfit and _is_identifier(column, number, len(table.names)):
            column.unfit = "an identifier"
        seen[name] += 1
        if not name or seen[name] > 1:
            column.name = f"{name} (column {number})" if name else f"column {number}"
        columns.append(column)
    return columns


def _decimal_marks(table: Table, plain: list[PlainNumbers]) -> list[str]:
    """Each column's own cells decide; where they could go either way, the other columns do."""
    texts = (cells for cells, read in zip(table.columns, plain, strict=True) if read(".") is None)
    if not any("," in cell and is_number(cell) for cells in texts for cell in set(cells)):
        return ["."] * len(plain)
    evidence = list(map(_evidence, table.columns, plain, strict=True))
    own = [max(votes, key=votes.__getitem__) if any(votes.values()) else None for votes, _ in evidence]
    in_file = set(own) - {None}
    marks = []
    for name, cells, mark, (_, doubtful) in zip(table.names, table.columns, own, evidence, strict=True):
        if mark is None and doubtful and len(in_file) != 1:
            raise InputError(
                f"{table.place_word} {table.places[indexOf(cells, doubtful)]}, column {name!r}: "
                f"{doubtful.strip()} could be a decimal or thousands. Say which with --decimal comma or "
                "--decimal point."
            )
        marks.append(mark or next(iter(in_file), None) or ".")
    return marks


def _evidence(cells: Any, read: PlainNumbers) -> tuple[dict[str, int], str | None]:
    if read(".") is None and read(",") is None:
        return decimal_evidence(dict.fromkeys(cells), unanimous=False)
    return decimal_evidence(() if isinstance(cells, np.ndarray) else cells, unanimous=True)


def _from_text(name: str, cells: tuple[str, ...], mark: str) -> Column:
    counts = {cell: count for cell, count in Counter(cells).items() if not is_missing(cell)}
    if not counts:
        return Column(name, np.full(len(cells), np.nan), unfit="empty")
    unit = common_unit(counts) if len(counts) > 2 else ""
    parsed = {cell: parse(cell.strip().removesuffix(unit), mark) for cell in counts}
    numbers = {cell: value for cell, value in parsed.items() if math.isfinite(value)}
    present, numeric = sum(counts.values()), sum(counts[cell] for cell in numbers)
    words = present - numeric
    many_values = len(numbers) > MOST_CATEGORIES
    if numeric > words and (words <= max(1, STRAY_SHARE * present) or many_values):
        strays = tuple((i, cell) for i, cell in enumerate(cells) if cell in counts and cell not in numbers)
        return Column(name, np.array([numbers.get(cell, np.nan) for cell in cells]), strays=strays)

    keys = {cell: label_key(cell) for cell in counts}
    spellings = {keys[cell]: single_spaced(cell) for cell in sorted(counts, key=counts.__getitem__)}
    codes = {key: code for code, key in enumerate(sorted(spellings))}
    values = np.array([codes[keys[cell]] if cell in keys else np.nan for cell in cells])
    unfit = None
    if 2 * sum(counts[cell] for cell in counts if _DATE.match(cell.strip().casefold())) > present:
        unfit = "dates"
    elif len(codes) == present > 2:
        unfit = "an identifier or free text"
    elif len(codes) > min(MOST_CATEGORIES, max(3, present // 2)):
        unfit = f"text with {len(codes):,} values"
    return Column(name, values, tuple(spellings[key] for key in codes), unfit=unfit)


def label_key(cell: str) -> str:
    """Case, spaces, invisible characters, Unicode form and a final stop do not make another label."""
    folded = unicodedata.normalize("NFKC", cell).casefold().replace(" ", "")
    return (folded if folded.isprintable() else "".join(filter(str.isprintable, folded))).removesuffix(".")


def _is_identifier(column: Column, number: int, columns: int) -> bool:
    is_named = _IDENTIFIER.search(column.name)
    if columns < 3 or not (is_named or number == 1):
        return False
    values = column.values[~np.isnan(column.values)]
    if len(values) < 3 or (values % 1).any():
        return False
    if is_named:
        return len(np.unique(values)) > len(values) / 2
    return len(values) >= 10 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
