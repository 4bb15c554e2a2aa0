"""Find the rows of totals, averages and the like that a spreadsheet keeps among its examples."""

import re
from collections.abc import Callable

import numpy as np

from harness.data.columns import Column
from harness.problem.network import Array

MOST_FINAL_ROWS, MOST_GROUPS = 10, 10_000
LEAST_ROWS_FOR_TOTALS = 5  # among fewer, a row can be the sum of the others by chance

_TOTAL = r"(sub-?)?tota(l|ls|le|al)|sum|som|somme|suma|soma|\w*summe|\w*gesamt|\w*ergebnis"
_MEAN = r"((class|overall) )?(averages?|avg|means?)|mittel(wert)?|(durch)?schnitt|ø|moyenne|m[eé]dia|promedio"
_TOTAL_WORD = re.compile(rf"\b({_TOTAL})\b", re.IGNORECASE)
# What a row of each name may hold.
_STATISTICS: dict[str, Callable[[Array], list[float]]] = {
    rf"(\w+ )?({_TOTAL})": lambda v: [v.sum(), v.mean()],
    _MEAN: lambda v: [v.mean()],
    r"m[eé]dian[ae]?": lambda v: [np.median(v)],
    r"s\.?d|st(d|dev|d\.? ?dev)|stabw|standard ?(deviation|abweichung)": lambda v: [v.std(), v.std(ddof=1)],
    r"varian(ce|z)": lambda v: [v.var(), v.var(ddof=1)],
}
_COMPANIONS: dict[str, Callable[[Array], list[float]]] = {  # only beside one of those, for Max may be a pupil
    r"min(imum)?": lambda v: [v.min()],
    r"max(imum)?": lambda v: [v.max()],
    r"count|anzahl|n": lambda v: [len(v)],
}


def summary_rows(columns: list[Column], used: list[Column]) -> list[int]:
    """The rows that say that they sum up the `used` columns above them, and do."""
    numeric = [column.values for column in used if column.labels is None]
    if not numeric:
        return []
    subtotals = _subtotals(columns, numeric)
    examples = np.delete(np.arange(len(numeric[0])), subtotals)
    final = examples[3:][-MOST_FINAL_ROWS:].tolist()
    words = {row: _own_words(columns, row) for row in final}
    while final:
        above = examples[: -len(final)]
        is_announced = any(_named(_STATISTICS, words[row]) for row in final)
        known = _STATISTICS | _COMPANIONS if is_announced else {}
        if all(_sums_up(numeric, row, above, _named(known, words[row])) for row in final):
            break
        del final[0]
    return sorted([*subtotals, *final])


def _named[T](by_pattern: dict[str, T], words: list[str]) -> T | None:
    fitting = (by_pattern[name] for name in by_pattern for word in words if re.fullmatch(name, word, re.I))
    return next(fitting, None)


def _subtotals(columns: list[Column], numeric: list[Array]) -> list[int]:
    """The rows called totals, if each but a grand total adds up those since the last."""
    called = {row for column in columns for row, cell in column.strays if _TOTAL_WORD.search(cell)}
    for column in columns:
        if column.labels and len(column.labels) <= MOST_GROUPS:
            codes = [code for code, label in enumerate(column.labels) if _TOTAL_WORD.search(label)]
            called.update(np.flatnonzero(np.isin(column.values, codes)).tolist())
    found = [-1]
    for row in sorted(called):
        filled = [values for values in numeric if not np.isnan(values[row])]
        if not filled or not all(_is_total(values, row, slice(found[-1] + 1, row)) for values in filled):
            break
        found.append(row)
    adds_several = max(np.diff(found), default=0) > 2  # one row can equal the next by chance
    return found[1:] if adds_several and len(found) >= max(3, len(called)) else []


def _own_words(columns: list[Column], row: int) -> list[str]:
    """Those that no other row has."""
    words = [cell for column in columns for index, cell in column.strays if index == row]
    for column in columns:
        if column.labels and (column.values == column.values[row]).sum() == 1:
            words.append(column.labels[int(column.values[row])])
    return [word.strip(" :.") for word in words]


def _is_total(values: Array, row: int, above: Array | slice) -> bool:
    return bool(values[row] != 0 and np.isclose(values[row], np.nansum(values[above]), rtol=1e-6, atol=0))


def _sums_up(
    numeric: list[Array], row: int, above: Array, statistic: Callable[[Array], list[float]] | None
) -> bool:
    """Whether each cell is empty or that statistic, as displayed. A row without a name must hold totals."""
    if statistic is None:
        return len(above) >= LEAST_ROWS_FOR_TOTALS and all(_is_total(v, row, above) for v in numeric)

    def fits(value: float, some: Array) -> bool:
        if len(some := some[~np.isnan(some)]) < 2:
            return False
        rounding = max(0.05 * min(float(np.ptp(some)), abs(value) + 1), 0.5 * (value % 1 == 0))
        return bool(abs(value - np.array(statistic(some))).min() <= rounding)

    return all(np.isnan(values[row]) or fits(values[row], values[above]) for values in numeric)
