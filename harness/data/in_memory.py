"""A DataFrame or a pair of arrays as a table."""

from dataclasses import replace
from typing import Any

import numpy as np

from harness.data.options import Reading
from harness.data.select import to_dataset
from harness.data.table import Table
from harness.errors import InputError
from harness.problem.dataset import Dataset
from harness.problem.network import Array
from harness.text import listed, single_spaced


def frame_table(frame: Any) -> Table:
    columns = [
        series.to_numpy(float, na_value=np.nan)
        if series.dtype.kind in "iuf"
        else tuple(map(str, np.where(series.isna(), "", series.to_numpy(object))))
        for _, series in frame.items()
    ]
    table = Table(list(map(single_spaced, frame.columns)), columns, range(1, len(frame) + 1))
    if index := [name for name in frame.index.names if name is not None and name not in frame]:
        table.notices.append(
            f"The index ({listed(index)}) is not read. pandas' reset_index makes it a column."
        )
    return table


def from_arrays(x: Any, y: Any, reading: Reading) -> Dataset:
    """Every column of `x` is a feature. `y` is one target column, or (rows, outputs) of numbers."""
    import pandas as pd

    named = isinstance(x, pd.DataFrame)
    if named and isinstance(y, pd.Series | pd.DataFrame) and y.size:
        _require_paired(x, pd.DataFrame(y), reading)
    try:
        y = np.atleast_1d(_unmasked(y))
        if not named and np.ndim(x) == 1 and len(x) == len(y) > 1 and y.ndim == 1:
            raise ValueError("they could be one row or one column: pass [x], or x[:, None]")
        frame = (
            x
            if named
            else pd.DataFrame(np.atleast_2d(_unmasked(x).astype(float, copy=False))).rename(
                columns=lambda i: f"x{i + 1}"
            )
        )
        y = y[None] if len(frame) == 1 and y.ndim == 1 else y
        outputs = y.astype(float) if y.ndim == 2 and y.shape[1] > 1 else None
        if len(y) != len(frame) or y.ndim > 2 or not y.size:
            raise ValueError(f"got shapes {frame.shape} and {y.shape}")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"data: expected x as (rows, features) and y with a row for each ({error})."
        ) from None
    if not named and reading.features is None:
        reading = replace(reading, features=list(frame.columns))
    if outputs is not None and reading.target is not None:
        raise InputError("target: y's columns are the targets. Drop this option, or pass one table.")
    # Several outputs pass through the reader as their row numbers, to be looked up afterwards.
    column = (
        y.ravel()
        if outputs is None
        else np.where(np.isfinite(outputs).all(axis=1), np.arange(len(y)), np.nan)
    )
    table = frame_table(pd.concat([frame.reset_index(drop=True), pd.Series(column, name="y")], axis=1))
    if outputs is None:
        return to_dataset("arrays", table, reading)
    dataset = to_dataset("arrays", table, replace(reading, task="regression"))
    return replace(dataset, y=outputs[dataset.y.ravel().astype(int)])


def _unmasked(values: Any) -> Array:
    if not np.ma.is_masked(values):
        return np.asarray(values)
    return values.astype(float if values.dtype.kind in "biuf" else object).filled(np.nan)


def _require_paired(x: Any, y: Any, reading: Reading) -> None:
    """Rows are paired by position, and the target must not be among the features."""
    if not x.index.equals(y.index) and len(x) == len(y) and set(x.index) == set(y.index):
        raise InputError(
            "data: x and y have the same index in different orders. Pass y.loc[x.index] to pair the rows by "
            "it, or y.to_numpy() to pair them by position."
        )
    name, *others = y.columns  # several may be an autoencoder's
    if reading.features is None and not others and name in x and x[name].equals(y[name]):
        raise InputError(f"data: x still holds the target, {name}. Drop it from x.")
