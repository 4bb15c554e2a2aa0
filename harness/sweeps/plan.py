"""Split a grid into jobs that keep every worker busy."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.sweeps.job import Job, with_legs
from harness.sweeps.settings import Grid, Run, Settings
from harness.sweeps.shaping import choose_shapes, most_job_runs, work_seconds
from harness.training import cost
from harness.training.batches import places_by_seed
from harness.training.shape import Shape

JOBS_PER_WORKER = 8
USUAL_JOB_SECONDS, LEAST_JOB_SECONDS = 4.0, 0.8


def plan(settings: Settings, grid: Grid, missing: Sequence[Run], workers: int, on_cpu: bool) -> list[Job]:
    """Jobs for the missing runs, longest first.

    Shapes follow from the whole grid, so a resumed or distributed sweep rounds as an unbroken one does.
    """
    shapes = {depth: choose_shapes(settings, grid, depth, on_cpu) for depth in grid.depths}
    by_size = defaultdict(list)
    for run in missing:
        by_size[run.width, run.depth].append(run)
    groups: dict[Shape, list[Run]] = defaultdict(list)
    for (width, depth), runs in by_size.items():
        groups[shapes[depth][width]] += runs
    total = sum(work_seconds(settings, shape, len(runs)) for shape, runs in groups.items())
    per_worker = min(JOBS_PER_WORKER, 1 + total // (workers * USUAL_JOB_SECONDS))
    job_seconds = max(total / (per_worker * workers), LEAST_JOB_SECONDS)

    jobs = [job for shape, runs in groups.items() for job in _jobs(settings, shape, runs, job_seconds)]
    sharing = Counter(job.shape for job in jobs)

    def seconds(job: Job) -> float:
        compiling = cost.compile_seconds(job.shape) / sharing[job.shape]
        return compiling + work_seconds(settings, job.shape, len(job.runs))

    return sorted(jobs, key=seconds, reverse=True)


def _jobs(settings: Settings, shape: Shape, runs: list[Run], job_seconds: float) -> list[Job]:
    """Equal shares of the tiles that the runs fill. In a job, runs keep their order."""
    seeds = np.array([run.seed for run in runs])
    places = places_by_seed(seeds, shape.tile_runs) if shape.one_seed else np.arange(len(runs))
    all_tiles = int(places.max()) // shape.tile_runs + 1
    most_tiles = max(1, most_job_runs(settings, shape) // shape.tile_runs)
    shares = round(work_seconds(settings, shape, len(runs)) / job_seconds)
    count = max(shares, math.ceil(all_tiles / most_tiles))
    sized = with_legs(settings, replace(shape, tiles=math.ceil(all_tiles / count)))
    members = defaultdict(list)
    for run, number in zip(runs, (places // sized.capacity).tolist(), strict=True):
        members[number].append(run)
    return [Job(sized, own) for own in members.values()]
