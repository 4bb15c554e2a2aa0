"""The numbers that a program touches during a stretch of its run."""

import sys
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from harness.problem.network import Array

MOST_EVENTS = 1_000_000
MOST_NUMBERS = 40_000_000
MOST_LIST_NUMBERS = 200_000
MOST_FRAME_NUMBERS = 2_000_000

type Place = tuple[str, int, int]  # file, line, column
SCALARS = (float, int, np.floating, np.integer)


def as_array(value: Any) -> Array | None:
    """A number, an array of numbers or a list of up to two levels as an array; otherwise None."""
    if isinstance(value, np.ndarray):
        return np.asarray(value) if value.dtype.kind in "fiub" else None
    if isinstance(value, SCALARS):
        return np.asarray(value) if not isinstance(value, int) or abs(value) < 2**62 else None
    if not isinstance(value, list | tuple) or not value:
        return None
    row = value[0] if isinstance(value[0], list | tuple) and value[0] else value[:1]
    if not isinstance(row[0], SCALARS) or len(value) * len(row) > MOST_LIST_NUMBERS:
        return None
    try:
        array = np.array(value)
    except ValueError, TypeError:
        return None
    return array if array.dtype.kind in "fiub" else None


def _is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and type(value) in (pandas.DataFrame, pandas.Series)


def _from_pandas(frame: Any) -> Array | None:
    """Its numbers, unless it holds anything else, or is a large table that batches are cut from."""
    is_usable = frame.size <= MOST_FRAME_NUMBERS and all(
        kind.kind in "fiub" for kind in np.ravel(frame.dtypes)
    )
    return frame.to_numpy(float, copy=True, na_value=np.nan) if is_usable and frame.size else None


class Pool:
    """A set of numbers that answers whether others are in it, up to rounding."""

    def __init__(self, values: Array, closeness: float) -> None:
        self.values = np.concatenate([[-np.inf], np.unique(values[np.isfinite(values)]), [np.inf]])
        self.closeness = closeness

    def has(self, wanted: Array) -> Array:
        slack = self._slack(wanted)
        return self.values.take(self.values.searchsorted(wanted - slack), mode="clip") <= wanted + slack

    def is_close(self, ones: Array, others: Array) -> Array:
        """Whether the pool could not tell them apart."""
        return abs(ones - others) <= self._slack(ones)

    def _slack(self, values: Array) -> Array:
        return self.closeness * (abs(values) + 0.01)


class Assignment(NamedTuple):
    place: Place
    largest: float  # of its numbers' sizes
    size: int


@dataclass
class Trace:
    scalars: list[float] = field(default_factory=list)
    arrays: list[Array] = field(default_factory=list)
    differences: list[tuple[Array, Array]] = field(default_factory=list)  # the operands of each a - b
    quotients: list[tuple[Array, Array]] = field(default_factory=list)
    stores: list[Assignment] = field(default_factory=list)
    changes: list[Assignment] = field(default_factory=list)  # the same for += and -=
    takes_logs: bool = False
    overflowed: bool = False

    @cached_property
    def distinct_arrays(self) -> list[Array]:
        return list({(array.shape, array.tobytes()): array for array in self.arrays}.values())

    @cached_property
    def closeness(self) -> float:
        return 3e-5 if any(array.dtype == np.float32 for array in self.arrays) else 1e-11

    @cached_property
    def pool(self) -> Pool:
        return Pool(
            np.concatenate([self.scalars, *map(np.ravel, self.distinct_arrays)], dtype=float), self.closeness
        )


class Recorder:
    """Feeds every trace that is open. Loops nest, so several can be."""

    def __init__(self) -> None:
        self.open: list[Trace] = []
        self.latest: dict[int, Any] = {}
        self.events = self.numbers = 0

    def start(self) -> Trace:
        if not self.open:
            self.events = self.numbers = 0
        self.latest.clear()
        self.open.append(Trace())
        return self.open[-1]

    def stop(self, trace: Trace) -> None:
        self.open = [other for other in self.open if other is not trace]

    def _spend(self, numbers: int) -> None:
        self.events += 1
        self.numbers += numbers
        if self.events > MOST_EVENTS or self.numbers > MOST_NUMBERS:
            for trace in self.open:
                trace.__dict__ = Trace(overflowed=True).__dict__
            self.open = []

    def see(self, value: Any) -> Any:
        if not self.open:
            return value
        if isinstance(value, float | np.floating):
            for trace in self.open:
                trace.scalars.append(float(value))
            self._spend(1)
        elif (array := self._fresh(value)) is not None:
            for trace in self.open:
                trace.arrays.append(array)
            self._spend(array.size)
        return value

    def _fresh(self, value: Any) -> Array | None:
        """A copy, unless this object has been recorded with the same contents."""
        known: Any = self.latest.get(id(value))
        if not isinstance(value, np.ndarray | list | tuple):
            if known is value or not _is_pandas(value):  # a frame is recorded once, as it is slow to compare
                return None
            self.latest[id(value)] = value
            return _from_pandas(value)
        if not isinstance(value, np.ndarray):
            if (
                type(known) is type(value)
                and all(isinstance(v, SCALARS) for v in value[:1])
                and _same(known, value)
            ):
                return None
            self.latest[id(value)] = value[:]
            return as_array(value)
        if (array := as_array(value)) is None or not array.size:
            return None
        if isinstance(known, np.ndarray) and np.array_equal(known, array):
            return None
        copy = self.latest[id(value)] = array.copy()
        return copy

    def see_row(self, value: Any) -> Any:
        if self.open and isinstance(value, np.ndarray | list | tuple):
            flat = (
                value.ndim == 1
                if isinstance(value, np.ndarray)
                else bool(value) and isinstance(value[0], SCALARS)
            )
            if flat and len(value) <= 4096:
                self.see(value)
        return value

    def store(self, place: Place, value: Any, kind: str = "stores") -> Any:
        if self.open and (array := as_array(value)) is not None and array.size and array.dtype.kind == "f":
            for trace in self.open:
                getattr(trace, kind).append(Assignment(place, float(abs(array).max()), array.size))
        return value

    def store_change(self, place: Place, value: Any) -> Any:
        return self.store(place, value, "changes")

    def pair(self, kind: str, left: Any, right: Any) -> None:
        if _is_pandas(left) and type(right) is type(left):
            left, right = left.align(right)
        operands: list[Any] = [
            _from_pandas(one) if _is_pandas(one) else as_array(one) for one in (left, right)
        ]
        if any(operand is None for operand in operands) or not any(o.dtype.kind == "f" for o in operands):
            return
        try:
            first, second = (np.array(operand, float).ravel() for operand in np.broadcast_arrays(*operands))
        except ValueError:
            return
        for trace in self.open:
            getattr(trace, kind).append((first, second))
        self._spend(2 * first.size)


def _same(known: Any, value: Any) -> bool:
    try:
        return bool(known == value)
    except ValueError:  # a list that holds arrays further on
        return False
