"""A sweep's figures and report.html, drawn from its stored tables."""

import base64
import os
from pathlib import Path
from typing import Any

import pandas as pd

from harness.edits import publishing
from harness.folders import writing_to
from harness.reporting import second_process
from harness.reporting.html import write_page
from harness.sweeps.lock import locked
from harness.sweeps.manifest import REPORT, figure_paths
from harness.sweeps.outcome import HELD_OUT, STATUSES
from harness.sweeps.results import Results, load
from harness.sweeps.settings import TARGET_SHARE
from harness.text import listed, short_labels

MOST_TABLE_ROWS = 200
SLOWEST_FIGURE = "loss"  # with up to twelve panels, it takes nearly as long as the others together


def report(results: Results | str | os.PathLike[str]) -> Path:
    """Draw figures/ and report.html in a sweep's folder, and return the page's path. Nothing is trained."""
    # Opened afresh, since the caller may have edited its tables.
    stored = Results(results.folder, results.manifest) if isinstance(results, Results) else load(results)
    with writing_to(stored.folder), locked(stored.folder), publishing(stored.folder) as staged:
        _write(stored, staged)
    return stored.folder / REPORT


def _write(results: Results, folder: Path) -> None:
    manifest, runs = results.manifest, results.runs
    figures = _figures(results, folder)
    groupings = {
        "learning rate": ["learning_rate"],
        "depth": ["depth"],
        "width": ["width"],
        "cell": ["depth", "width", "learning_rate"],
    }
    settings = {
        **{
            name: listed((f"{value:.15g}" for value in values), 12)
            for name, values in manifest["grid"].items()
        },
        **{name: _setting(name, value) for name, value in manifest["settings"].items()},
        "device": manifest["device"],
        "versions": ", ".join(f"{name} {version}" for name, version in manifest["versions"].items()),
    }
    write_page(
        folder / REPORT,
        "report.html",
        data=manifest["data"],
        findings=results.findings(),
        figures=figures,
        tables={name: _table(runs, keys) for name, keys in groupings.items()},
        settings=settings,
    )


def _figures(results: Results, folder: Path) -> list[dict[str, str]]:
    """Draw every figure, and return what the page shows of each."""
    with second_process.drawing(results, SLOWEST_FIGURE, folder) as caption_from_there:
        from harness.reporting.figures import draw, titles  # slow, so the second process starts first

        shown = titles(results)
        captions = {name: draw(results, name, folder) for name in shown if name != SLOWEST_FIGURE}
        captions[SLOWEST_FIGURE] = caption_from_there() or draw(results, SLOWEST_FIGURE, folder)

    def image(name: str) -> str:
        return base64.b64encode(figure_paths(folder, name)[0].read_bytes()).decode()

    return [
        {"name": name, "title": title, "caption": captions[name], "image": image(name)}
        for name, title in shown.items()
    ]


def _setting(name: str, value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    unset = {"batch_size": "all rows", "target_loss": f"{TARGET_SHARE:.0%} of the initial loss"}
    return unset.get(name) if value is None else value


def _table(runs: pd.DataFrame, keys: list[str]) -> dict[str, Any]:
    by = [runs[key] for key in keys]
    columns = {"correct": (runs.verdict == "correct").groupby(by).sum()}
    for column, names in (("verdict", ("wrong", "inconclusive")), ("status", STATUSES)):
        columns |= {
            name: (runs[column] == name).groupby(by).sum() for name in names if (runs[column] == name).any()
        }
    finite = runs[runs.status != "diverged"].groupby(keys)
    steps = runs[runs.status == "converged"].groupby(keys).steps_to_converge
    columns["median steps, if converged"] = steps.median()
    medians = {"loss_manual": "final loss"}
    medians |= {name: name.replace("holdout_", "held-out ") for name in HELD_OUT if name in runs}
    columns |= {f"median {label}": finite[name].median() for name, label in medians.items()}
    columns |= {f"largest {name}": finite[name].max() for name in ("discrepancy", "drift")}
    table = pd.DataFrame(columns).reset_index()

    if "learning_rate" in keys:
        table["learning_rate"] = table.learning_rate.map(short_labels(runs.learning_rate.unique()))

    def text(column: str, value: Any) -> str:
        if isinstance(value, str):
            return value
        if pd.isna(value):
            return "\u2013"
        return f"{value:,.0f}" if "steps" in column or isinstance(value, int) else f"{value:.3g}"

    rows = [[text(*cell) for cell in row.items()] for row in table.head(MOST_TABLE_ROWS).to_dict("records")]
    return {"heads": [name.replace("_", " ") for name in table.columns], "rows": rows, "total": len(table)}
