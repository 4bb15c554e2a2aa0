import os

import pytest

from harness.problem.network import Network
from harness.training import library
from harness.training.shape import Shape

DIGEST = """
import hashlib, numpy as np
from harness.problem.prepared import Problem
from harness.problem.network import Network
from harness.training.shape import Shape
from harness.training.trainer import Trainer

generator = np.random.default_rng(0)
alone, inlined, threaded = ((30, 50, 50, 3), 30, 0), ((2, 4, 3), 1_300, 16), ((200, 8, 8, 10), 600, 4)
for sizes, rows, lanes in (alone, inlined, threaded):
    shape = Shape(Network(), sizes, rows, None, lanes, stacked=bool(lanes))
    problem = Problem(generator.normal(size=(sizes[0], rows)), generator.random((sizes[-1], rows)))
    weights = generator.normal(size=(1, shape.capacity, shape.parameters))
    rates = np.ones((shape.capacity, shape.rates_length))
    gradient = Trainer(shape, "autodiff", problem).gradients(weights, rates, None)["autodiff"]
    print(hashlib.sha256(gradient.tobytes()).hexdigest())
"""


@pytest.mark.parametrize(
    ("sizes", "batch", "one_seed", "is_used", "threaded_layers"),
    [
        ((200, 8, 8, 1), 32, True, True, 0),
        ((200, 8, 8, 1), 32, False, True, 1),
        ((8, 32, 32, 10), 32, True, True, 2),
        ((8, 16, 16, 1), 32, True, False, 0),
    ],
    ids=["a shared first layer", "a first layer per run", "large later layers", "slight ones"],
)
def test_which_stacks_wait_for_threads(sizes, batch, one_seed, is_used, threaded_layers):
    shape = Shape(Network(), sizes, 1_000, batch, 4, stacked=True, one_seed=one_seed)
    assert (library.is_used(shape), library.threaded_layers(shape)) == (is_used, threaded_layers)


def test_rounding_does_not_depend_on_how_many_threads_xla_has(python):
    """Or a sweep that is resumed on another machine, or spread over several, would give other tables."""
    one, many = (python("-c", DIGEST, env=os.environ | {"PJRT_NPROC": n}, check=True) for n in ("1", "16"))
    assert len(one.stdout.split()) == 3
    assert one.stdout == many.stdout
