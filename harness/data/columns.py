"""Decide what each column holds: numbers, categories, or nothing a network can use."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cache, partial
from statistics import median

import numpy as np

from harness.data.marks import PlainNumbers, decimal_marks
from harness.data.numbers import common_unit, is_missing, parse_in, plain_numbers, signs_in
from harness.data.table import Table
from harness.problem.dataset import Notation
from harness.problem.network import Array
from harness.text import single_spaced

MOST_CATEGORIES, MOST_GENOTYPES = 20, 100
STRAY_SHARE = 0.1
SEPARATORS = ("|", "||", "->", "-->", "=>", "=", "\u2192")  # before the answers of a typed truth table

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"\d{{1,4}}[-/.] ?\d\d?[-/.] ?\d{{1,4}}|\d\d?:\d\d|\d\d?[ -]{_MONTH}[ -]\d|{_MONTH} \d\d?,? \d{{4}}"
)
_IDENTIFIER = re.compile(
    r"(?i:^(|#|no\.?|nr\.?|index|row|rownames|unnamed.*)$|(^|[ _.-])id($|[ _.-]))|[a-z](Id|ID)$"
)
_GENOTYPE = re.compile(r"(([a-z])\2)+", re.IGNORECASE)


@dataclass
class Column:
    """`values` are numbers, or indices into `labels`; NaN marks a cell that cannot be used."""

    name: str
    values: Array
    labels: tuple[str, ...] | None = None
    strays: tuple[tuple[int, str], ...] = ()  # row index and text of each word in a numeric column
    unfit: str | None = None  # why it is no feature unless asked for
    notation: Notation = field(default_factory=Notation)
    mixes: str | None = None  # scales that cannot be compared
    gaps: tuple[str, ...] = ()  # the words that were taken for missing labels
    respelt: dict[str, str] = field(default_factory=dict)  # as written -> the label that it joins


def read_columns(table: Table, decimal: str | None) -> list[Column]:
    plain: list[PlainNumbers] = [cache(partial(plain_numbers, cells)) for cells in table.columns]
    marks = [decimal] * len(plain) if decimal else decimal_marks(table, plain)
    if "," in marks:
        table.layout.append("decimal commas")
    columns, seen = [], Counter[str]()
    for number, (name, cells, read, mark) in enumerate(
        zip(table.names, table.columns, plain, marks, strict=True), 1
    ):
        values = read(mark)
        column = _from_text(name, tuple(cells), mark, table.empty) if values is None else Column(name, values)
        column.notation = column.notation._replace(decimal=mark)
        if column.labels is None and not column.unfit and _is_identifier(column, number, len(table.names)):
            column.unfit = "an identifier"
        seen[name] += 1
        if not name or seen[name] > 1:
            column.name = f"{name} (column {number})" if name else f"column {number}"
        columns.append(column)
    return columns


def _from_text(name: str, cells: tuple[str, ...], mark: str, empty: str) -> Column:
    every = Counter(cells)
    counts = {cell: count for cell, count in every.items() if not is_missing(cell)}
    if not counts:
        return Column(name, np.full(len(cells), np.nan), unfit=empty)
    unit = common_unit(counts)
    parsed = {cell: parse_in(unit, cell, mark) for cell in counts}
    numbers = {cell: value for cell, value in parsed.items() if math.isfinite(value)}
    present, numeric = sum(counts.values()), sum(counts[cell] for cell in numbers)
    words = present - numeric
    many_values = len(numbers) > MOST_CATEGORIES
    if numeric > words and (words <= max(1, STRAY_SHARE * present) or many_values):
        strays = tuple((i, cell) for i, cell in enumerate(cells) if cell in counts and cell not in numbers)
        values = np.array([numbers.get(cell, np.nan) for cell in cells])
        notation = Notation(unit=unit, signs=signs_in(numbers))
        return Column(name, values, strays=strays, notation=notation, mixes=_mixture(numbers, notation.signs))
    if "+" in map(str.strip, counts):  # then these are symbols too, not gaps
        counts |= {cell: count for cell, count in every.items() if cell.strip() in ("-", ":")}
    gaps = tuple({cell.strip(): None for cell in every if cell not in counts and cell.strip()})
    return replace(_from_labels(name, cells, counts), gaps=gaps)


def _mixture(numbers: dict[str, float], signs: str) -> str | None:
    """What puts these numbers on different scales, if anything does."""
    if len(signs) > 1:
        return " and ".join(signs)
    bare = [abs(value) for cell, value in numbers.items() if "%" not in cell] if signs == "%" else []
    if bare and 0 < max(bare) <= 1 < median(abs(value) for cell, value in numbers.items() if "%" in cell):
        return "percentages and plain fractions"
    return None


def _from_labels(name: str, cells: tuple[str, ...], counts: dict[str, int]) -> Column:
    keys = dict(zip(counts, map(label_key(counts), counts), strict=True))
    spellings = {keys[cell]: single_spaced(cell) for cell in sorted(counts, key=counts.__getitem__)}
    codes = {key: code for code, key in enumerate(sorted(spellings))}
    values = np.array([codes[keys[cell]] if cell in keys else np.nan for cell in cells])
    labels, present = tuple(spellings[key] for key in codes), sum(counts.values())
    unfit = None
    if 2 * sum(counts[cell] for cell in counts if _DATE.match(cell.strip().casefold())) > present:
        unfit = "dates"
    elif len(codes) == present > 2:
        unfit = "an identifier or free text"
    elif len(codes) > min(MOST_CATEGORIES, max(3, present // 2)):
        unfit = f"text with {len(codes):,} values"
    elif len(labels) == 1 and labels[0] in SEPARATORS:
        unfit = "a separator"
    joined = keys.items() if len(keys) > len(codes) else ()
    written = ((single_spaced(cell), spellings[key]) for cell, key in joined)
    return Column(name, values, labels, unfit=unfit, respelt={a: b for a, b in written if a != b})


def label_key(labels: Collection[str]) -> Callable[[str], str]:
    """What tells these labels apart. Beside an Aa they are genotypes, which differ by case alone."""
    pairs = map(str.strip, labels if len(labels) <= MOST_GENOTYPES else ())
    is_mixed = any(_GENOTYPE.fullmatch(pair) and not (pair.isupper() or pair.islower()) for pair in pairs)
    return _genotype_key if is_mixed else _folded


def _genotype_key(cell: str) -> str:
    return f"{_folded(cell)} {cell.strip()}" if _GENOTYPE.fullmatch(cell.strip()) else _folded(cell)


def _folded(cell: str) -> str:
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
