"""One way to reproduce a program's steps."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from harness.checking.fit import Fit, Rule
from harness.manual.faults import INCLUDES, RIGHT, Variant
from harness.problem.network import Network


class Finding(NamedTuple):
    fault: str
    layer: int  # from 1
    found: str
    right: str


@dataclass(frozen=True, eq=False)
class Explanation:
    """A loss, a rule, each tensor's fit and the faults that it takes."""

    network: Network
    rule: Rule | None = None
    fits: tuple[tuple[int, str, Fit], ...] = ()  # layer index, weight or bias, and its fit
    variants: tuple[tuple[int, Variant], ...] = ()
    findings: tuple[Finding, ...] = ()
    scale: float = 0.0
    excused: dict[tuple[int, str], Fit] = field(default_factory=dict)  # the part of each fit that is no fault

    @property
    def faults(self) -> frozenset[str]:
        ids = {finding.fault for finding in self.findings}
        return frozenset(ids - set(map(INCLUDES.get, ids)))

    def decay_per_step(self, fit: Fit) -> float:
        """The largest share of a tensor that one step takes away."""
        return fit.decay * float(self.rule.pace.max()) if self.rule else 0.0

    def with_variant(self, index: int, variant: Variant | None) -> Explanation:
        if variant is None:
            return self
        # An error passed down wrongly spoils the layer below.
        layer = index if variant.link == "error_below" else index + 1
        found = tuple(
            Finding(fault, layer, variant.found, RIGHT[variant.link]) for fault in variant.fault.split("+")
        )
        return replace(self, variants=(*self.variants, (index, variant)), findings=self.findings + found)
