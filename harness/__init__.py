"""Cross-check hand-derived backpropagation against JAX autodiff. docs/python.md is the guide."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.errors import InputError

__version__ = "0.1.0"

# Each name is imported on first use, because JAX and seaborn take over a second each.
_HOMES = {
    "Check": "checking.result",
    "Comparison": "comparison.result",
    "Dataset": "problem.dataset",
    "Results": "sweeps.results",
    "check": "checking.files",
    "check_folder": "checking.folder",
    "check_object": "checking.live",
    "compare": "comparison.compare",
    "figure": "reporting.style",
    "initial_weights": "evaluate",
    "load": "sweeps.results",
    "log_scale": "reporting.style",
    "loss_and_gradient": "evaluate",
    "predict": "evaluate",
    "read_data": "options",
    "report": "reporting.page",
    "sweep": "sweeps.sweep",
}
__all__ = ["InputError", *_HOMES]

if TYPE_CHECKING:
    from harness.checking.files import check as check
    from harness.checking.folder import check_folder as check_folder
    from harness.checking.live import check_object as check_object
    from harness.checking.result import Check as Check
    from harness.comparison.compare import compare as compare
    from harness.comparison.result import Comparison as Comparison
    from harness.evaluate import initial_weights as initial_weights
    from harness.evaluate import loss_and_gradient as loss_and_gradient
    from harness.evaluate import predict as predict
    from harness.options import read_data as read_data
    from harness.problem.dataset import Dataset as Dataset
    from harness.reporting.page import report as report
    from harness.reporting.style import figure as figure
    from harness.reporting.style import log_scale as log_scale
    from harness.sweeps.results import Results as Results
    from harness.sweeps.results import load as load
    from harness.sweeps.sweep import sweep as sweep


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(f"harness.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
