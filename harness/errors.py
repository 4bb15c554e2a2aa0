"""The one exception for bad input, and the checks that raise it."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """An option, file or folder that cannot be used. The message gives the cause and what to try."""


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}: expected one of {', '.join(choices)}; got {value!r}.")
    return value


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name}: expected a whole number from {least:,} to {most:,}; got {value!r}.")
    return int(value)


def real_number(name: str, value: Any, *, allow_zero: bool = False) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or value < 0 or (value == 0 and not allow_zero):
        wanted = "zero or more" if allow_zero else "above zero"
        raise InputError(f"{name}: expected a finite number, {wanted}; got {value!r}.")
    return float(value)


def yes_or_no(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name}: expected True or False; got {value!r}.")
    return value
