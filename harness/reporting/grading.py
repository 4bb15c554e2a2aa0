"""The table and the page for a folder of checked submissions."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.checking.result import Check
from harness.edits import publishing
from harness.folders import as_path, require_unused, write_text, writing_to
from harness.manual.faults import FIXES
from harness.reporting.html import write_page
from harness.text import counted, printable, spreadsheet_text

TABLE, PAGE = "checks.csv", "checks.html"
MARKER = ".harness-checks"  # says that the two files are ours to replace


def _groups(checks: Sequence[Check]) -> dict[str, list[Check]]:
    """Each file under each of its faults, the commonest first; then the other outcomes."""
    groups = defaultdict(list)
    for check in checks:
        for name in check.faults or ["wrong, cause not named" if check.verdict == "wrong" else check.verdict]:
            groups[name].append(check)
    return dict(
        sorted(groups.items(), key=lambda item: (item[0] not in FIXES, item[0] == "correct", -len(item[1])))
    )


def _tally(checks: Sequence[Check]) -> str:
    counts = Counter(check.verdict for check in checks)
    return (
        f"{counted(len(checks), 'file')}: "
        f"{', '.join(f'{count} {name}' for name, count in counts.most_common())}."
    )


def write_grading(out: object, checked: Path, run_checks: Callable[[], list[Check]]) -> list[Check]:
    """Refuse a bad folder before the checks run, then write checks.csv and checks.html into it."""
    folder = as_path("out", out)
    if not (folder / MARKER).exists():
        require_unused(folder)
    checks = run_checks()
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(["file", "verdict", "faults", "wrong_layers", "network", "summary", "notes"])
    for check in checks:
        layers = " ".join(map(str, check.wrong_layers))
        cells = [
            check.file,
            check.verdict,
            " ".join(check.faults),
            layers,
            check.network,
            check.summary,
            " ".join(check.notes),
        ]
        writer.writerow(spreadsheet_text(printable((cell or "").replace("\n", " "))) for cell in cells)
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARKER).touch()
        with publishing(folder, subject=str(checked.resolve())) as staged:
            write_text(staged / TABLE, table.getvalue())
            write_page(
                staged / PAGE, "checks.html", tally=_tally(checks), groups=_groups(checks), fixes=FIXES
            )
    return checks


def summarise(checks: Sequence[Check], out: Path | str) -> str:
    faults = [
        f"  {len(group):>4}  {name}" for name, group in _groups(checks).items() if group[0].verdict == "wrong"
    ]
    return printable(
        "\n".join([_tally(checks), *faults, f"Table: {Path(out, TABLE)}", f"Page: {Path(out, PAGE)}"])
    )
