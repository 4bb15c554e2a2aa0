"""One answer for a file that trains several networks, each of which is observed in a run of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.checking.judge import judge
from harness.checking.observation import Observation
from harness.checking.result import Check
from harness.text import single_spaced

MOST_NETWORKS = 6


def _layers(seen: Observation) -> int:
    """Code that failed to run may well hold a hidden layer."""
    return len(seen.activations) if seen.entry else 2 if seen.failure else seen.least_layers


class _Part(NamedTuple):
    seen: Observation
    check: Check

    @property
    def loop(self) -> str:
        return f"loop at {str(self.seen.loop).partition(': ')[0]}"

    def note(self) -> str:
        summary = single_spaced(self.check.summary).removesuffix(".")
        if not self.seen.entry:
            return f"Later code was not judged: {summary}."
        return f"The {self.loop} is {self.check.verdict}{f': {summary}' * (self.check.verdict == 'wrong')}."


def observe_all(observe: Callable[[Mapping[int, int]], Observation]) -> list[Observation]:
    """`observe` is told which of the program's outermost loops have been judged, and watches later ones."""
    found = [observe({})]
    while found[-1].entry and found[-1].unrun:
        if len(found) == MOST_NETWORKS:
            return [*found, Observation(failure=f"{found[-1].unrun}\nIt comes after {len(found)} networks.")]
        later = observe({seen.entry: seen.depth for seen in found})
        is_deeper = _layers(later) > max(map(_layers, found))
        may_train = (later.unrun or later.was_stopped) if later.failure else is_deeper
        if not (later.entry or may_train):
            break
        found.append(later)
    return found


def judge_all(observations: Sequence[Observation], loss: str | None) -> Check:
    """The deepest network decides, and of several a wrong one. A first one that is wrong always does."""
    parts = [_Part(seen, judge(seen, loss)) for seen in observations]
    deciding = (
        parts[0]
        if parts[0].check.verdict == "wrong"
        else max(
            parts, key=lambda part: (_layers(part.seen), part.check.verdict == "wrong", bool(part.check))
        )
    )
    notes = [*deciding.check.notes, *deciding.seen.notes]
    if others := [part for part in parts if part is not deciding]:
        notes += [f"This verdict is on the {deciding.loop}."] * bool(deciding.seen.entry)
        notes += dict.fromkeys(part.note() for part in others)
    return replace(deciding.check, notes=notes)
