"""The chain of a small network, link by link with its numbers, for checking a hand calculation."""

from collections.abc import Sequence

from harness import limits
from harness.manual import chain
from harness.manual.links import output_values
from harness.problem.network import Array, Layer, Network

MOST_NUMBERS = 3_000

HEAD_FORMULAS = {
    "squared": "2 (a - y) / rows",
    "half-squared": "(a - y) / rows",
    "binary-cross-entropy": "(p - y) / rows",
    "categorical-cross-entropy": "(p - y) / rows",
}
PASSED_DOWN = {
    "chain": "W{0}^T dL/dz{0}",
    "update-first": "(updated W{0})^T dL/dz{0}",
    "update-first-recompute": "(updated W{0})^T (recomputed dL/dz{0})",
}


def require_small(layers: Sequence[Layer], rows: int) -> None:
    numbers = sum(3 * layer.weight.size + 5 * rows * len(layer.weight) for layer in layers)
    limits.at_most("numbers to explain", numbers, MOST_NUMBERS, "Try a smaller --hidden, or fewer rows.")


def _show(label: str, matrix: Array) -> list[str]:
    rows = [" ".join(f"{value:>16.9g}" for value in row) for row in matrix]
    return [f"  {label if index == 0 else '':<44}{row}" for index, row in enumerate(rows)]


def explain(
    network: Network,
    procedure: str,
    links: Sequence[chain.Links],
    layers: Sequence[Layer],
    x: Array,
    y: Array,
    reference: Sequence[Layer],
) -> str:
    notes = chain.forward(network, layers, x)
    loss, error = chain.loss_and_error(network, notes, y)
    found = chain.backward(notes, error, links, network.l2)
    names = network.activations(len(layers))
    from_logits = notes[-1].activation is not chain.ACTIVATIONS.get(network.output)

    lines = ["Forward. Each line of z, a or a derivative by them is one example; each line of W is one unit."]
    lines += _show("a0 = x", x.T)
    for n, (note, name) in enumerate(zip(notes, names, strict=True), 1):
        lines += [f"Layer {n}", *_show(f"W{n}", note.layer.weight)]
        if note.layer.bias is not None:
            lines += _show(f"b{n}", note.layer.bias.T)
        lines += _show(f"z{n} = W{n} a{n - 1}" + f" + b{n}" * network.bias, note.z.T)
        symbol = "p" if from_logits and n == len(notes) else f"a{n}"
        lines += _show(f"{symbol} = {name}(z{n})", output_values(name, note.z).T)
    lines += ["Loss", *_show("y", y.T), *_show(f"L ({network.loss})", [[loss]]), "", "Backward"]

    for n in range(len(notes), 0, -1):
        note, link, last = notes[n - 1], found[n - 1], n == len(notes)
        lines.append(f"Layer {n}")
        if last and from_logits:
            through_softmax = "squared" in network.loss
            formula = "p (dL/dp - sum of p dL/dp)" if through_softmax else HEAD_FORMULAS[network.loss]
            lines += _show(f"dL/dz{n} = {formula}", link.delta.T)
        else:
            rule = "update-first" if procedure != "chain" and n + 1 == len(notes) else procedure
            formula = HEAD_FORMULAS[network.loss] if last else PASSED_DOWN[rule].format(n + 1)
            lines += _show(f"dL/da{n} = {formula}", link.error.T)
            lines += _show(f"da{n}/dz{n} = {names[n - 1]}'(z{n})", note.slope.T)
            lines += _show(f"dL/dz{n} = dL/da{n} * da{n}/dz{n}", link.delta.T)
        lines += _show(
            f"dL/dW{n} = dL/dz{n} a{n - 1}^T" + f" + l2 W{n}" * bool(network.l2), link.gradient.weight
        )
        lines += _show("         jax.grad", reference[n - 1].weight)
        if link.gradient.bias is not None:
            lines += _show(f"dL/db{n} = dL/dz{n}, summed over rows", link.gradient.bias.T)
            lines += _show("         jax.grad", reference[n - 1].tensors()[1].T)
    return "\n".join(lines)
