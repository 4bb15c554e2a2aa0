"""When a comparison cannot stand as the verdict on a program, and why."""

import numpy as np

from harness.checking.evidence import Evidence
from harness.checking.explanation import Explanation
from harness.checking.fitted import ERASING_DECAY
from harness.checking.observation import Observation
from harness.comparison.result import Comparison
from harness.problem.network import Array, Network
from harness.text import layer_list, upper_bound

GUARD_SIZED = {"float64": 1e-4, "float32": 1e-2}  # a discrepancy that an epsilon in a denominator could cause
NOT_MODELLED = "Dropout, convolutions, normalisation layers and other activations or losses are not modelled."
LEAST_NUMBERS = 3  # in all the steps; fewer would fit some scale anyway


def worst_discrepancy(comparison: Comparison) -> Array:
    return np.max([layer.relative_discrepancy for layer in comparison.layers])


def doubt(
    seen: Observation,
    evidence: Evidence,
    network: Network,
    comparison: Comparison,
    found: Explanation | None,
    loss: str | None,
) -> str | None:
    if still := [
        index + 1
        for (index, kind), changes in evidence.changes.items()
        if kind == "weight" and changes.is_still()
    ]:
        return (
            f"the weights of {layer_list(still)} never change. If they should learn, their update is missing."
        )
    if comparison.verdict == "inconclusive" and comparison.reason is None:
        return "some steps follow the true gradient and others do not, as with clipping."
    if comparison.verdict == "inconclusive":
        advice = "float64, or " if evidence.dtype == "float32" else "scaled inputs, or "
        return (
            f"the steps are too small or too flat to judge ({comparison.reason}). "
            f"Try {advice}a larger learning rate."
        )
    if comparison:
        return _doubt_of_agreement(seen, evidence, network, found, loss)
    if seen.is_unconfirmed:
        return (
            "the network recognised may be a coincidence, since it did not hold with other weights. Try "
            "float64, scaled inputs, or initial weights near 1 in size."
        )
    if found and len(found.faults) > sum(changes.weight.shape[1] for changes in evidence.changes.values()):
        return "it takes more faults to explain the steps than there are weights in the network recognised."
    if found and found.faults:
        return None
    if found and (decay := max(found.decay_per_step(fit) for *_, fit in found.fits)) >= ERASING_DECAY:
        return (
            f"each step takes {decay:.0%} off some weights, which is more than weight decay would. Look for "
            "a misplaced bracket, as in (W - dL/dW) * rate."
        )
    if found or worst_discrepancy(comparison) < GUARD_SIZED[evidence.dtype]:
        return (
            f"the steps are within {upper_bound(worst_discrepancy(comparison))} of the true gradient, but "
            "not within rounding. A guard such as + 1e-8 in a denominator does that, and so does a very "
            "small fault."
        )
    if seen.other_state is not False:
        return (
            "the steps depend on more than the weights and the batch, as with Adam, RMSProp or Nesterov "
            "momentum, which are not modelled."
        )
    if seen.computes_gradient:
        return (
            "it computes the last layer's true gradient but steps another way, as with clipping, a rate "
            "that changes at every step, or a penalty that is not modelled or has the wrong sign."
        )
    last = len(comparison.layers)
    if last in comparison.wrong_layers and not (loss or network.loss in seen.losses):
        return (
            "the steps follow none of the losses that are modelled, and no such loss is reported. State "
            "the intended one with --loss."
        )
    return None


def _is_stated(network: Network, loss: str, outputs: int) -> bool:
    """Up to a constant factor. With two classes, the cross-entropies are the same."""
    has_two_classes = outputs == (2 if network.output == "softmax" else 1)
    are_entropies = "entropy" in loss and "entropy" in network.loss
    return loss.removeprefix("half-") == network.loss or (are_entropies and has_two_classes)


def _doubt_of_agreement(
    seen: Observation, evidence: Evidence, network: Network, found: Explanation | None, loss: str | None
) -> str | None:
    if sum(changes.change.size for changes in evidence.changes.values()) < LEAST_NUMBERS:
        return "too few weights and steps were recognised to tell a gradient from any other change."
    has_constant_input = all(len(step.x) == 1 and (step.x == 1).all() for step in evidence.steps)
    if has_constant_input and seen.other_state is not False:
        return (
            "the first layer recognised is only a bias. The weights beside it may have died or been erased."
        )
    if found is None:
        return (
            "each step points along the true gradient, but its length varies. With one row and one output, "
            "a wrong output delta does that, and so does a schedule. Try a constant rate, or a batch of rows."
        )
    if seen.derived_inputs and seen.other_state is not False:
        return (
            "the layers recognised are right, but their inputs come from another trained part. "
            f"{NOT_MODELLED}"
        )
    if seen.frozen_layer:
        return (
            "the layers recognised are right, but their inputs seem to come from a layer that never "
            "changes. If it should learn, its update is missing."
        )
    plain = [index + 1 for index, kind, fit in found.fits if kind == "weight" and not fit.decay]
    if plain and seen.losses.get(network.loss):
        return (
            f"it computes a loss with an L2 penalty, but the steps of {layer_list(sorted(plain))} have none. "
            "If that is the loss to descend, add the penalty's gradient."
        )
    if seen.other_targets and not seen.losses:
        return (
            "the loss that it reports has other targets than its gradient. Look at how each takes its rows."
        )
    if loss and not _is_stated(network, loss, len(evidence.steps[0].y)):
        return f"it descends the {network.loss} loss. The stated one, {loss}, does not fit its outputs."
    if network.output == "sigmoid" and list(seen.losses) == ["categorical-cross-entropy"] and not loss:
        return (
            "it reports -y log p on sigmoid outputs, which is not the loss that it descends. State the "
            "intended one with --loss."
        )
    return None
