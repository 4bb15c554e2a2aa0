"""One-line assertions for other people's test suites. Each fails with the full evidence."""

from collections.abc import Callable
from typing import Any

import harness


def assert_gradient(gradient: Callable[..., Any], **options: Any) -> None:
    """Fail unless `harness.compare(gradient, **options)` is `correct`. Inconclusive fails too."""
    __tracebackhide__ = True
    _require(harness.compare(gradient, **options))


def assert_backprop(
    model: Any, step: Callable[..., Any], forward: Callable[..., Any], x: Any, y: Any, **options: Any
) -> None:
    """Fail unless `harness.check_object` finds this live model `correct`."""
    __tracebackhide__ = True
    _require(harness.check_object(model, step, forward, x, y, **options))


def assert_file(path: Any, **options: Any) -> None:
    """Fail unless `harness.check` finds this file or notebook `correct`."""
    __tracebackhide__ = True
    _require(harness.check(path, **options))


def _require(result: object) -> None:
    __tracebackhide__ = True
    if not result:
        raise AssertionError(repr(result))
