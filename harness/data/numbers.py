"""Numbers as people write them: either decimal mark, grouped thousands, a currency or per cent sign."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import singledispatch
from itertools import compress, filterfalse
from typing import Any

import numpy as np

from harness.problem.network import Array

_SPREADSHEET_ERRORS = "#n/a #div/0! #value! #ref! #num! #name? #null! #nv #wert! #bezug! #zahl!"
MISSING = frozenset(
    ["", *f"na n/a nan null ? <na> nat - -- \u2013 \u2014 . .. ... \u2026 : {_SPREADSHEET_ERRORS}".split()]
)
SIGNS = "$€£¥₹₩₽₺₪₫฿₱₦₴%"

_WITHOUT_SIGNS = str.maketrans({"\u2212": "-", "\u2019": "'", **dict.fromkeys(SIGNS)})


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+)"
    return re.compile(rf"[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_WORD_AFTER, _CURRENCY_BEFORE = r"(?:[^\W\d_]|°)[^\s\d]{0,7}", r"[A-Z]{1,2}\$|CHF|EUR|GBP|USD|Rs\.?"
_UNIT = re.compile(rf"[-+]?[\d.,']+\s?({_WORD_AFTER})|({_CURRENCY_BEFORE})\s?[-+]?[\d.,']+")
_NO_NUMBER = re.compile(r"[a-df-zA-DF-Z:/]")


def parse(cell: str, decimal: str) -> float:
    """The cell's value under this decimal mark, or NaN."""
    if not _PATTERNS[decimal].fullmatch(cell):
        cell = "" if _NO_NUMBER.search(cell) else _cleaned(cell, decimal)  # cleaning is slow
        if not _PATTERNS[decimal].fullmatch(cell):
            return math.nan
    digits = cell.replace("," if decimal == "." else ".", "").replace(" ", "").replace("'", "")
    return float(digits.replace(decimal, "."))


def without_unit(unit: str, cell: str) -> str:
    return cell.strip().removesuffix(unit).removeprefix(unit).strip()


def parse_in(unit: str, cell: str, decimal: str) -> float:
    return parse(without_unit(unit, cell), decimal)


def _cleaned(cell: str, decimal: str) -> str:
    text = unicodedata.normalize("NFKC", cell).translate(_WITHOUT_SIGNS).strip().removeprefix("'")
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        return "-" + text[1:-1].strip()
    if text.endswith("-") and decimal in text:  # a ledger's; without decimals it may be a grade or a range
        return "-" + text[:-1]
    return text


@singledispatch
def plain_numbers(cells: Any, decimal: str) -> Array | None:
    """What `parse` makes of a column, if each cell is missing or a bare number with this decimal mark."""
    if (values := _bare_numbers(cells, decimal)) is not None:
        return values
    gaps = set(filter(is_missing, set(cells)))
    present = [cell not in gaps for cell in cells]
    if (numbers := _bare_numbers(list(compress(cells, present)), decimal)) is None:
        return None
    values = np.full(len(cells), np.nan)
    values[present] = numbers
    return values


def _bare_numbers(cells: Sequence[str], decimal: str) -> Array | None:
    try:
        values = np.array([cell.replace(",", ".") for cell in cells] if decimal == "," else cells, float)
    except ValueError:
        return None
    is_bare = not re.search("[_.]" if decimal == "," else "_", "".join(cells))
    return values if is_bare and len(values) and np.isfinite(values).all() else None


@plain_numbers.register
def _plain_already(cells: np.ndarray, decimal: str) -> Array:
    return np.where(np.isfinite(cells), cells, np.nan)


def is_number(cell: str) -> bool:
    is_plain = _PATTERNS["."].fullmatch(cell) is not None  # most are, and need no cleaning
    return is_plain or any(not math.isnan(parse(cell, mark)) for mark in _PATTERNS)


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING


def decimal_evidence(cells: Iterable[str], *, unanimous: bool) -> tuple[dict[str, int], str | None]:
    """How many cells only each mark can read, and one cell that the two read differently.

    If one mark is known to read them all, the first vote is enough.
    """
    votes, doubtful = {".": 0, ",": 0}, None
    for cell in cells:
        if "," in cell or "." in cell:
            point, comma = parse(cell, "."), parse(cell, ",")
            if math.isnan(point) != math.isnan(comma):
                votes["," if math.isnan(point) else "."] += 1
                if unanimous:
                    break
            elif not math.isnan(point) and point != comma:
                doubtful = doubtful or cell
    return votes, doubtful


def common_unit(cells: Iterable[str]) -> str:
    """The unit, such as mm, that stands by every number in a column. Up to two values may be labels."""
    units, distinct = set(), set()
    for cell in filterfalse(is_missing, cells):
        if not (found := _UNIT.fullmatch(cell.strip())):
            return ""
        units.add(found[1] or found[2])
        distinct.add(cell)
    return units.pop() if len(units) == 1 and len(distinct) > 2 else ""


def signs_in(cells: Iterable[str]) -> str:
    """The currency and per cent signs that these cells have."""
    text = "".join(cells)
    return "".join(sign for sign in SIGNS if sign in text)
