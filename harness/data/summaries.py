"""Find the rows of totals, averages and the like that a spreadsheet keeps among its examples."""

import re

import numpy as np

from harness.data.columns import Column
from harness.problem.network import Array

MOST_FINAL_ROWS = 10
LEAST_ROWS_FOR_TOTALS = 5  # among fewer, a row can be the sum of the others by chance

_TOTAL = r"(sub-?)?tota(l|ls|le|al)|sum|som|somme|suma|soma|\w*summe|\w*gesamt|\w*ergebnis"
_STATISTIC = (
    r"averages?|avg|means?|mittel(wert)?|(durch)?schnitt|ø|moyenne|m[eé]dia|promedio|gemiddelde|"
    r"m[eé]dian[ae]?|s\.?d|st(d|dev|d\.? ?dev)|stabw|standard ?(deviation|abweichung)|varian(ce|z)"
)
_TOTAL_WORD = re.compile(rf"\b({_TOTAL})\b", re.IGNORECASE)
_SUMMARY = re.compile(rf"(\w+ )?({_TOTAL}|{_STATISTIC})", re.IGNORECASE)
_COMPANION = re.compile(r"min(imum)?|max(imum)?|count|anzahl|n", re.IGNORECASE)  # Max may be a pupil


def summary_rows(columns: list[Column], used: list[Column]) -> list[int]:
    """The rows that say that they sum up the `used` columns above them, and do."""
    numeric = [column.values for column in used if column.labels is None]
    if not numeric:
        return []
    subtotals = _subtotals(columns, numeric)
    examples = np.delete(np.arange(len(numeric[0])), subtotals)
    for count in range(min(MOST_FINAL_ROWS, len(examples) - 3), 0, -1):
        above, final = examples[:-count], examples[-count:].tolist()
        names = [_own_words(columns, row) for row in final]
        is_announced = any(_SUMMARY.fullmatch(word) for words in names for word in words)
        if all(
            _sums_up(numeric, row, above)
            if is_announced and any(_SUMMARY.fullmatch(word) or _COMPANION.fullmatch(word) for word in words)
            else len(above) >= LEAST_ROWS_FOR_TOTALS and all(_is_total(v, row, above) for v in numeric)
            for row, words in zip(final, names, strict=True)
        ):
            return sorted([*subtotals, *final])
    return subtotals


def _subtotals(columns: list[Column], numeric: list[Array]) -> list[int]:
    """Rows that are called totals and add up those since the last such row."""
    called = {row for column in columns for row, cell in column.strays if _TOTAL_WORD.search(cell)}
    for column in columns:
        if column.labels and _TOTAL_WORD.search("\n".join(column.labels)):
            codes = [code for code, label in enumerate(column.labels) if _TOTAL_WORD.search(label)]
            called.update(np.flatnonzero(np.isin(column.values, codes)).tolist())
    found, start = [], 0
    for row in sorted(called):
        # If the first is no sum, the word is a category's name.
        if all(np.isnan(v[row]) or _is_total(v, row, slice(start, row)) for v in numeric):
            found.append(row)
        elif not found:
            break
        start = row + 1
    return found


def _own_words(columns: list[Column], row: int) -> list[str]:
    """Those that no other row has."""
    words = [cell for column in columns for index, cell in column.strays if index == row]
    for column in columns:
        if column.labels and (column.values == column.values[row]).sum() == 1:
            words.append(column.labels[int(column.values[row])])
    return [word.strip(" :.") for word in words]


def _is_total(values: Array, row: int, above: Array | slice) -> bool:
    return bool(values[row] != 0 and np.isclose(values[row], np.nansum(values[above]), rtol=1e-6, atol=0))


def _sums_up(numeric: list[Array], row: int, above: Array) -> bool:
    """Whether each cell is empty or, up to the rounding of a displayed number, a statistic of its column."""

    def is_statistic(value: float, some: Array) -> bool:
        some = some[~np.isnan(some)]
        if np.isnan(value) or len(some) < 2:
            return bool(np.isnan(value))
        spreads = [some.std(ddof=ddof) ** power for ddof in (0, 1) for power in (1, 2)]
        known = [some.sum(), some.mean(), np.median(some), some.min(), some.max(), len(some), *spreads]
        return bool(abs(value - np.array(known)).min() <= max(0.05 * np.ptp(some), 0.5 * (value % 1 == 0)))

    return all(is_statistic(values[row], values[above]) for values in numeric)
