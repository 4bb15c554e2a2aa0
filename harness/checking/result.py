"""The answer of a check, as data and as text."""

from dataclasses import asdict, dataclass, field
from html import escape
from typing import Any

from harness.comparison.result import Comparison, json_ready
from harness.text import aligned, layer_list, printable


@dataclass(frozen=True)
class Diagnosis:
    """One fault, named because replaying it reproduces the program's numbers."""

    fault: str
    layers: list[int]
    found: list[str]
    right: list[str]
    fix: str


@dataclass(frozen=True, repr=False)
class Check:
    """A verdict on someone's backprop. True only when the verdict is `correct`."""

    verdict: str
    summary: str
    file: str | None = None
    network: str | None = None
    wrong_layers: list[int] = field(default_factory=list)
    diagnoses: list[Diagnosis] = field(default_factory=list)
    possible_causes: list[list[str]] = field(default_factory=list)  # where several fit
    updated_at: dict[int, str] = field(default_factory=dict)  # wrong layer -> the line that updates it
    notes: list[str] = field(default_factory=list)
    comparison: Comparison | None = None

    @property
    def faults(self) -> list[str]:
        return [diagnosis.fault for diagnosis in self.diagnoses]

    def __bool__(self) -> bool:
        return self.verdict == "correct"

    def __repr__(self) -> str:
        blocks = [f"{self.verdict}: {self.summary}"]
        if self.network:
            blocks[0] += f"\nNetwork: {self.network}"
        if self.comparison is not None and self.verdict != "inconclusive":
            blocks[0] += f"\n{self.comparison.resolution_line()}"
        for one in self.diagnoses:
            rows = [("found", "; ".join(one.found)), ("right", "; ".join(one.right)), ("fix", one.fix)]
            blocks.append(
                "\n".join([f"{one.fault} in {layer_list(one.layers)}", *(f"  {a:<6} {b}" for a, b in rows)])
            )
        places = dict.fromkeys(self.updated_at.values())
        updates = ((place, [n for n, at in self.updated_at.items() if at == place]) for place in places)
        blocks.append(
            "\n".join(f"The update of {layer_list(layers)} is at {place}" for place, layers in updates)
        )
        if self.comparison is not None and self.verdict == "wrong":
            blocks.append(aligned(self.comparison.layer_rows()))
        blocks.append("\n".join(f"Note: {note}" for note in self.notes))
        return printable("\n\n".join(filter(None, blocks)))

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

    def to_dict(self) -> dict[str, Any]:
        resolution = None if self.comparison is None else self.comparison.resolution
        return dict(json_ready({**asdict(self), "faults": self.faults, "resolution": resolution}))
