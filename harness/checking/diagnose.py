"""Search the catalogue, from the last layer down, for the fewest faults that reproduce the observed steps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from harness.checking.evidence import Evidence
from harness.checking.explanation import Explanation, Finding
from harness.checking.fit import Fit
from harness.checking.fitted import with_fitted_faults
from harness.manual import chain
from harness.manual.faults import BIAS_WITHOUT_SLOPE, SOFTMAX_AXES, VARIANTS, Site, Variant
from harness.manual.links import log_softmax
from harness.problem.network import Array, Network

MOST_FAULTS = 3


def _options(link: str) -> list[Variant | None]:
    return [None, *(variant for variant in VARIANTS if variant.link == link)]


class _DoesNotApplyError(Exception):
    """A variant is for another kind of layer."""


def _as_link(variant: Variant, site: Site, *arguments: object) -> Array:
    if (result := variant.replay(*arguments, site=site)) is None:
        raise _DoesNotApplyError
    return result


class _Search:
    def __init__(self, evidence: Evidence, network: Network, most_faults: int) -> None:
        self.evidence, self.network, self.most_faults = evidence, network, most_faults
        self.notes = [chain.forward(network, step.before, step.x) for step in evidence.steps]
        self.errors = [
            chain.loss_and_error(network, notes, step.y, self._faulty_softmax())[1]
            for notes, step in zip(self.notes, evidence.steps, strict=True)
        ]

    def _faulty_softmax(self) -> chain.Loss | None:
        axis = SOFTMAX_AXES.get(self.evidence.output)
        return (lambda z, y: (0, np.exp(log_softmax(z, axis)) - y)) if axis else None

    def _site(self, step: int, index: int) -> Site:
        return Site(self.notes[step][index - 1] if index else None, self.evidence.steps[step].after[index])

    def _replay(self, so_far: Explanation, index: int) -> list[chain.Backward] | None:
        """Layer `index` of the backward pass, at each step, with the faults chosen so far."""
        found = []
        for step, (notes, error) in enumerate(zip(self.notes, self.errors, strict=True)):
            links = [chain.Links()] * len(notes)
            for at, variant in so_far.variants:
                if variant.link in ("delta", "error_below"):
                    link = partial(_as_link, variant, self._site(step, at))
                    links[at] = links[at]._replace(**{variant.link: link})
            try:
                found.append(chain.backward(notes[index:], error, links[index:])[0])
            except _DoesNotApplyError:
                return None
        return found

    def _tensor(
        self, so_far: Explanation, index: int, kind: str, found: Sequence[chain.Backward]
    ) -> Iterator[Explanation]:
        changes = self.evidence.changes.get((index, kind))
        if changes is None:
            yield so_far
            return
        # A softmax's deltas sum to zero over its units.
        may_vanish = (kind, index, self.evidence.output) == ("bias", len(self.notes[0]) - 1, "softmax")
        for variant in _options(kind):
            attempt = so_far.with_variant(index, variant)
            if variant is BIAS_WITHOUT_SLOPE and any(
                (at, v.fault, v.link) == (index, "missing-slope", "weight") for at, v in so_far.variants
            ):
                attempt = replace(attempt, findings=so_far.findings)  # the same omission as in the weights
            if len(attempt.faults) > self.most_faults:
                continue
            replayed = [
                getattr(link.gradient, kind)
                if variant is None
                else variant.replay(
                    self.notes[step][index], link.error, link.delta, site=self._site(step, index)
                )
                for step, link in enumerate(found)
            ]
            if replayed[0] is None:
                continue
            gradient = np.array([self.evidence.as_stored(index, kind, one).ravel() for one in replayed])
            if may_vanish and changes.is_rounding(gradient, abs(so_far.fits[-1][2].scale)):
                yield replace(attempt, fits=(*so_far.fits, (index, kind, Fit(0, 0, 0))))
                continue
            rules = (
                [so_far.rule]
                if so_far.rule
                else changes.rules(gradient, self.evidence.rows, free_pace=self.evidence.outputs_tell_loss)
            )
            for rule in rules:
                if fit := changes.fit(gradient, rule):
                    yield replace(attempt, rule=rule, fits=(*so_far.fits, (index, kind, fit)))
                    if variant is None and rule.carry == 0 and np.ptp(rule.pace) == 0:
                        return
                    break

    def explore(self, so_far: Explanation, index: int) -> Iterator[Explanation]:
        if index < 0:
            yield so_far
            return
        last = len(self.notes[0]) - 1
        tried: list[Array] = []
        for passing, slope in product(_options("error_below") if index < last else [None], _options("delta")):
            attempt = so_far.with_variant(index + 1, passing).with_variant(index, slope)
            if len(attempt.faults) <= self.most_faults and (found := self._replay(attempt, index)):
                signature = np.concatenate([found[-1].error.ravel(), found[-1].delta.ravel()])
                if any(np.array_equal(signature, other) for other in tried):
                    continue  # an earlier variant does the same here
                tried.append(signature)
                for with_weight in self._tensor(attempt, index, "weight", found):
                    for complete in self._tensor(with_weight, index, "bias", found):
                        yield from self.explore(complete, index - 1)


@np.errstate(all="ignore")
def diagnose(evidence: Evidence) -> list[Explanation]:
    """The explanations with the fewest faults, one for each set of faults. Empty if none fits."""
    layers = len(evidence.steps[0].before)
    complete: list[Explanation] = []
    for most_faults in range(MOST_FAULTS + 1):
        for network in evidence.networks:
            findings = []
            if SOFTMAX_AXES.get(evidence.output):
                findings.append(
                    Finding("softmax-axis", layers, evidence.output, "softmax over each sample's classes")
                )
            if evidence.intended and network not in evidence.intended:
                wanted = evidence.intended[0].loss
                findings.append(
                    Finding(
                        "loss-mismatch",
                        layers,
                        f"the gradient of the {network.loss} loss",
                        f"the gradient of the {wanted} loss",
                    )
                )
            start = Explanation(network, findings=tuple(findings))
            if len(start.faults) <= most_faults:
                found = _Search(evidence, network, most_faults).explore(start, layers - 1)
                complete += [with_fitted_faults(one, evidence) for one in found if one.fits]
        if any(len(one.faults) <= most_faults for one in complete):
            break

    def is_cross_entropy(one: Explanation) -> bool:
        """Leaving out a sigmoid output's slope, and nothing else's, is the gradient of that other loss."""
        slopes = {(at, v.link) for at, v in one.variants if "missing-slope" in v.fault}
        ways = ({(layers - 1, "delta")}, {(layers - 1, "weight"), (layers - 1, "error_below")})
        return evidence.output == "sigmoid" and slopes in ways

    complete = [one for one in complete if not is_cross_entropy(one)]
    fewest = min((len(one.faults) for one in complete), default=0)
    best: dict[frozenset[str], Explanation] = {}
    for one in sorted(
        complete, key=lambda one: (bool(np.ptp(one.rule.pace)) if one.rule else False, len(one.findings))
    ):
        if len(one.faults) == fewest:
            best.setdefault(one.faults, one)
    return list(best.values())
