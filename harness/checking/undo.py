"""Leave a live model as it was found, whatever its steps and our planted weights have done to it.

Only what has changed is written, since much that a model holds is not meant to be.
"""

import random
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from numbers import Number
from typing import Any

import numpy as np

from harness.checking.state import attributes, children


@contextmanager
def put_back(model: Any) -> Iterator[None]:
    """Each object gets its own contents back. An array that the model only takes up later is not written."""
    with ExitStack() as undo:
        for node in _reachable(model):
            undo.callback(_restorer(node))
        yield


def _reachable(model: Any) -> list[Any]:
    found, waiting = {}, [model]
    while waiting:
        node = waiting.pop()
        if id(node) not in found and not isinstance(node, Number | str):
            found[id(node)] = node
            if isinstance(node, list | tuple):  # however long, since it may be the rows of a matrix
                waiting += node
            elif not isinstance(node, np.ndarray) or node.dtype == object:
                waiting += children(node).values()
    return list(found.values())


def _restorer(node: Any) -> Callable[[], object]:
    match node:
        case np.ndarray():
            return partial(_rewrite, node, node.copy()) if node.flags.writeable else lambda: None
        case list() | deque():
            return partial(_refill, node, list(node))
        case dict():
            return partial(_reassign, partial(dict, node), node.__setitem__, node.__delitem__, dict(node))
        case np.random.Generator():
            return partial(setattr, node.bit_generator, "state", node.bit_generator.state)
        case np.random.RandomState():
            return partial(node.set_state, node.get_state(legacy=False))
        case _ if type(node) is random.Random:
            return partial(node.setstate, node.getstate())
        case _ if hasattr(type(node), "copy_"):  # PyTorch's tensors are not judged, but a step moves them
            return partial(_rewrite_tensor, node, node.detach().clone())
    base: Any = type if isinstance(node, type) else object  # whose methods a frozen class cannot refuse
    put, delete = partial(base.__setattr__, node), partial(base.__delattr__, node)
    return partial(_reassign, partial(attributes, node), put, delete, attributes(node))


def _rewrite(array: np.ndarray, before: np.ndarray) -> None:
    if array.tobytes() != before.tobytes():
        np.copyto(array, before)


def _rewrite_tensor(tensor: Any, before: Any) -> None:
    if not tensor.equal(before):
        tensor.detach().copy_(before)


def _refill(items: list[Any] | deque[Any], before: list[Any]) -> None:
    if list(map(id, items)) != list(map(id, before)):
        items.clear()
        items.extend(before)


def _reassign(
    read: Callable[[], dict[Any, Any]],
    put: Callable[[Any, Any], None],
    delete: Callable[[Any], None],
    before: dict[Any, Any],
) -> None:
    now = read()
    for key in now.keys() - before.keys():
        delete(key)
    for key, value in before.items():
        if key not in now or now[key] is not value:
            put(key, value)
