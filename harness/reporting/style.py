"""The look of every figure, and log axes that keep zeros and diverged values in sight."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

import matplotlib
import numpy as np
import seaborn as sns
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from harness.folders import replacing
from harness.problem.network import Array

PALETTE = [sns.color_palette("colorblind")[i] for i in (0, 1, 2, 3, 4, 9, 5, 7)]
BLUE, ORANGE, GREEN, RED = PALETTE[:4]
DPI = 200
PAGE_WIDTH = 7.0  # inches: the text width of a two-column journal
LEAST, MOST = 1e-250, 1e100  # that a log axis shows

type Place = Callable[[Any], Array]

_drawing = RLock()  # threads share Matplotlib's settings and its parser of formulas
_STYLE = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper", font_scale=0.9),
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.sans-serif": ["DejaVu Sans"],
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": DPI,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}


@contextmanager
def figure(
    stem: str | os.PathLike[str],
    rows: int = 1,
    columns: int = 1,
    *,
    height: float = 2.6,
    width: float = PAGE_WIDTH,
    **options: Any,
) -> Iterator[Any]:
    """Yield a flat array of axes in the house style, then save the figure as `stem`.png and `stem`.pdf.

    Sizes are in inches, and `options` go to `Figure.subplots`. No global Matplotlib state is changed.
    """
    with _drawing, matplotlib.rc_context(_STYLE):
        layout = ConstrainedLayoutEngine()
        canvas = Figure(figsize=(width, height), dpi=DPI, layout=layout)
        FigureCanvasAgg(canvas)
        yield canvas.subplots(rows, columns, squeeze=False, **options).ravel()
        # Laid out once, here. While it has a layout engine, a figure is drawn twice for every file.
        layout.execute(canvas)
        canvas.set_layout_engine(None)
        Path(stem).parent.mkdir(parents=True, exist_ok=True)
        for kind, metadata in (("png", {"Software": None}), ("pdf", {"CreationDate": None})):
            with replacing(Path(f"{stem}.{kind}")) as temporary:
                canvas.savefig(temporary, metadata=metadata)


def _typeset(number: float) -> str:
    digits, _, power = f"{number:.3g}".partition("e")
    return rf"${digits} \times 10^{{{int(power)}}}$" if power else digits


def log_scale(
    axes: Any, values: Any, *, least: float = LEAST, most: float = MOST, include: float | None = None
) -> Array:
    """Give `axes` a log y scale that fits `values`, and return where to plot them.

    Zeros and values under `least` are placed on a line of their own below the data; NaN and values over
    `most` on one above it. `include` is a further value to keep in view.
    """
    return log_axes(axes, values, least=least, most=most, include=include)(values)


def log_axes(
    axes: Any,
    values: Any,
    *,
    least: float = LEAST,
    most: float = MOST,
    include: float | None = None,
    beyond: str = "diverged",
) -> Place:
    """Like `log_scale`, but the result places any values within their range, such as their medians."""
    values = np.asarray(values, float)
    below, above = values < least, ~(values <= most)
    shown = values[~below & ~above]
    # The median of a zero and the least value is half of that.
    ends = [shown.min() / (2 if below.any() else 1), shown.max()] if shown.size else []
    powers = np.log10([*filter(None, [include]), *ends] or [1])
    low, high = powers.min(), powers.max()
    if 0.05 < high - low < 1.5:
        ticks = LogLocator(subs=(1, 2, 5)).tick_values(10**low, 10**high)
        if high - low < 0.7:
            ticks = MaxNLocator(4).tick_values(10**low, 10**high)
        marks = {tick: _typeset(tick) for tick in ticks if 10**low <= tick <= 10**high}
    else:
        low, high = np.floor(low), max(np.ceil(high), np.floor(low) + 1)
        ticks = MaxNLocator(5, integer=True).tick_values(low, high)
        marks = {10**tick: f"$10^{{{tick:.0f}}}$" for tick in ticks if low <= tick <= high}
    gap = (high - low) / 7
    bottom, top = low - gap * below.any(), high + gap * above.any()
    extremes = ((below, bottom, "\u2248 0" if values[below].any() else "0"), (above, top, beyond))
    bands = {place: label for where, place, label in extremes if where.any()}
    marks |= {10**place: label for place, label in bands.items()}
    for ax in np.ravel(axes):
        ax.set_yscale("log")
        ax.set_ylim(10 ** (bottom - gap / 2), 10 ** (top + gap / 2))
        ax.set_yticks(list(marks), list(marks.values()))
        ax.yaxis.set_minor_locator(NullLocator())
        for place in bands:
            ax.axhspan(10 ** (place - gap / 2), 10 ** (place + gap / 2), color="0.94", linewidth=0, zorder=0)

    def placed(some: Any) -> Array:
        some = np.asarray(some, float)
        return np.select([some < least, ~(some <= most)], [10**bottom, 10**top], some)

    return placed


def by_group(values: Any, keys: Any) -> Any:
    """Ready for medians, in which a diverged run's NaN counts as the largest value."""
    return values.fillna(np.inf).groupby(keys)


def spaced(values: Any, most: int, including: Any = None) -> list[Any]:
    """At most `most` of the distinct values, evenly spaced by rank and with both ends.

    `including` takes the place of the nearest between the ends.
    """
    distinct = np.unique(values)
    ranks = np.unique(np.linspace(0, len(distinct) - 1, most).round().astype(int))
    if including is not None and (rank := distinct.searchsorted(including)) not in ranks:
        ranks[1 + abs(ranks[1:-1] - rank).argmin()] = rank
    return list(distinct[ranks].tolist())
