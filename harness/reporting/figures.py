"""The report's figures, in the order of the page."""

from pathlib import Path

from harness.reporting import curves, grids
from harness.sweeps.manifest import figure_paths
from harness.sweeps.results import Results

FIGURES = {
    "discrepancy": ("Do the gradients agree?", grids.discrepancy),
    "convergence": ("What converged?", grids.convergence),
    "loss": ("Loss of both twins", curves.loss),
    "gradient_norm": ("Gradient by layer", curves.gradient_norm),
    "drift": ("Discrepancy and drift over training", curves.drift),
    "holdout": ("Held-out rows", curves.holdout),
}


def titles(results: Results) -> dict[str, str]:
    """Of the figures that these results have, by name."""
    has_holdout = "holdout_loss" in results.runs
    return {name: title for name, (title, _) in FIGURES.items() if name != "holdout" or has_holdout}


def draw(results: Results, name: str, folder: Path) -> str:
    """Save the figure in the folder's figures/, and return its caption."""
    return FIGURES[name][1](results, figure_paths(folder, name)[0].with_suffix(""))
