"""The outcome of one comparison, as data, as text and as HTML."""

import math
from dataclasses import asdict, dataclass
from html import escape
from typing import TYPE_CHECKING, Any

from harness.comparison.verdict import REASONS
from harness.text import aligned, layer_list, upper_bound

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class LayerEvidence:
    """One layer. The worst entry is the one that uses the largest share of its own tolerance."""

    layer: int
    wrong: bool
    gradient_size: float  # largest |jax.grad|
    discrepancy: float  # largest |manual - jax.grad|
    relative_discrepancy: float
    resolution: float
    worst_entry: str
    manual: float
    autodiff: float
    tolerance: float


@dataclass(frozen=True)
class RefereeEvidence:
    """Each side's largest error in one layer, as a share of the largest true entry examined."""

    layer: int
    entries: int
    manual_error: float
    autodiff_error: float


@dataclass(frozen=True)
class Ruling:
    finding: str
    rows: int
    sampled: bool
    layers: tuple[RefereeEvidence, ...]


@dataclass(frozen=True, repr=False)
class Comparison:
    """A verdict and its evidence. True only when the verdict is `correct`."""

    verdict: str
    wrong_layers: list[int]
    resolution: float  # any error above this share of a layer's largest gradient would have been seen
    reason: str | None  # why the verdict is inconclusive
    subject: str
    layers: tuple[LayerEvidence, ...]
    referee: Ruling | None = None
    explanation: str | None = None

    def __bool__(self) -> bool:
        return self.verdict == "correct"

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([asdict(layer) for layer in self.layers])

    def headline(self) -> str:
        if self.verdict == "correct":
            return "correct: the manual gradient equals jax.grad up to rounding."
        if self.verdict == "wrong":
            return f"wrong: the manual gradient differs from jax.grad in {layer_list(self.wrong_layers)}."
        return f"inconclusive ({self.reason}): {REASONS[str(self.reason)]}"

    def resolution_line(self) -> str:
        if not self.resolution < 1:
            return f"Resolution {self.resolution:.1e}: in some layer even a gradient of zero would go unseen."
        share = upper_bound(self.resolution, 2)
        return f"Resolution {share}: an error above that share of a layer's gradient would be seen."

    def layer_rows(self) -> list[list[str]]:
        heads = ["layer", "gradient", "discrepancy", "worst entry", "manual", "jax.grad", "its tolerance", ""]
        return [heads] + [
            [
                str(row.layer),
                *(f"{value:.1e}" for value in (row.gradient_size, row.discrepancy)),
                row.worst_entry,
                f"{row.manual:.16e}",
                f"{row.autodiff:.16e}",
                f"{row.tolerance:.1e}",
                "wrong" if row.wrong else "",
            ]
            for row in self.layers
        ]

    def _blocks(self) -> list[Any]:
        blocks: list[Any] = [
            f"{self.headline()}\n{self.resolution_line()}\n{self.subject}",
            self.layer_rows(),
        ]
        if self.referee:
            rows = [
                [str(row.layer), str(row.entries), f"{row.manual_error:.1e}", f"{row.autodiff_error:.1e}"]
                for row in self.referee.layers
            ]
            blocks += [self.referee.finding, [["layer", "entries", "manual error", "jax.grad error"], *rows]]
        return blocks

    def __repr__(self) -> str:
        blocks = [*self._blocks(), *filter(None, [self.explanation])]
        return "\n\n".join(block if isinstance(block, str) else aligned(block) for block in blocks)

    def _repr_html_(self) -> str:
        def as_html(block: Any) -> str:
            if isinstance(block, str):
                first, *rest = map(escape, block.split("\n"))
                return f"<p>{'<br>'.join([f'<b>{first}</b>', *rest])}</p>"
            rows = (
                "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
                for tag, row in zip(["th", *["td"] * len(block)], block, strict=False)
            )
            return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"

        explanation = f"<pre>{escape(self.explanation)}</pre>" if self.explanation else ""
        return "".join(map(as_html, self._blocks())) + explanation

    def to_dict(self) -> dict[str, Any]:
        return {**json_ready(asdict(self)), "advice": REASONS.get(str(self.reason))}


def json_ready(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
