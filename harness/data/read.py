"""The way in for a file, a DataFrame or a pair of arrays."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness import limits
from harness.data.cells import find_delimiter, read_text, text_rows
from harness.data.in_memory import frame_table, from_arrays
from harness.data.options import Reading
from harness.data.select import to_dataset
from harness.data.table import Table, find_table, text_table
from harness.errors import InputError
from harness.problem.dataset import Dataset

MEMORY_PER_FILE_BYTE = 30
BULK_CHARACTERS = 1_000_000  # shorter text is read before Arrow has been imported


def read_dataset(source: Any, reading: Reading) -> Dataset:
    if isinstance(source, Dataset):
        if reading != Reading():
            raise InputError("data: this table has been read already. Give reading options to read_data.")
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        try:
            return to_dataset(path.name, _file_table(path, reading), reading)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror or error}). Check the path.") from None
        except (ValueError, KeyError) as error:  # from the format's library
            raise InputError(
                f"{path}: the file is damaged or not what its name says ({error}). Save it again."
            ) from None
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        return to_dataset("DataFrame", frame_table(source), reading)
    if isinstance(source, tuple | list) and len(source) == 2:
        return from_arrays(source[0], source[1], reading)
    raise InputError(f"data: expected a path, a DataFrame or a pair (x, y); got {type(source).__name__}.")


def _file_table(path: Path, reading: Reading) -> Table:
    size, suffix = path.stat().st_size, path.suffix.lower()
    if not path.is_file():
        raise InputError("expected a file with a table; this is a folder or a device.")
    if not size:
        raise InputError("the file is empty. Expected a table with a row for each example.")
    limits.at_most("bytes", size, limits.FILE_BYTES, "Try a sample of the rows.")
    if suffix == ".parquet":
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(path) as file:
            cells = file.metadata.num_rows * file.metadata.num_columns
            limits.at_most("cells", cells, limits.CELLS, "Try a sample of the rows.")
            limits.require_memory(40 * cells, "Try a sample of the rows.")
            return frame_table(file.read().to_pandas())
    limits.require_memory(MEMORY_PER_FILE_BYTE * size, "Try a sample of the rows, or a .parquet file.")
    if suffix in (".xlsx", ".xlsm"):
        from harness.data.workbook import workbook_rows

        rows, sheet = workbook_rows(path, reading.sheet)
        table = find_table(rows, reading.header, commas=False)
        table.layout.insert(0, f"Sheet {sheet}")
        table.empty = "empty, or formulas that no spreadsheet program has computed and saved"
        return table
    text = read_text(path)
    delimiter = reading.delimiter or find_delimiter(text)
    if len(text) > BULK_CHARACTERS:
        from harness.data.bulk import read_in_bulk

        with suppress(InputError):  # the whole file gives the better message
            if whole := read_in_bulk(text, delimiter, reading.header):
                return whole
    return text_table(text_rows(text, delimiter), delimiter, reading.header)
