"""Encode further rows as a dataset's own were."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.data.columns import label_key
from harness.data.numbers import is_missing, parse_in, signs_in
from harness.errors import InputError
from harness.problem.dataset import Notation
from harness.problem.network import Array
from harness.text import listed, single_spaced


def encode(rows: Any, data: Mapping[str, Any]) -> Array:
    """Unscaled (rows, inputs), with NaN for a missing cell. `data` is what `Dataset.to_dict` gave."""
    features, categories = data["features"], data["categories"]
    if isinstance(rows, pd.Series) and not set(map(single_spaced, rows.index)).isdisjoint(features):
        rows = rows.to_frame().T
    if not isinstance(rows, pd.DataFrame):
        cells = np.ma.filled(np.ma.array(rows, object), np.nan)
        cells = cells.reshape(-1, 1) if cells.ndim < 2 and len(features) == 1 else np.atleast_2d(cells)
        if cells.shape[1:] != (len(features),):
            raise InputError(
                f"rows: expected a DataFrame, or rows of {listed(features)}; got shape {cells.shape}."
            )
        rows = pd.DataFrame(cells, columns=features)
    columns = {single_spaced(name): column for name, column in rows.items()}
    if absent := [name for name in features if name not in columns]:
        raise InputError(f"rows: no column is named {listed(absent)}. The sweep used {listed(features)}.")
    return np.column_stack(
        [
            _one_hot(name, columns[name], categories[name])
            if name in categories
            else _numbers(name, columns[name], Notation(**data["notations"].get(name, {})))
            for name in features
        ]
    )


def _numbers(name: str, column: pd.Series, notation: Notation) -> Array:
    texts = [cell for cell in column.unique() if isinstance(cell, str)]
    present = [cell for cell in texts if not is_missing(cell)]
    values = {cell: parse_in(notation.unit, cell, notation.decimal) for cell in texts}
    try:
        if strays := [cell for cell in present if np.isnan(values[cell])]:
            raise ValueError(f"got {strays[0]!r}")
        if signs := [sign for sign in signs_in(present) if sign not in notation.signs]:
            raise ValueError(f"got {signs[0]}, which the sweep's numbers did not have")
        numbers = column.astype(object).map(lambda cell: values.get(cell, cell)) if texts else column
        return numbers.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"rows: expected numbers in column {name!r} ({error}).") from None


def class_values(names: Sequence[str]) -> list[Any]:
    """Classes are stored by name. Numbers and truth values become themselves again."""
    if set(names) == {"False", "True"}:
        return [name == "True" for name in names]
    numbers = pd.to_numeric(pd.Series(names), errors="coerce")
    return list(names) if numbers.isna().any() else numbers.tolist()


def _one_hot(name: str, column: pd.Series, labels: Sequence[str]) -> Array:
    codes, cells = pd.factorize(column)  # a missing cell gets -1, and so the last row of `encodings`
    key_of = label_key(labels)
    keys, encodings = list(map(key_of, labels)), np.full((len(cells) + 1, len(labels)), np.nan)
    for encoding, cell in zip(encodings, map(str, cells), strict=False):
        if key_of(cell) in keys:
            encoding[:] = [key == key_of(cell) for key in keys]
        elif not is_missing(cell):
            raise InputError(
                f"rows: column {name!r} holds {cell!r}, but the sweep saw only {listed(labels)}."
            )
    return encodings[codes]
