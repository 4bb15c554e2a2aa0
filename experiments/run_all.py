"""Run every experiment afresh, and write README.md with its numbers taken from their tables."""

import time
from importlib import import_module
from pathlib import Path

import study

EXPERIMENTS = (
    "tutorial",
    "width",
    "depth",
    "learning_rate",
    "update_order",
    "precision",
    "checkers",
    "published",
    "trainability",
)
OPENING = """# Results

`python experiments/run_all.py` recomputes this folder and writes this page, with every measured number taken
from the tables. Each experiment is one script in [experiments/](../experiments), and its folder here has its
tables and its figure as PNG and PDF. The digits and PyTorch's checker need `pip install ".[digits,torch]"`.
"The tutorial" and "the deep class" are [two teaching texts](../docs/derivation.md#the-two-faulty-procedures).
"""


def write_up(out: Path) -> None:
    sections = [OPENING]
    for name in EXPERIMENTS:
        script = import_module(name)
        tables = ", ".join(
            f"[{path.name}]({name}/{path.name})" for path in sorted((out / name).glob("*.csv"))
        )
        sections.append(
            f"## {name}\n\n**{script.__doc__}**\n\n![The {name} experiment]({name}/{name}.png)\n\n"
            f"{script.finding(out / name)}\n\n*Limits.* {script.LIMITS}\n\nTables: {tables}\n"
        )
    (out / "README.md").write_text("\n".join(sections), "utf-8")


def run(out: Path, quick: bool) -> None:
    for name in EXPERIMENTS:
        began = time.monotonic()
        study.claim(out / name)
        import_module(name).run(out / name, quick)
        print(f"{name}: {time.monotonic() - began:.0f} s", flush=True)
    write_up(out)


if __name__ == "__main__":
    study.main(run)
