"""Every number that a program's variables can reach, addressed by path, to be read and overwritten."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from types import CellType, FrameType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from harness.checking.trace import as_array
from harness.problem.network import Array

MOST_NODES = 60_000
MOST_ITEMS = 2_000  # of one container
MOST_TENSOR_NUMBERS = 2_000_000
MOST_DEPTH = 24
OPAQUE_PACKAGES = ("jax", "jaxlib", "logging", "matplotlib", "pandas", "tqdm")

type Path = tuple[Any, ...]
type Snapshot = dict[Path, Array]


def children(node: Any) -> Mapping[Any, Any]:
    if isinstance(node, FrameType):
        return _without_dunders(node.f_locals)
    if isinstance(node, dict):
        return _without_dunders(node) if len(node) <= MOST_ITEMS else {}
    if isinstance(node, list | tuple | deque) or (isinstance(node, np.ndarray) and node.ndim):
        return dict(enumerate(node)) if len(node) <= MOST_ITEMS else {}
    if isinstance(node, FunctionType):
        return dict(enumerate(node.__closure__ or ()))
    if isinstance(node, MethodType):
        return {"__self__": node.__self__}
    return attributes(node)


def attributes(node: Any) -> dict[str, Any]:
    if isinstance(node, ModuleType) or (isinstance(node, type) and node.__module__ != "__main__"):
        return {}
    if type(node).__module__.partition(".")[0] in OPAQUE_PACKAGES:
        return {}
    with_slots = (vars(kind) for kind in type(node).__mro__ if "__slots__" in vars(kind))
    slots = [name for kind in with_slots for name, one in kind.items() if type(one) is MemberDescriptorType]
    found = dict(getattr(node, "__dict__", {}))
    for name in ["cell_contents"] if isinstance(node, CellType) else slots:
        with suppress(AttributeError, ValueError):  # it is empty
            found[name] = getattr(node, name)
    return _without_dunders(found)


def _without_dunders(named: Mapping[Any, Any]) -> dict[Any, Any]:
    return {key: value for key, value in named.items() if not (isinstance(key, str) and key.startswith("__"))}


def snapshot(roots: Mapping[Any, Any]) -> Snapshot:
    """Copies of the tensors under `roots`, in the order in which the program defined them."""
    found: Snapshot = {}
    visited: set[int] = set()
    budget = MOST_NODES

    def walk(node: Any, path: Path) -> None:
        nonlocal budget
        budget -= 1
        if (array := as_array(node)) is not None:
            if 0 < array.size <= MOST_TENSOR_NUMBERS:
                found[path] = array.copy()
        elif budget > 0 and len(path) < MOST_DEPTH and id(node) not in visited and not isinstance(node, str):
            visited.add(id(node))
            for key, child in children(node).items():
                walk(child, (*path, key))

    for name, root in roots.items():
        walk(root, (name,))
    return found


def _assign(parent: Any, key: Any, value: float) -> None:
    if isinstance(parent, FrameType):
        parent.f_locals[key] = value
    elif isinstance(parent, dict | list | np.ndarray):
        parent[key] = value
    else:
        setattr(parent, key, value)


def overwrite(roots: Mapping[Any, Any], values: Snapshot) -> None:
    """Write in place, so that aliases stay aliases. What cannot be written keeps its value."""
    for path, array in values.items():
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            parent, node = roots, roots[path[0]]
            for key in path[1:]:
                parent, node = node, children(node)[key]
            if isinstance(node, np.ndarray):
                node[...] = array
            elif isinstance(node, list):
                for target, row in zip(node, array, strict=True) if array.ndim == 2 else [(node, array)]:
                    target[:] = row.tolist()
            else:
                _assign(parent, path[-1], array.item())


class Layout:
    """Numbers one snapshot's entries, so that any arrangement of them is an array of indices."""

    def __init__(self, tensors: Snapshot) -> None:
        self.indices: dict[Path, Array] = {}
        self.size = 0
        for path, array in tensors.items():
            self.indices[path] = self.size + np.arange(array.size).reshape(array.shape)
            self.size += array.size

    def flatten(self, tensors: Snapshot) -> Array:
        """Another snapshot in this numbering, with NaN for what it lacks."""
        flat = np.full(self.size, np.nan)
        for path, indices in self.indices.items():
            if path in tensors and tensors[path].size == indices.size:
                flat[indices.ravel()] = tensors[path].ravel()
        return flat
