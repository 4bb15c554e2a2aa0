"""A workbook's table as numbered rows of text cells."""

from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from harness.data.cells import Row, filled_rows
from harness.errors import InputError
from harness.text import listed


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
        raise InputError(f"cannot be read as a workbook ({error}). Save its table again.") from None
    tables = {name: rows for name, rows in sheets.items() if len(rows) > 1 and len(rows[0].cells) > 1}
    if len(tables) != 1:
        found = f"found {listed(tables)}. Choose one with --sheet" if tables else "found none"
        raise InputError(f"expected one sheet with a table; {found}.")
    return next((rows, name) for name, rows in tables.items())


def _rows(sheet: CalamineSheet) -> list[Row]:
    values = sheet.to_python(skip_empty_area=False)
    # A merged cell counts in each of its rows. It does not in each column, or a title would be a header.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in values[top + 1 : bottom + 1]:
            row[left : left + 1] = values[top][left : left + 1]  # nothing, beyond the last value
    return filled_rows(Row(line, list(map(_text, row))) for line, row in enumerate(values, 1))


def _text(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
