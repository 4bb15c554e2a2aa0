"""Leave a live model as it was found, whatever its steps and our planted weights have done to it."""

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
            return partial(np.copyto, node, node.copy()) if node.flags.writeable else lambda: None
        case list() | deque():
            return partial(_refill, node, list(node))
        case dict():
            return partial(_rekey, node, dict(node))
        case np.random.Generator():
            return partial(setattr, node.bit_generator, "state", node.bit_generator.state)
        case np.random.RandomState():
            return partial(node.set_state, node.get_state(legacy=False))
        case _ if hasattr(type(node), "copy_"):  # PyTorch's tensors are not judged, but a step moves them
            return partial(node.detach().copy_, node.detach().clone())
    return partial(_rebind, node, attributes(node))


def _refill(items: list[Any] | deque[Any], before: list[Any]) -> None:
    items.clear()
    items.extend(before)


def _rekey(entries: dict[Any, Any], before: dict[Any, Any]) -> None:
    for key in entries.keys() - before.keys():
        del entries[key]
    entries.update(before)


def _rebind(node: Any, before: dict[str, Any]) -> None:
    now = attributes(node)
    for name in now.keys() - before.keys():
        delattr(node, name)
    for name, value in before.items():
        if name not in now or now[name] is not value:
            setattr(node, name, value)
