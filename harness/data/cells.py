"""A text file as numbered rows of text cells."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from harness import limits
from harness.data.numbers import is_number
from harness.data.options import DELIMITERS
from harness.errors import InputError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
SAMPLE_LINES, SAMPLE_CHARACTERS = 60, 30_000


class Row(NamedTuple):
    line: int
    cells: list[str]


def filled_rows(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if any(map(str.strip, row.cells))]


def read_text(path: Path) -> str:
    import chardet

    raw = path.read_bytes()
    encoding = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("this is not a text table. Save it as CSV, .xlsx or .parquet.")
    text = io.TextIOWrapper(io.BytesIO(raw), encoding).read()
    limits.at_most("lines", text.count("\n"), limits.ROWS, "Try a sample of the rows.")
    return text


def find_delimiter(text: str) -> str:
    lines = [line.strip(" ") for line in text[-10 * SAMPLE_CHARACTERS :].split("\n") if line.strip()]
    delimiter, last = _sniff(lines[-SAMPLE_LINES:]), lines[-3:]
    is_truth_table = delimiter == "|" and all(
        re.fullmatch(r"(\d[ \t]+){2,}\|[\d \t]+", line) for line in last
    )
    return " " if is_truth_table or (delimiter == "\t" and all(map(_has_spaced_numbers, last))) else delimiter


def text_rows(text: str, delimiter: str) -> list[Row]:
    """The rows that are not empty."""
    rows = _split(text, delimiter)
    if delimiter == "\t":
        squeezed = [Row(line, [cell for cell in cells if cell.strip()]) for line, cells in rows]
        if len({len(row.cells) for row in _without_title(squeezed)}) == 1:
            return squeezed  # repeated tabs only align the columns
    return rows


def _sniff(lines: list[str]) -> str:
    keep = max(3, SAMPLE_CHARACTERS // max(map(len, lines), default=1))
    # Padding is not a delimiter, and would outvote the real one.
    sample = re.sub(r" *([,;\t|]) *", r"\1", re.sub(r"([ \t])\1+", r"\1", "\n".join(lines[-keep:])))
    marks = [mark for mark in DELIMITERS.values() if mark in sample]
    if (
        len(marks) > 1
        and not re.search(r"\D,|,\D", "\n".join(lines[-3:]))
        and re.search(r"[;\t|]|,\S* ", lines[-1])
    ):
        marks = [mark for mark in marks if mark != ","]  # these commas are inside numbers
    if len(marks) == 1:
        return marks[0]
    from clevercsv import Sniffer

    dialect = Sniffer().sniff(sample.replace("\0", ""), delimiters="".join(marks))
    if dialect is None or not dialect.delimiter:
        raise InputError(
            "expected at least two columns, a feature and a target, and could not tell what separates "
            "them. Try --delimiter."
        )
    return str(dialect.delimiter)


def _split(text: str, delimiter: str) -> list[Row]:
    lines: Iterable[str] = io.StringIO(text)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(Row(line, cells))
            if reader.line_num > line and any(_holds_rows(cell, delimiter) for cell in cells):
                raise csv.Error("a quoted cell swallows the rows after it")
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}. Look for a quotation mark that is never closed.") from None
    return filled_rows(rows)


def _holds_rows(cell: str, delimiter: str) -> bool:
    """Whether a quoted cell runs on into lines that are rows of the table."""
    return any(
        delimiter in line and any(map(is_number, line.split(delimiter))) for line in cell.split("\n")[1:]
    )


def _has_spaced_numbers(line: str) -> bool:
    return any(
        not is_number(cell) and sum(map(is_number, cell.split())) > len(cell.split()) / 2 >= 1
        for cell in next(csv.reader([line], delimiter="\t", skipinitialspace=True))
    )


def _without_title(rows: list[Row]) -> list[Row]:
    return rows[next((index for index, row in enumerate(rows) if len(row.cells) > 1), 0) :]
