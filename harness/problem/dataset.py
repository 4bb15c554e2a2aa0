"""A table of examples as it was read."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from harness.problem.network import Array
from harness.text import counted, listed, printable


class Notation(NamedTuple):
    """How a column's numbers were written."""

    decimal: str = "."
    unit: str = ""
    signs: str = ""  # of currency or per cent


@dataclass(frozen=True, eq=False)
class Dataset:
    """Unscaled examples. `y` is (rows, outputs), or with `classes` each row's index into them."""

    name: str
    x: Array
    y: Array
    features: tuple[str, ...]
    target: str
    classes: tuple[str, ...] = ()
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of each one-hot feature
    dropped_rows: int = 0
    left_out: dict[str, str] = field(default_factory=dict)  # column -> why
    notices: tuple[str, ...] = ()
    layout: str = ""  # delimiter, header and decimal mark of a file
    notations: dict[str, Notation] = field(default_factory=dict)  # of the features that are not plain

    @property
    def numeric_inputs(self) -> Array:
        """Which columns of `x` are measurements rather than one-hot indicators."""
        widths = [len(self.categories.get(name, "x")) for name in self.features]
        return np.repeat([name not in self.categories for name in self.features], widths)

    def one_line(self) -> str:
        kind = f"{len(self.classes)} classes" if self.classes else "numeric"
        parts = [counted(len(self.x), "row"), counted(len(self.features), "feature")]
        if self.categories:
            parts[-1] += f" ({len(self.categories)} one-hot)"
        parts.append(f"target {self.target} ({kind})")
        line = f"{self.name}: {', '.join(parts)}"
        if self.dropped_rows:
            line += f"; dropped {counted(self.dropped_rows, 'incomplete row')}"
        if self.left_out:
            line += f"; left out {listed(f'{name} ({why})' for name, why in self.left_out.items())}"
        return line

    def to_dict(self) -> dict[str, Any]:
        counts = np.bincount(self.y, minlength=len(self.classes)).tolist() if self.classes else []
        return {
            "name": self.name,
            "layout": self.layout,
            "rows": len(self.x),
            "dropped_rows": self.dropped_rows,
            "features": list(self.features),
            "inputs": self.x.shape[1],
            "feature_means": self.x.mean(axis=0)[self.numeric_inputs].tolist(),
            "categories": {name: list(values) for name, values in self.categories.items()},
            "notations": {name: notation._asdict() for name, notation in self.notations.items()},
            "left_out": self.left_out,
            "target": self.target,
            "task": "classification" if self.classes else "regression",
            "classes": dict(zip(self.classes, counts, strict=True)),
            "target_mean": None if self.classes else float(self.y.mean()),
            "notices": list(self.notices),
        }

    def __repr__(self) -> str:
        found = self.to_dict()
        means, width = iter(found["feature_means"]), max(map(len, [*self.features, self.target]))
        lines = [self.one_line(), *filter(None, [self.layout]), *self.notices, "", "Features"]
        for name in self.features:
            values = self.categories.get(name)
            reading = f"one-hot: {listed(values)}" if values else f"mean {next(means):.6g}"
            lines.append(f"  {name:<{width}}  {reading}")
        classes = listed(f"{name} ({count})" for name, count in found["classes"].items())
        lines += ["Target", f"  {self.target:<{width}}  {classes or f'mean {self.y.mean():.6g}'}"]
        return printable("\n".join(lines))
