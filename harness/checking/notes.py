"""What is worth saying about a program besides its verdict."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from harness.checking.evidence import Evidence
from harness.checking.explanation import Explanation
from harness.checking.observation import Observation
from harness.manual import chain
from harness.problem.network import Network
from harness.text import layer_list

FLAT_SLOPE = 1e-3


def convention_notes(seen: Observation, evidence: Evidence, explanation: Explanation | None) -> list[str]:
    notes = []
    if fixed := [number for number, kind in enumerate(seen.biases, 1) if kind == "fixed"]:
        notes.append(f"The biases of {layer_list(fixed)} are never trained, so they were not judged.")
    absent = [number for number, kind in enumerate(seen.biases, 1) if kind == "none"]
    if 0 < len(absent) < len(seen.biases):
        notes.append(f"There are no biases in {layer_list(absent)}, or they stay at zero.")
    if shared := [number for number, kind in enumerate(seen.biases, 1) if kind == "shared"]:
        notes.append(f"The units of {layer_list(shared)} share one bias.")
    if explanation and explanation.rule:
        if not evidence.intended and len(evidence.networks) > 1:
            notes.append(
                "No loss is reported, so it was inferred from the updates. --loss states the intended one."
            )
        if explanation.rule.carry and "unreset-accumulator" not in explanation.faults:
            notes.append(
                f"Momentum of {explanation.rule.carry:.3g} was seen, and the gradient under it judged."
            )
        if np.ptp(explanation.rule.pace) > 1e-9:
            notes.append("The step size varies from step to step, as under a schedule.")
        if "overwritten-weights" not in explanation.faults:
            notes += _decay_notes(explanation, seen.losses.get(explanation.network.loss))
    return notes


def _decay_notes(explanation: Explanation, reported: float | None) -> list[str]:
    layers: dict[str, set[int]] = defaultdict(set)
    for index, _, fit in explanation.fits:
        if fit.decay:
            layers[f"{fit.decay / fit.scale:.3g}"].add(index + 1)
    sizes = "; ".join(f"{size} in {layer_list(sorted(numbers))}" for size, numbers in sorted(layers.items()))
    note = f"An L2 penalty or weight decay was seen, per unit of the mean loss: {sizes}."
    if reported and list(layers) != [f"{reported:.3g}"]:
        note += f" The loss that it reports has {reported:.3g}."
    return [note] if layers else []


@np.errstate(all="ignore")
def learning_notes(seen: Observation, network: Network) -> list[str]:
    """Why a network with right gradients may still not learn from the program's own initial weights."""
    layers = seen.initial
    notes: list[str] = []
    if not layers or not all(np.isfinite(tensor).all() for layer in layers for tensor in layer.tensors()):
        return notes
    alike = [
        number
        for number, (layer, above) in enumerate(pairwise(layers), 1)
        if len(layer.weight) > 1
        and not any(np.ptp(t, axis=0).any() for t in (*layer.tensors(), above.weight.T))
    ]
    if alike:
        notes.append(
            f"It will not learn as it should: the units of {layer_list(alike)} start symmetric, with "
            "identical weights, and stay identical. Start from random weights."
        )
    forward = chain.forward(network, layers, np.concatenate([step.x for step in seen.steps], axis=1))
    if flat := [
        number
        for number, note in enumerate(forward, 1)
        if note.z.any() and (note.slope < FLAT_SLOPE).mean() > 0.9
    ]:
        notes.append(
            f"It will hardly learn: the units of {layer_list(flat)} start saturated, where their slope is "
            "about zero. Start from smaller weights, or scale the inputs."
        )
    return notes
