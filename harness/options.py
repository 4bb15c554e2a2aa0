"""The options that `sweep` and `compare` share, checked before anything heavy is imported."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from harness import limits
from harness.data.options import Reading
from harness.data.read import read_dataset
from harness.errors import InputError, one_of, real_number, yes_or_no
from harness.manual.procedures import PROCEDURES
from harness.problem.builtin import PROBLEMS, TAKEN_AS_THEY_ARE, builtin_dataset
from harness.problem.dataset import Dataset
from harness.problem.network import OUTPUT_FOR_LOSS, Layer, Network, sizes_of
from harness.problem.prepared import Problem, prepare
from harness.problem.weights import INITS, Draws, to_layers

SIGMOIDS = ("stable", "stock")


@dataclass(frozen=True, kw_only=True, eq=False)
class Setup:
    """A network, its data and its twins: everything but the sizes, the learning rate and the seed."""

    network: Network
    manual: str
    sigmoid: str
    init: str | list[Layer]
    init_scale: float
    dataset: Dataset
    problem: Problem
    scale: bool
    holdout: float

    @property
    def given_hidden(self) -> tuple[int, ...] | None:
        """The hidden sizes of the caller's own weights."""
        return None if isinstance(self.init, str) else sizes_of(self.init)[1:-1]

    def initial_stack(self, draws: Draws) -> list[Layer]:
        """A network for each seed, along a last axis."""
        if isinstance(self.init, str):
            return draws.stack(self.network, self.init, self.init_scale)
        count = len(draws.seeds)
        given = (layer._replace(weight=self.init_scale * layer.weight) for layer in self.init)
        return [layer.map(lambda tensor: np.repeat(tensor[..., None], count, axis=2)) for layer in given]

    def require_size(
        self, hidden: tuple[int, ...], copies: int, row_copies: int, fixed: float = 400e6
    ) -> None:
        """Refuse a network if `copies` of its weights and `row_copies` of its activations will not fit."""
        sizes = self.problem.sizes(hidden)
        parameters = self.network.parameters(sizes)
        limits.at_most("parameters", parameters, limits.PARAMETERS, "Try fewer or narrower layers.")
        needed = 8 * (copies * parameters + self.problem.rows * (row_copies * sum(sizes[1:]) + 3 * sizes[0]))
        limits.require_memory(fixed + needed, "Try fewer or narrower layers, fewer rows or fewer --jobs.")

    def to_dict(self) -> dict[str, Any]:
        init = self.init
        if not isinstance(init, str):
            given = repr(sizes_of(init)).encode() + b"".join(
                t.tobytes() for one in init for t in one.tensors()
            )
            init = f"arrays {hashlib.sha256(given).hexdigest()[:16]}"
        own = {name: getattr(self, name) for name in ("manual", "sigmoid", "init_scale", "scale", "holdout")}
        return {**asdict(self.network), "init": init, **own}


def take_fields(options: dict[str, Any], record: type) -> dict[str, Any]:
    return {field.name: options.pop(field.name) for field in fields(record) if field.name in options}


def refuse_unknown(options: Mapping[str, Any]) -> None:
    if options:
        raise InputError(f"unknown option {next(iter(options))!r}. docs/python.md lists the options.")


def make_network(options: dict[str, Any], layers: Sequence[Layer] | None = None) -> Network:
    """Take the network's options out of `options`. Given weights decide whether there are biases."""
    chosen = take_fields(options, Network)
    if isinstance(chosen.get("activation"), list):
        chosen["activation"] = tuple(chosen["activation"])
    chosen.setdefault("output", OUTPUT_FOR_LOSS.get(str(chosen.get("loss")), "sigmoid"))
    if layers is not None:
        biased = layers[0].bias is not None
        if chosen.setdefault("bias", biased) != biased:
            raise InputError(
                f"bias: the given weights have {'' if biased else 'no '}biases. Drop this option."
            )
    return Network(**chosen)


def make_setup(
    *,
    manual: str = "chain",
    sigmoid: str = "stable",
    init: Any = "glorot",
    init_scale: float = 1.0,
    problem: str | None = None,
    data: Any = None,
    scale: bool = True,
    holdout: float = 0.0,
    **options: Any,
) -> Setup:
    init = one_of("init", init, INITS) if isinstance(init, str) else to_layers(init, "init", "float64")
    network = make_network(options, None if isinstance(init, str) else init)
    reading = Reading(**take_fields(options, Reading))
    refuse_unknown(options)
    one_of("manual", manual, PROCEDURES)
    one_of("sigmoid", sigmoid, SIGMOIDS)
    init_scale = real_number("init_scale", init_scale, allow_zero=True)
    if (holdout := real_number("holdout", holdout, allow_zero=True)) >= 1:
        raise InputError(f"holdout: expected a share below 1, such as 0.2; got {holdout:g}.")
    yes_or_no("scale", scale)

    if data is None:
        if reading != Reading():
            raise InputError("--target and the other reading options need --data.")
        dataset = builtin_dataset(one_of("problem", "tutorial" if problem is None else problem, PROBLEMS))
        scale = scale and dataset.name not in TAKEN_AS_THEY_ARE
    elif problem is not None:
        raise InputError("expected --problem or --data, not both.")
    else:
        dataset = read_dataset(data, reading)
        is_task_open = reading.task is None and dataset is not data
        if network.output == "softmax" and is_task_open and _may_hold_labels(dataset):
            dataset = read_dataset(data, replace(reading, task="classification"))
    prepared = prepare(dataset, network, scale=scale, holdout=holdout)

    if not isinstance(init, str):
        init = [layer.map(lambda tensor: tensor.astype(network.dtype)) for layer in init]
        _require_fit(init, prepared)
    return Setup(
        network=network, manual=manual, sigmoid=sigmoid, init=init, init_scale=init_scale,
        dataset=dataset, problem=prepared, scale=scale, holdout=holdout,
    )  # fmt: skip


def _may_hold_labels(dataset: Dataset) -> bool:
    return not dataset.classes and dataset.y.shape[1] == 1 and not np.any(dataset.y % 1)


def _require_fit(layers: Sequence[Layer], problem: Problem) -> None:
    sizes = sizes_of(layers)
    if sizes != problem.sizes(sizes[1:-1]):
        raise InputError(
            f"init: the weights take {sizes[0]} inputs to {sizes[-1]} outputs, but the data has "
            f"{len(problem.x)} and {len(problem.y)}. Matrices are (out, in)."
        )


def read_data(source: Any, **options: Any) -> Dataset:
    """Read a file, a DataFrame or a pair (x, y) as a sweep would. Printing the result shows how.

    Options: `target`, `features`, `task`, `delimiter`, `decimal`, `header`, `sheet`.

    >>> read_data(([[1, 2], [3, 5]], ["no", "yes"])).classes
    ('no', 'yes')
    """
    reading = Reading(**take_fields(options, Reading))
    refuse_unknown(options)
    return read_dataset(source, reading)
