"""Put both gradients before the referee, on as many entries as it can afford."""

from collections.abc import Sequence

import numpy as np

from harness import limits, referee
from harness.comparison.result import RefereeEvidence, Ruling
from harness.comparison.tolerance import Rounding, unit_roundoff
from harness.comparison.verdict import entries
from harness.comparison.weigh import worst_entry
from harness.problem.network import Array, Layer, Network
from harness.referee import Entry
from harness.text import counted, layer_list, upper_bound

BUDGET = 1_500_000  # arbitrary-precision products: a few seconds
UNIT_COST = 30  # an activation, in products
MOST_PARAMETERS = 5_000_000


def _cost_above(layers: Sequence[Layer], index: int) -> int:
    """The products needed to carry a change in one layer to the loss, for one row."""
    own = layers[index].weight.shape[1] + UNIT_COST * len(layers[index].weight)
    return int(own + sum(layer.weight.size + UNIT_COST * len(layer.weight) for layer in layers[index + 1 :]))


def affordable_rows(layers: Sequence[Layer]) -> int:
    """How many rows leave room for two entries of every layer."""
    parameters = sum(layer.weight.size for layer in layers)
    limits.at_most("weights for the referee", parameters, MOST_PARAMETERS, "Try a smaller network.")
    return max(1, BUDGET // (parameters + 2 * sum(_cost_above(layers, i) for i in range(len(layers)))))


def _choose(
    layers: Sequence[Layer],
    rows: int,
    manual: Sequence[Layer],
    reference: Sequence[Layer],
    rounding: Rounding,
) -> list[Entry]:
    """Every layer's most disputed and largest entries first, then seeded ones, until the budget is spent."""
    generator = np.random.default_rng(0)
    queue = []
    for index, (mine, theirs, tolerance) in enumerate(
        zip(manual, reference, rounding.tolerance, strict=True)
    ):
        sizes = abs(entries(theirs))
        worst = worst_entry(mine, theirs, tolerance)
        with np.errstate(all="ignore"):
            dispute = abs(entries(mine)[worst] - entries(theirs)[worst]) / entries(tolerance)[worst].item()
        seeded = generator.permutation(sizes.size)[: BUDGET // UNIT_COST // len(layers)].tolist()
        order = [int(np.ravel_multi_index(worst, sizes.shape)), int(sizes.argmax()), *seeded]
        for rank, flat in enumerate(dict.fromkeys(order)):
            queue.append(
                (
                    max(rank, 1),
                    -np.nan_to_num(dispute, nan=np.inf),
                    Entry(index, *divmod(flat, sizes.shape[1])),
                )
            )
    costs = [rows * _cost_above(layers, index) for index in range(len(layers))]
    chosen: list[Entry] = []
    spent = 0
    for *_, entry in sorted(queue):
        if spent + costs[entry.layer] <= BUDGET or len(chosen) < 2:
            chosen.append(entry)
            spent += costs[entry.layer]
    return chosen


def rule(
    network: Network,
    layers: Sequence[Layer],
    x: Array,
    y: Array,
    manual: Sequence[Layer],
    reference: Sequence[Layer],
    rounding: Rounding,
) -> Ruling:
    chosen = _choose(layers, x.shape[1], manual, reference, rounding)
    truths = np.array(referee.true_gradient(network, layers, x, y, chosen))
    where = np.array(chosen)
    evidence = []
    faulty: dict[str, list[int]] = {"The manual gradient": [], "jax.grad": []}
    for index in np.unique(where[:, 0]).tolist():
        here = where[:, 0] == index
        truth, at = truths[here], tuple(where[here, 1:].T)
        errors = []
        for name, side in zip(faulty, (manual, reference), strict=True):
            with np.errstate(all="ignore"):
                gaps = abs(entries(side[index])[at] - truth)
                errors.append(float(gaps.max() / abs(truth).max()) if gaps.any() else 0.0)
            if not (gaps <= entries(rounding.tolerance[index])[at][:, 0]).all():
                faulty[name].append(index + 1)
        evidence.append(RefereeEvidence(index + 1, int(here.sum()), *errors))

    total = sum(entries(layer).size for layer in layers)
    scope = f"{len(chosen):,} of {total:,} entries" if len(chosen) < total else f"all {total:,} entries"
    lines = [f"Referee ({referee.DIGITS} digits, {scope}, {counted(x.shape[1], 'row')}):"]
    worst = np.max([[row.manual_error, row.autodiff_error] for row in evidence], axis=0)
    for (name, wrong), error in zip(faulty.items(), worst, strict=True):
        if wrong:
            lines.append(f"{name} is wrong in {layer_list(wrong)}: {error:.1e} from the truth.")
        elif error <= unit_roundoff(network.dtype) ** 0.5:
            lines.append(f"{name} is right: within {upper_bound(error, 2)} of the truth.")
        else:
            lines.append(f"{name} has lost its digits to rounding: {error:.1e} from the truth.")
    return Ruling("\n".join(lines), x.shape[1], len(chosen) < total, tuple(evidence))
