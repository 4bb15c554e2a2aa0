"""Users' text made safe for a terminal or a spreadsheet, and small pieces of wording."""

from collections.abc import Iterable, Sequence
from decimal import ROUND_UP, Context
from typing import Any


def printable(text: str) -> str:
    """Escape control characters, so that a name cannot move the cursor or recolour the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def single_spaced(text: object) -> str:
    return " ".join(str(text).split())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def upper_bound(value: float, digits: int = 1) -> str:
    """Rounded up, so that "at most" stays true."""
    return f"{float(Context(digits, ROUND_UP).create_decimal(str(value))):.{digits - 1}e}"


def short_labels(numbers: Iterable[float], digits: int = 3) -> dict[float, str]:
    """Each number to this many digits, or to as many more as tell them all apart."""
    labels = {number: f"{float(f'{number:.{digits}g}'):.{max(digits, 6)}g}" for number in numbers}
    return labels if len(set(labels.values())) == len(labels) else short_labels(labels, digits + 1)


def listed(items: Iterable[Any], most: int = 8) -> str:
    names = [str(item) for item in items]
    return ", ".join(
        names if len(names) <= most else [*names[: most - 1], f"and {len(names) - most + 1} more"]
    )


def layer_list(numbers: Sequence[int]) -> str:
    return f"layer{'' if len(numbers) == 1 else 's'} {listed(numbers)}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells as right-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths, strict=True)).rstrip() for row in rows)
