"""How a table is to be read."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.errors import InputError, one_of, yes_or_no

TASKS = ("classification", "regression")
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "pipe": "|"}
DECIMAL_MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Whatever is None is worked out from the table. Columns are named, or numbered from 1."""

    target: str | int | None = None
    features: Sequence[str | int] | None = None
    task: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.task is not None:
            one_of("task", self.task, TASKS)
        if self.header is not None:
            yes_or_no("header", self.header)
        if self.features is not None and (
            isinstance(self.features, str) or not hasattr(self.features, "__len__")
        ):
            raise InputError(f"features: expected a list of columns; got {self.features!r}.")
        for name, marks in (("delimiter", DELIMITERS), ("decimal", DECIMAL_MARKS)):
            if (mark := getattr(self, name)) not in (None, *marks.values()):
                object.__setattr__(self, name, marks[one_of(name, mark, marks)])
