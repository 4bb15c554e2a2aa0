"""A workbook's table as numbered rows of text cells."""

from collections import Counter
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from harness.data.cells import Row, filled_rows
from harness.errors import InputError
from harness.text import listed

MOST_HEADER_ROWS = 3


def workbook_rows(path: Path, wanted: str | None) -> tuple[list[Row], str]:
    """The rows of the wanted sheet, or of the one that holds a table, and that sheet's name."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if wanted not in (None, *book.sheet_names):
                raise InputError(f"no sheet is named {wanted!r}. The sheets are {listed(book.sheet_names)}.")
            visible = [
                sheet.name
                for sheet in book.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            ]
            names = [wanted] if wanted else visible
            sheets = {name: _rows(book.get_sheet_by_name(name, load_merged_cells=True)) for name in names}
    except CalamineError as error:
        raise InputError(
            f"cannot be read as a workbook ({error}). Save the table alone, or a sample of it."
        ) from None
    tables = {name: rows for name, rows in sheets.items() if len(rows) > 1 and len(rows[0].cells) > 1}
    if len(tables) != 1:
        found = f"found {listed(tables)}. Choose one with --sheet" if tables else "found none"
        raise InputError(f"expected one sheet with a table; {found}.")
    return next((rows, name) for name, rows in tables.items())


def _rows(sheet: CalamineSheet) -> list[Row]:
    values = sheet.to_python(skip_empty_area=False)
    rows = filled_rows(Row(line, list(map(_text, row))) for line, row in enumerate(values, 1))
    by_line, merged = dict(rows), sheet.merged_cell_ranges or []
    per_column = Counter(left for (_, left), _ in merged)
    # A merged cell counts in each of its rows. It does not in each column, or a title would be a header.
    for (top, left), (bottom, _) in merged:
        is_remark = per_column[left] == 1 and bottom - top >= MOST_HEADER_ROWS
        for line in range(top + 2, min(bottom + 1, len(values)) + 1):
            if top + 1 in by_line and line in by_line and not is_remark:
                by_line[line][left : left + 1] = by_line[top + 1][left : left + 1]
    return rows


def _text(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
