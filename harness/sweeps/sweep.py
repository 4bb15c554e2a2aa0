"""The sweep, from options to a results folder."""

import hashlib
import json
import logging
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import harness
from harness import limits
from harness.edits import publishing
from harness.errors import InputError, real_number, whole_number
from harness.folders import as_path, writing_to
from harness.options import make_setup
from harness.sweeps import settings as defaults
from harness.sweeps.manifest import TEMPORARY_PREFIX, has_trained, read_manifest, report_paths, write_manifest
from harness.sweeps.settings import Grid, Run, Settings, make_grid
from harness.text import counted

if TYPE_CHECKING:
    from harness.sweeps.results import Results

logger = logging.getLogger("harness")

WORKING_BYTES = 600e6  # JAX, its compiler and one window of the tables


def sweep(
    *,
    widths: int | Iterable[int] | None = None,
    depths: int | Iterable[int] | None = None,
    lrs: float | Iterable[float] = defaults.DEFAULT_LRS,
    seeds: int | Iterable[int] = defaults.DEFAULT_SEEDS,
    steps: int = defaults.DEFAULT_STEPS,
    records: int = defaults.DEFAULT_RECORDS,
    batch_size: int | None = None,
    target_loss: float | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    out: str | os.PathLike[str] | None = None,
    under: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> "Results":
    """Train a manual and an autodiff twin for every width, depth, learning rate and seed.

    `seeds=N` means seeds 0 to N - 1. The results go to the folder `out`, where a later call resumes or
    extends them; or to a folder in `under` that is named after the settings; or else to a temporary one
    that goes with the returned object, unless it holds a report. `scheduler` is a Dask address or client.
    `options` are the network and data options of docs/python.md. `harness.report` draws the figures.

    >>> results = sweep(widths=[2, 5], depths=1, lrs=0.5, seeds=3, steps=200)
    >>> results.runs.verdict.value_counts().to_dict()
    {'correct': 6}
    """
    sizes = (
        defaults.DEFAULT_WIDTHS if widths is None else widths,
        defaults.DEFAULT_DEPTHS if depths is None else depths,
    )
    grid = make_grid(*sizes, lrs, seeds)
    steps = whole_number("steps", steps, 0, limits.STEPS)
    records = min(whole_number("records", records, 2, limits.RECORDS), steps + 1)
    batch_size = None if batch_size is None else whole_number("batch_size", batch_size, 1, limits.ROWS)
    target_loss = None if target_loss is None else real_number("target_loss", target_loss, allow_zero=True)
    jobs = limits.jobs(jobs)
    setup = make_setup(**options)
    if (given := setup.given_hidden) is not None:
        fitting = make_grid(max(given, default=1), len(given), grid.lrs, grid.seeds)
        if (widths is not None and grid.widths != fitting.widths) or (
            depths is not None and grid.depths != fitting.depths
        ):
            raise InputError(
                f"init: the given weights fix the hidden sizes at {given}. Drop widths and depths."
            )
        grid = fitting
    settings = Settings(
        setup,
        steps,
        records,
        batch_size if batch_size and batch_size < setup.problem.rows else None,
        target_loss,
    )
    _require_room(settings, grid, 1 if scheduler else min(jobs, len(grid)))

    manifest = {
        "settings": settings.to_dict(),
        "grid": asdict(grid),
        "data": setup.dataset.to_dict() | {"summary": setup.dataset.one_line()},
        "data_digest": setup.problem.digest(),
        "scaling": setup.problem.scaling.to_dict(),
        "constant_loss": settings.constant_loss,
        "versions": {},
    }
    temporary = None
    if out is not None:
        folder = as_path("out", out)
    elif under is not None:
        digest = hashlib.sha256(json.dumps([manifest["settings"], manifest["data_digest"]]).encode())
        folder = as_path("under", under) / f"{Path(setup.dataset.name).stem}-{digest.hexdigest()[:8]}"
    else:
        temporary = tempfile.mkdtemp(prefix=TEMPORARY_PREFIX)
        folder = Path(temporary)
    if "data" in options:
        for line in (setup.dataset.one_line(), *setup.dataset.notices):
            logger.log(
                logging.WARNING if setup.dataset.dropped_rows or setup.dataset.left_out else logging.INFO,
                line,
            )

    from harness.sweeps.results import load, load_temporary

    try:
        with writing_to(folder):
            _fill(folder, manifest, settings, grid, jobs, scheduler, progress)
        return load_temporary(folder) if temporary else load(folder)
    except BaseException:
        if temporary:
            shutil.rmtree(temporary, ignore_errors=True)
        raise


def _require_room(settings: Settings, grid: Grid, workers: int) -> None:
    for depth in grid.depths:
        settings.setup.network.activations(depth + 1)
    rows = len(grid) * settings.records * (sum(grid.depths) // len(grid.depths) + 1)
    limits.at_most("rows in the layers table", rows, limits.TABLE_ROWS, "Try fewer runs or --records.")
    largest = settings.hidden(grid.widths[-1], grid.depths[-1])
    settings.setup.require_size(
        largest, copies=30 * workers, row_copies=10 * workers, fixed=WORKING_BYTES + 600 * len(grid)
    )


def _fill(
    folder: Path,
    manifest: dict[str, Any],
    settings: Settings,
    grid: Grid,
    jobs: int,
    scheduler: Any,
    progress: bool,
) -> None:
    """Train the runs that the folder lacks, then write the tables of the whole grid."""
    from harness.sweeps.store import open_store

    with open_store(folder, manifest) as store:
        from harness.sweeps.cluster import cluster_workers
        from harness.sweeps.execute import execute, local_workers
        from harness.sweeps.plan import plan
        from harness.sweeps.tables import LARGE_TABLES, has_tables, write_tables

        runs, before = grid.runs(), read_manifest(folder) or {}
        is_another_grid = before["grid"] != manifest["grid"]
        if is_another_grid and has_trained(before) and has_tables(folder):
            _require_stored(folder, set(Grid(**before["grid"]).runs()).difference(runs, store.places))
        missing = [run for run in runs if run not in store.places]
        if kept := len(runs) - len(missing):
            logger.info("Found %s stored; %s to train.", counted(kept, "run"), f"{len(missing):,}")
        if others := len(store.places) - kept:
            logger.info(
                "%s outside this grid stay stored, but are not in its tables.", counted(others, "run")
            )
        manifest = manifest | {"versions": before["versions"], "device": before.get("device")}
        if missing or not has_trained(before):
            resumed = store.unfinished(missing, settings)
            started = {run for job in resumed for run in job.runs}
            if started:
                logger.info("Resuming %s from checkpoints.", counted(len(started), "run"))
            with (
                local_workers(settings, jobs)
                if scheduler is None
                else cluster_workers(settings, scheduler) as workers
            ):
                fresh = plan(
                    settings,
                    grid,
                    [run for run in missing if run not in started],
                    max(1, workers.size()),
                    workers.on_cpu,
                )
                execute(settings, [*resumed, *fresh], workers, store, progress)
            manifest |= {"versions": _versions(), "device": workers.device}

        outdated = report_paths(folder) if is_another_grid else []
        with publishing(folder, removed=outdated, unwatched=LARGE_TABLES) as staged:
            write_tables(staged, store, settings, runs)
            if is_another_grid:  # until all the tables are in place
                write_manifest(folder, before | {"complete": False})
        write_manifest(folder, manifest | {"complete": True})


def _require_stored(folder: Path, only_in_tables: set[Run]) -> None:
    if only_in_tables:
        lost = counted(len(only_in_tables), "run")
        raise InputError(
            f"{folder}: this grid's tables would replace the only copy of {lost}, which store/ lacks. "
            "Choose another --out, or a grid that includes the earlier one."
        )


def _versions() -> dict[str, str]:
    libraries = {name: sys.modules[name].__version__ for name in ("jax", "jaxlib", "numpy", "pyarrow")}
    return {"gradient-harness": harness.__version__, "python": platform.python_version(), **libraries}
