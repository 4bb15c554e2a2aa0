"""From an observation to the answer: the verdict of `compare`, on the gradient that each step implies."""

from dataclasses import replace

import numpy as np

from harness.checking.diagnose import diagnose
from harness.checking.doubt import NOT_MODELLED, doubt, worst_discrepancy
from harness.checking.evidence import Evidence, is_finite
from harness.checking.explanation import Explanation
from harness.checking.fit import Fit
from harness.checking.notes import convention_notes, learning_notes
from harness.checking.observation import Observation
from harness.checking.result import Check, Diagnosis
from harness.checking.targets import alignment
from harness.comparison.result import Comparison, LayerEvidence
from harness.comparison.weigh import one_run, weigh
from harness.manual.faults import FIXES, INCLUDES
from harness.problem.network import Layer, Network, sizes_of
from harness.text import layer_list


def judge(seen: Observation, loss: str | None) -> Check:
    if seen.failure:
        return Check("could-not-run", seen.failure)
    steps = [step for step in seen.steps if is_finite(step)]
    if not steps and seen.seen:
        where = f" in the loop at {seen.loop}" if seen.loop else "."
        return Check("inconclusive", f"no network was recognised{where}\nSeen: {seen.seen}. {NOT_MODELLED}")
    if not steps:
        return Check(
            "inconclusive",
            "no loop was seen to update the weights of a dense network in NumPy arrays or lists. If the file "
            'only defines the code, give one training step with --step, as in --step "net.train(x, y)".',
        )
    # Steps that the program reached by itself are the evidence. One right after planting can acquit but not
    # convict, because a value cached from the old weights would look like a fault.
    natural = [step for step in steps if not step.planted and (step.previous or len(steps) == 1)]
    check = _judge(seen, Evidence(seen, natural or steps[:1], loss), loss)
    if not check and not check.diagnoses and (planted := [step for step in steps if step.planted]):
        second = _judge(seen, Evidence(seen, planted, loss), loss)
        if check.verdict == "inconclusive" and (second or second.diagnoses):
            return second
    return check


def _compare_step(
    evidence: Evidence,
    network: Network,
    number: int,
    found: Explanation | None,
    references: list[list[Layer]],
) -> Comparison:
    step = evidence.steps[number]
    if found and found.rule:
        pace, scale = found.rule.pace[number, 0], found.scale
    else:
        pace, scale = 1.0, _likeliest_scale(evidence, number, references[number])
    rounding = evidence.rounding(network, number)
    sides: list[list[Layer]] = [[], [], []]
    for index, reference in enumerate(references[number]):
        tensors = []
        for kind, exact in reference._asdict().items():
            if (changes := evidence.changes.get((index, kind))) is None:
                tensors.append((None, None, None))
                continue
            _, decay, carry = found.excused[index, kind] if found else Fit(0, 0, 0)
            change = (
                changes.change[number]
                - carry * changes.previous[number]
                + decay * pace * changes.weight[number]
            )
            implied = (-change / (scale * pace)).reshape(exact.shape)
            tolerance = evidence.as_stored(index, kind, getattr(rounding.tolerance[index], kind)[..., 0])
            # The change is rounded, and the scale is itself fitted.
            tolerance = tolerance + (changes.floor[number] / (scale * pace)).reshape(exact.shape)
            tolerance = 2 * (tolerance + changes.closeness * abs(change).max() / (scale * pace))
            tensors.append((implied, evidence.as_stored(index, kind, exact), tolerance))
        for side, pair in zip(sides, zip(*tensors, strict=True), strict=True):
            side.append(Layer(*pair))
    return weigh(
        sides[0],
        sides[1],
        rounding._replace(tolerance=one_run(sides[2])),
        evidence.dtype,
        f"{step.x.shape[1]} rows",
    )


