"""Numbers as people write them: either decimal mark, grouped thousands, a currency or per cent sign."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "nan", "null", "?", "<na>", "nat", "-", "--", "\u2013", "\u2014", "."}
)

_SIGNS = str.maketrans({"\u2212": "-", "\u2019": "'", **dict.fromkeys("$€£¥%")})


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+)"
    return re.compile(rf"[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_UNIT = re.compile(r"[-+]?[\d.,]+ ?((?:[^\W\d_]|°)[^\s\d]{0,7})")
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def parse(cell: str, decimal: str) -> float:
    """The cell's value under this decimal mark, or NaN."""
    text = unicodedata.normalize("NFKC", cell).translate(_SIGNS).strip().removeprefix("'")
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1].strip()
    elif text.endswith("-") and decimal in text:  # a ledger's; without decimals it may be a grade or a range
        text = "-" + text[:-1]
    return float(text.translate(_TO_PLAIN[decimal])) if _PATTERNS[decimal].fullmatch(text) else math.nan


def is_number(cell: str) -> bool:
    is_plain = _PATTERNS["."].fullmatch(cell) is not None  # most are, and need no cleaning
    return is_plain or any(not math.isnan(parse(cell, mark)) for mark in _PATTERNS)


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING


def decimal_evidence(cells: Iterable[str]) -> tuple[dict[str, int], str | None]:
    """How many cells only each mark can read, and one cell that the two read differently."""
    votes, doubtful = {".": 0, ",": 0}, None
    for cell in cells:
        if "," in cell or "." in cell:
            point, comma = parse(cell, "."), parse(cell, ",")
            if math.isnan(point) != math.isnan(comma):
                votes["," if math.isnan(point) else "."] += 1
            elif not math.isnan(point) and point != comma:
                doubtful = doubtful or cell
    return votes, doubtful


def common_unit(cells: Iterable[str]) -> str:
    """The unit, such as mm, that follows the number in every one of these cells; or nothing."""
    units = {found[1] if (found := _UNIT.fullmatch(cell.strip())) else "" for cell in cells}
    return units.pop() if len(units) == 1 else ""
