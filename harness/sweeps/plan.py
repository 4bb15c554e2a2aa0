"""Split a grid into jobs that keep every worker busy."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import batched

from harness.sweeps.job import Job, with_legs
from harness.sweeps.settings import Grid, Run, Settings
from harness.sweeps.shaping import choose_shapes, most_job_runs, work_seconds
from harness.training import cost
from harness.training.shape import Shape

JOBS_PER_WORKER = 8
USUAL_JOB_SECONDS, LEAST_JOB_SECONDS = 4.0, 0.8


def plan(settings: Settings, grid: Grid, missing: Sequence[Run], workers: int, on_cpu: bool) -> list[Job]:
    """Jobs for the missing runs, longest first.

    Shapes follow from the whole grid, so a resumed or distributed sweep rounds as an unbroken one does.
    """
    groups = _groups(settings, grid, missing, on_cpu)
    total = sum(work_seconds(settings, shape, len(runs)) for shape, runs in groups.items())
    per_worker = min(JOBS_PER_WORKER, 1 + total // (workers * USUAL_JOB_SECONDS))
    job_seconds = max(total / (per_worker * workers), LEAST_JOB_SECONDS)

    jobs = [
        job for shape, runs in groups.items() for job in _jobs(settings, shape, runs, job_seconds, workers)
    ]
    sharing = Counter(job.shape for job in jobs)

    def seconds(job: Job) -> float:
        compiling = cost.compile_seconds(job.shape) / sharing[job.shape]
        return compiling + work_seconds(settings, job.shape, len(job.runs))

    return sorted(jobs, key=seconds, reverse=True)


def _groups(settings: Settings, grid: Grid, missing: Sequence[Run], on_cpu: bool) -> dict[Shape, list[Run]]:
    """Each shape's runs, in the order of their tiles. Only runs that fill a tile share its mini-batches."""
    shapes_at = partial(choose_shapes, settings, grid, on_cpu=on_cpu)
    groups, left_over = _by_shape(missing, shapes_at), []
    for shape in [shape for shape in groups if shape.one_seed]:
        groups[shape], rest = _whole_tiles(groups[shape], shape.tile_runs)
        left_over += rest
    for shape, runs in _by_shape(left_over, partial(shapes_at, share_batches=False)).items():
        groups[shape] += runs
    return {shape: runs for shape, runs in groups.items() if runs}


def _by_shape(runs: Sequence[Run], shapes_at: Callable[[int], dict[int, Shape]]) -> dict[Shape, list[Run]]:
    """`shapes_at(depth)` gives each width's shape."""
    shapes_at, by_size = cache(shapes_at), defaultdict(list)
    for run in runs:
        by_size[run.width, run.depth].append(run)
    groups: dict[Shape, list[Run]] = defaultdict(list)
    for (width, depth), alike in by_size.items():
        groups[shapes_at(depth)[width]] += alike
    return groups


def _whole_tiles(runs: list[Run], tile_runs: int) -> tuple[list[Run], list[Run]]:
    """Seed by seed, the runs that fill whole tiles; and the rest, which only an extended grid has.

    The rest are each seed's last, so they stay the same runs whichever jobs finish before a resume.
    """
    by_seed, whole, rest = defaultdict(list), [], []
    for run in runs:
        by_seed[run.seed].append(run)
    for alike in by_seed.values():
        count = len(alike) // tile_runs * tile_runs
        whole += alike[:count]
        rest += alike[count:]
    return whole, rest


def _jobs(settings: Settings, shape: Shape, runs: list[Run], job_seconds: float, workers: int) -> list[Job]:
    """Equal shares of the tiles. In a job, the runs of a width are neighbours, to be measured together."""
    all_tiles = math.ceil(len(runs) / shape.tile_runs)
    most_tiles = max(1, most_job_runs(settings, shape) // shape.tile_runs)
    shares = round(work_seconds(settings, shape, len(runs)) / job_seconds)
    if shape.compiled_records:  # no spare core can help such a job
        shares = workers * math.ceil(max(shares, 1) / workers)
    count = max(shares, math.ceil(all_tiles / most_tiles))
    sized = with_legs(settings, replace(shape, tiles=math.ceil(all_tiles / count)))
    return [
        Job(sized, sorted(own, key=lambda run: run.width))
        for own in batched(runs, sized.capacity, strict=False)
    ]