def _likeliest_scale(evidence: Evidence, number: int, reference: list[Layer]) -> float:
    """That of the tensor whose change is most nearly along its gradient."""
    options = []
    for (index, kind), changes in evidence.changes.items():
        gradient, change = getattr(reference[index], kind).ravel(), changes.change[number]
        if gradient.any() and change.any():
            along = round(alignment(gradient, change), 9) if gradient.size > 1 else 0  # one number always is
            options.append((along, index, np.linalg.norm(change) / np.linalg.norm(gradient)))
    return float(max(options, default=(0, 0, 1.0))[2])


def _compare(evidence: Evidence, network: Network, found: Explanation | None) -> Comparison:
    """The most telling step's comparison, with the wrong layers of all steps."""
    from harness import autodiff

    exact = replace(network, dtype="float64")
    references = [autodiff.numpy_gradient(exact, step.before, step.x, step.y) for step in evidence.steps]
    with np.errstate(all="ignore"):
        steps = [_compare_step(evidence, network, n, found, references) for n in range(len(evidence.steps))]
    best = min(
        steps, key=lambda one: (-len(one.wrong_layers), not one, np.nan_to_num(one.resolution, nan=np.inf))
    )
    if found is None and any(steps) and not best:  # a mistake in a formula does not come and go
        return replace(best, verdict="inconclusive", wrong_layers=[], reason=None)
    return replace(best, wrong_layers=sorted({layer for one in steps for layer in one.wrong_layers}))


def _judge(seen: Observation, evidence: Evidence, loss: str | None) -> Check:
    explanations = diagnose(evidence)
    found = explanations[0] if explanations else None
    if found:
        network = (
            found.network
            if found.network in (evidence.intended or evidence.networks)
            else evidence.intended[0]
        )
        comparison = _compare(evidence, network, found)
    else:
        options = [
            (network, _compare(evidence, network, None)) for network in evidence.intended or evidence.networks
        ]
        network, comparison = min(
            options, key=lambda option: (len(option[1].wrong_layers), worst_discrepancy(option[1]))
        )
    shown = replace(network, bias=any(kind != "none" for kind in seen.biases))
    check = Check(
        "inconclusive",
        "",
        network=shown.describe(sizes_of(evidence.steps[0].before)),
        notes=[*convention_notes(seen, evidence, found), *learning_notes(seen, network)],
        comparison=comparison,
    )
    if reason := doubt(seen, evidence, network, comparison, found, loss):
        return replace(check, summary=reason)
    if comparison:
        return replace(
            check, verdict="correct", summary="each step follows the true gradient, up to rounding."
        )

    layers = comparison.wrong_layers
    places = {
        one.layer: place for one in comparison.layers if one.layer in layers and (place := _place(seen, one))
    }
    check = replace(check, verdict="wrong", wrong_layers=layers, updated_at=places)
    if found is None:
        return replace(check, summary=f"the gradient is off in {layer_list(layers)}; cause unknown.")
    if len(explanations) > 1:
        causes = sorted(sorted(one.faults) for one in explanations)
        text = "; or ".join(" with ".join(cause) for cause in causes)
        return replace(
            check,
            summary=f"the gradient is off in {layer_list(layers)}; several causes fit: {text}.",
            possible_causes=causes,
        )
    diagnoses = [_diagnosis(found, fault) for fault in FIXES if fault in found.faults]
    names = " and ".join(one.fault for one in diagnoses)
    return replace(
        check,
        summary=f"the gradient is off in {layer_list(layers)}, because of {names}.",
        diagnoses=diagnoses,
    )


def _place(seen: Observation, layer: LayerEvidence) -> str:
    """The line that updates the layer's weights; and its biases', if one of them is furthest off."""
    places = seen.update_places[layer.layer - 1][: 2 if layer.worst_entry.startswith("b") else 1]
    return "\n  and at ".join(dict.fromkeys(filter(None, places)))


def _diagnosis(found: Explanation, fault: str) -> Diagnosis:
    own = [one for one in found.findings if one.fault in (fault, INCLUDES.get(fault))]
    formulas = (list(dict.fromkeys(getattr(one, side) for one in own)) for side in ("found", "right"))
    return Diagnosis(fault, sorted({one.layer for one in own}), next(formulas), next(formulas), FIXES[fault])
