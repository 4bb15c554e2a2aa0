"""The weights that are written into a program, in place of its own."""

import numpy as np

from harness.checking.inputs import has_derived_inputs
from harness.checking.state import Snapshot
from harness.checking.wiring import Recognition
from harness.problem.network import Array, Network
from harness.problem.weights import draw_layers


def _is_constant(array: Array) -> bool:
    return bool(array.size > 1 and np.ptp(array.astype(float)) == 0)


def _is_matrix(array: Array) -> bool:
    return bool(array.squeeze().ndim == 2)


def break_symmetry(first: Snapshot, now: Snapshot) -> Snapshot:
    """Random values for tensors that began as one repeated number, and are matrices, zero, or have moved."""
    generator = np.random.default_rng(0)
    found = {}
    for path, array in now.items():
        start = first.get(path)
        if start is not None and array.dtype.kind == "f" and array.size > 1 and _is_constant(start):
            moved = start.shape == array.shape and (array != start).mean() >= 0.5
            if moved or not array.any() or _is_matrix(start):
                found[path] = generator.uniform(0.1, 1, array.shape) / array.size**0.5
    return found


def may_miss_a_symmetric_layer(found: Recognition, first: Snapshot) -> bool:
    """Derived inputs may come from one. And beside one, a lone vector may be the last bias."""
    is_vector = len(found.wires) == 1 and 1 in found.wires[0].weight.shape
    read = (first[path] for path in found.candidates.read if path in first)
    return has_derived_inputs(found) or (is_vector and any(map(_is_constant, filter(_is_matrix, read))))


def fresh_weights(found: Recognition, biases: list[str], seed: int) -> Snapshot:
    """Glorot weights, for a program's own may be too small, large or alike to show a fault."""
    wires, candidates = found.wires, found.candidates
    sizes = [wires[0].weight.shape[1], *(len(wire.weight) for wire in wires)]
    drawn = draw_layers(Network(), sizes, "glorot", seed)
    drawn[0].weight[:] /= np.maximum(abs(found.batch.x).max(axis=1), 1)
    flat, generator = candidates.before.copy(), np.random.default_rng(seed)
    for wire, layer, kind in zip(wires, drawn, biases, strict=True):
        flat[wire.weight] = layer.weight * (2 if wire.activation == "sigmoid" else 1)
        if wire.bias is not None and kind != "fixed":
            flat[wire.bias] = wire.bias_sign * generator.uniform(0.05, 0.4, len(wire.bias))
    planted = {
        path: flat[at]
        for path, at in candidates.layout.indices.items()
        if (flat[at] != candidates.before[at]).any() and path in candidates.read
    }
    # A copy that the program keeps of its weights has to follow them.
    by_value = {
        (candidates.tensors[path].shape, candidates.tensors[path].tobytes()): new
        for path, new in planted.items()
    }
    return {
        path: by_value[key]
        for path, array in candidates.tensors.items()
        if (key := (array.shape, array.tobytes())) in by_value and (array.any() or path in planted)
    }
