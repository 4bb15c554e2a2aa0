"""Find each column's decimal mark."""

import re
from collections.abc import Callable
from dataclasses import replace
from operator import indexOf
from typing import Any

import numpy as np

from harness.data.numbers import common_unit, decimal_evidence, is_number, without_unit
from harness.data.table import Table
from harness.errors import InputError
from harness.problem.network import Array

type PlainNumbers = Callable[[str], Array | None]  # `plain_numbers` of one column, given a decimal mark
type Evidence = tuple[dict[str, int], str | None]  # see `decimal_evidence`

_POINT = re.compile(r"\.\d")
_PADDED_GROUP = re.compile(r"\.\d\d0(?!\d)")
_UNGROUPED = re.compile(r"\s*[1-9]\d\d?\s*")


def decimal_marks(table: Table, plain: list[PlainNumbers]) -> list[str]:
    """Each column's own cells decide; where they could go either way, the other columns do."""
    evidence = _all_evidence(table, plain)
    in_file = {_favoured(votes) for votes, _ in evidence} - {None}
    marks = []
    for name, cells, read, (votes, doubtful) in zip(table.names, table.columns, plain, evidence, strict=True):
        # Numbers with a unit speak for their own column alone, since they may be labels such as 1.6 TDI.
        if read(".") is None and (unit := common_unit(cells)):
            cells = [without_unit(unit, cell) for cell in cells]
            [(votes, doubtful)] = _all_evidence(replace(table, columns=[cells]), [read])
        if (mark := _favoured(votes)) is None and doubtful and len(in_file) != 1:
            raise InputError(
                f"{table.place_word} {table.places[indexOf(cells, doubtful)]}, column {name!r}: "
                f"{doubtful.strip()} could be a decimal or thousands. Say which is the decimal mark, with "
                "--decimal comma or --decimal point."
            )
        marks.append(mark or next(iter(in_file), None) or ".")
    return marks


def _all_evidence(table: Table, plain: list[PlainNumbers]) -> list[Evidence]:
    """None is gathered where nothing speaks against decimal points."""
    if not _has_numbers_with_commas(table, plain) and not _points_may_group_thousands(table, plain):
        return [({}, None)] * len(plain)
    return list(map(_evidence, table.columns, plain, strict=True))


def _favoured(votes: dict[str, int]) -> str | None:
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _has_numbers_with_commas(table: Table, plain: list[PlainNumbers]) -> bool:
    texts = (cells for cells, read in zip(table.columns, plain, strict=True) if read(".") is None)
    return any("," in cell and is_number(cell) for cells in texts for cell in set(cells))


def _points_may_group_thousands(table: Table, plain: list[PlainNumbers]) -> bool:
    """Whether no point has to be a decimal one, and some stand as they would in 1.200 for twelve hundred."""
    semicolons, found = table.delimiter == ";", False
    # Plain columns come first, since one of their first cells settles most files.
    for cells, read in sorted(zip(table.columns, plain, strict=True), key=lambda pair: pair[1](".") is None):
        values = read(".")
        if isinstance(cells, np.ndarray) or not (semicolons or values is None or (values % 1 > 0).any()):
            continue
        votes, doubtful = decimal_evidence(filter(_POINT.search, cells), unanimous=True)
        if votes["."]:
            return False
        if votes[","] or (doubtful and (semicolons or "€" in doubtful or _pads_only_some(set(cells)))):
            found = True
    return found


def _pads_only_some(cells: set[str]) -> bool:
    """Whoever wrote 1.200 for a decimal would have written 640.000, not 640."""
    return any(map(_PADDED_GROUP.search, cells)) and any(map(_UNGROUPED.fullmatch, cells))


def _evidence(cells: Any, read: PlainNumbers) -> Evidence:
    if read(".") is None and read(",") is None:
        return decimal_evidence(dict.fromkeys(cells), unanimous=False)
    return decimal_evidence(() if isinstance(cells, np.ndarray) else cells, unanimous=True)
