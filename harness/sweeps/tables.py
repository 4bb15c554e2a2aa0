"""Unfold stored runs into the tidy tables, a window of runs at a time so that memory stays flat."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from harness.arrow import flattened, to_arrow, to_numpy
from harness.folders import replacing, send_to_disk
from harness.problem.network import Array
from harness.sweeps.settings import KEYS, Run, Settings
from harness.sweeps.store import Store

WINDOW_NUMBERS = 500_000
WRITING_THREADS = 10  # each of the five files is written and sent to the disk at once
INDEX_COLUMNS = [*KEYS, "step", "layer", "status", "verdict"]
LARGE_TABLES = ("history.parquet", "layers.parquet", "weights.parquet")


def has_tables(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("runs.csv", "runs.parquet", *LARGE_TABLES))


def _unfold(stored: pa.Table, steps: Array) -> dict[str, pa.Table]:
    def lists(table: str) -> dict[str, Any]:
        prefix = f"{table}."
        return {
            name.removeprefix(prefix): stored[name] for name in stored.column_names if name.startswith(prefix)
        }

    def tidy(table: str, repeats: Any, **index: Array) -> pa.Table:
        keys = {key: np.repeat(to_numpy(stored[key]), repeats) for key in KEYS}
        places = {name: to_arrow(values) for name, values in (keys | index).items()}
        return pa.table(
            places | {name: flattened(values.combine_chunks()) for name, values in lists(table).items()}
        )

    layers = to_numpy(stored["depth"]) + 1
    per_record = np.repeat(layers, len(steps))
    record_steps = np.tile(steps, len(stored))
    layer_numbers = (
        np.arange(per_record.sum()) - np.repeat(np.cumsum(per_record) - per_record, per_record) + 1
    )
    runs = stored.select([name for name in stored.column_names if "." not in name]).combine_chunks()
    return {
        "runs.parquet": runs,
        "runs.csv": runs,
        "history.parquet": tidy("history", len(steps), step=record_steps),
        "layers.parquet": tidy(
            "layers", layers * len(steps), step=np.repeat(record_steps, per_record), layer=layer_numbers
        ),
        "weights.parquet": pa.table({key: stored[key] for key in KEYS} | lists("weights")),
    }


def write_tables(folder: Path, store: Store, settings: Settings, runs: Sequence[Run]) -> None:
    largest = settings.sizes(max(run.width for run in runs), max(run.depth for run in runs))
    window = max(
        1,
        WINDOW_NUMBERS // (settings.records * len(largest) + settings.setup.network.parameters(largest) // 4),
    )
    writers: dict[str, Any] = {}
    paths: dict[str, Path] = {}
    writing: list[Future[None]] = []
    # Every writer is closed before any file takes its place.
    with ExitStack() as files, ExitStack() as open_writers, ThreadPoolExecutor(WRITING_THREADS) as pool:
        for start in range(0, len(runs), window):
            tables = _unfold(store.take(runs[start : start + window]), settings.recorded_steps)
            for name in tables.keys() - writers.keys():
                paths[name] = files.enter_context(replacing(folder / name))
                writers[name] = open_writers.enter_context(
                    _writer(name, str(paths[name]), tables[name].schema)
                )
            _finish(writing)
            writing = [pool.submit(writers[name].write_table, table) for name, table in tables.items()]
            if start:  # the disk takes the earlier windows meanwhile
                writing += [pool.submit(send_to_disk, path) for path in paths.values()]
        _finish(writing)


def _finish(futures: list[Future[None]]) -> None:
    for future in futures:
        future.result()


def _writer(name: str, path: str, schema: pa.Schema) -> Any:
    if name.endswith(".csv"):
        return pyarrow.csv.CSVWriter(path, schema)
    compression = None if name == "weights.parquet" else "snappy"  # weights do not shrink
    return pyarrow.parquet.ParquetWriter(
        path, schema, use_dictionary=INDEX_COLUMNS, write_statistics=KEYS, compression=compression
    )
