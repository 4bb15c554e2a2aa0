"""The largest requests that are accepted, all well above real use."""

import os
from pathlib import Path

from harness.errors import InputError, whole_number

RUNS = 1_000_000
STEPS = 10**9
RECORDS = 100_000
WIDTH = 65_536
DEPTH = 256
PARAMETERS = 50_000_000
ROWS = 5_000_000
COLUMNS = 20_000
CELLS = 100_000_000
CLASSES = 1_000
FILE_BYTES = 500_000_000
TABLE_ROWS = 2_000_000_000
SEED = 2**32 - 1
JOBS = 1024


def cores() -> int:
    return os.process_cpu_count() or 1


def jobs(wanted: int | None) -> int:
    return cores() if wanted is None else whole_number("jobs", wanted, 1, JOBS)


def at_most(what: str, count: int, limit: int, advice: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}. {advice}")


def require_memory(needed: float, advice: str) -> None:
    """Refuse work that would not fit in what the machine, a container or `ulimit -v` leaves."""
    import psutil

    free = [psutil.virtual_memory().available]
    process = psutil.Process()
    if hasattr(process, "rlimit"):
        address_space = process.rlimit(psutil.RLIMIT_AS)[0]
        if address_space != psutil.RLIM_INFINITY:
            free.append(address_space - process.memory_info().vms)
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (cap := container.read_text().strip()).isdigit():
        free.append(int(cap) - process.memory_info().rss)
    if needed > min(free):
        raise InputError(
            f"This needs about {needed / 1e9:.1f} GB of memory and {max(min(free), 0) / 1e9:.1f} GB is free. "
            + advice
        )
