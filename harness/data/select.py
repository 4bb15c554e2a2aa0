"""Choose the target and the features, drop incomplete rows, and encode categories."""

from numbers import Integral
from typing import Any

import numpy as np

from harness import limits
from harness.data.columns import Column, read_columns
from harness.data.options import Reading
from harness.data.summaries import summary_rows
from harness.data.table import Table
from harness.errors import InputError
from harness.problem.dataset import Dataset, Notation
from harness.problem.network import Array
from harness.text import counted, listed, single_spaced

STRAYS_SHOWN = 5


def to_dataset(name: str, table: Table, reading: Reading) -> Dataset:
    limits.at_most("rows", len(table.places), limits.ROWS, "Try a sample of the rows.")
    limits.at_most("columns", len(table.columns), limits.COLUMNS, "Keep fewer columns.")
    if len(table.columns) < 2:
        raise InputError("expected at least two columns, a feature and a target.")
    columns = read_columns(table, reading.decimal)
    target = columns[-1] if reading.target is None else _find(columns, reading.target, "target")
    others = [column for column in columns if column is not target]
    left_out = {}
    if reading.features is None:
        left_out = _unfit_features(others)
        features = [column for column in others if column.name not in left_out]
    else:
        features = list(
            {id(c): c for c in (_find(columns, f, "features") for f in reading.features)}.values()
        )
        if any(column is target for column in features):
            raise InputError(
                f"features: {target.name!r} is the target. Leave it out, or choose another --target."
            )
    if not features:
        reasons = listed(f"{column} is {why}" for column, why in left_out.items()) or "none was chosen"
        raise InputError(f"no column can be a feature: {reasons}. Name some with --features.")
    if target.unfit and (target.labels is not None or reading.target is None) and reading.task is None:
        raise InputError(
            f"the target, {target.name!r}, is {target.unfit}. Choose another with --target "
            f"(the columns are {listed(column.name for column in columns)}), or insist with --task."
        )

    used = [*features, target]
    if mixed := next((column for column in used if column.mixes), None):
        raise InputError(
            f"column {mixed.name!r} mixes {mixed.mixes}. Convert it to one scale, or do without it."
        )
    keep = ~np.any([np.isnan(column.values) for column in used], axis=0)
    dropped = int((~keep).sum())
    if not keep.any():
        worst = max(used, key=lambda column: np.isnan(column.values).sum())
        raise InputError(
            f"no row is complete; column {worst.name!r} lacks the most. Leave it out with --features."
        )
    notices = [*table.notices, *_dropped_notices(table, used, dropped)]
    notices += [_respelling_notice(column) for column in used if column.respelt]
    if summaries := [row for row in summary_rows(columns, used) if keep[row]]:
        keep[summaries] = False
        places = listed(table.places[row] for row in summaries)
        notices.append(f"Skipped as totals or other statistics: {table.place_word} {places}.")

    blocks, categories = [], {}
    kept = slice(None) if keep.all() else keep  # a view
    for column in features:
        if column.labels is None:
            blocks.append(column.values[None, kept])
        else:
            codes, categories[column.name] = _categories(column, keep)
            blocks.append(codes == np.arange(len(categories[column.name]))[:, None])
    y, classes = _target_values(target, keep, reading.task)
    if len(y) > 5 * len(classes) > 0 and (
        rare := [repr(classes[i]) for i in np.flatnonzero(np.bincount(y) == 1)]
    ):
        notices.append(f"Only one row has the class {listed(rare)}. Is it misspelt?")
    names = tuple(column.name for column in features)
    x = np.concatenate(blocks, dtype=float).T  # column by column in memory, as a network reads it
    return Dataset(
        name,
        x,
        y,
        names,
        target.name,
        classes,
        categories,
        dropped,
        left_out,
        tuple(notices),
        ", ".join(table.layout),
        {column.name: column.notation for column in features if column.notation != Notation()},
    )


def _unfit_features(columns: list[Column]) -> dict[str, str]:
    """Why each is left out. A mostly empty column, such as one of remarks, would cost most of the rows."""
    filled = {column.name: (~np.isnan(column.values)).sum() for column in columns if not column.unfit}
    fullest = max(filled.values(), default=0)
    return {
        column.name: column.unfit or "mostly empty"
        for column in columns
        if column.unfit or 2 * filled[column.name] < fullest
    }


def _find(columns: list[Column], wanted: Any, option: str) -> Column:
    """A column by its name, else by its number, else by its name in another case."""
    text = single_spaced(wanted)
    named = [column for column in columns if column.name == text]
    if text.isdecimal() and 1 <= int(text) <= len(columns):
        numbered = columns[int(text) - 1]
        if not named:
            return numbered
        if isinstance(wanted, Integral) and named[0] is not numbered:
            raise InputError(
                f"{option}: {text} could be the column of that name, or column number {text}, which is named "
                f"{numbered.name!r}. Give its name as text."
            )
    named = named or [column for column in columns if column.name.casefold() == text.casefold()]
    if len(named) != 1:
        names = listed((column.name for column in columns), 20)
        raise InputError(
            f"{option}: no column is {wanted!r}. Give a number from 1 to {len(columns)} or one of {names}."
        )
    return named[0]


def _dropped_notices(table: Table, used: list[Column], dropped: int) -> list[str]:
    strays = [
        f"{table.place_word.capitalize()} {table.places[row]}, column {column.name!r}: expected a number, "
        f"got {cell.strip()[:40]!r}. The row is dropped."
        for column in used
        for row, cell in column.strays
    ]
    if len(strays) > STRAYS_SHOWN:
        strays[STRAYS_SHOWN:] = [f"{len(strays) - STRAYS_SHOWN:,} more cells are not numbers."]
    gaps = listed(
        f"{c.name} ({listed([count, *map(repr, c.gaps)], 4)})"
        for c in used
        if (count := np.isnan(c.values).sum())
    )
    return [*strays, f"Dropped {counted(dropped, 'row')} with missing cells in {gaps}."] if dropped else []


def _respelling_notice(column: Column) -> str:
    pairs = listed((f"{written!r} as {label!r}" for written, label in column.respelt.items()), 4)
    return f"In column {column.name!r}, read {pairs}."


def _categories(column: Column, keep: Array) -> tuple[Array, tuple[str, ...]]:
    present, codes = np.unique(column.values[keep], return_inverse=True)
    advice = "Leave it out, or read it as a number."
    limits.at_most(f"distinct values in column {column.name!r}", len(present), limits.CLASSES, advice)
    labels = column.labels
    return codes, tuple(f"{value:.15g}" if labels is None else labels[int(value)] for value in present)


def _target_values(target: Column, keep: Array, task: str | None) -> tuple[Array, tuple[str, ...]]:
    values = target.values[keep]
    if task == "regression" and target.labels is not None:
        raise InputError(
            f"task: regression needs numbers, and {target.name!r} holds {listed(target.labels, 4)}."
        )
    zero_or_one = np.isin(values, (0, 1)).all() and values.any() and not values.all()
    if task == "regression" or (task is None and target.labels is None and not zero_or_one):
        return values[:, None], ()
    codes, classes = _categories(target, keep)
    if len(classes) < 2:
        gaps = f" ({listed(map(repr, target.gaps))} counts as missing)" if target.gaps else ""
        raise InputError(
            f"the target, {target.name!r}, has one class, {classes[0]!r}{gaps}. Try another --target."
        )
    return codes, classes
