"""Judge one manual gradient, and gather the evidence."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.comparison.result import Comparison, LayerEvidence
from harness.comparison.tolerance import Rounding
from harness.comparison.verdict import entries, judge
from harness.problem.network import Layer


def one_run(layers: Sequence[Layer]) -> list[Layer]:
    """Add the axis of runs that the tolerance and the verdict expect."""
    return [layer.map(lambda tensor: tensor[..., None]) for layer in layers]


def entry_name(layer: Layer, unit: int, column: int) -> str:
    return f"W[{unit},{column}]" if column < layer.weight.shape[1] else f"b[{unit}]"


def worst_entry(manual: Layer, reference: Layer, tolerance: Layer) -> tuple[int, int]:
    with np.errstate(all="ignore"):
        share = abs(entries(manual) - entries(reference)) / entries(tolerance)[..., 0]
    unit, column = np.unravel_index(share.argmax(), share.shape)  # argmax takes a NaN first
    return int(unit), int(column)


def weigh(
    manual: Sequence[Layer], reference: Sequence[Layer], rounding: Rounding, dtype: str, subject: str
) -> Comparison:
    found = judge(one_run(manual), one_run(reference), rounding, dtype)
    layers = []
    for index, (mine, theirs, tolerance) in enumerate(
        zip(manual, reference, rounding.tolerance, strict=True)
    ):
        worst = worst_entry(mine, theirs, tolerance)
        with np.errstate(all="ignore"):
            size, gap = abs(entries(theirs)).max(), abs(entries(mine) - entries(theirs)).max()
            measures = [size, gap, gap / size if gap else 0, found.resolution[index, 0]]
        at_worst = [entries(layer)[worst].item() for layer in (mine, theirs, tolerance)]
        fields: list[Any] = [*map(float, measures), entry_name(mine, *worst), *at_worst]
        layers.append(LayerEvidence(index + 1, bool(found.wrong[index, 0]), *fields))
    wrong = [layer.layer for layer in layers if layer.wrong]
    reason = str(found.reason[0]) or None
    return Comparison(
        str(found.verdict[0]), wrong, float(found.resolution.max()), reason, subject, tuple(layers)
    )
