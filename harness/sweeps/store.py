"""Finished runs and checkpoints on disk. Every file is written whole or not at all."""

import hashlib
import json
import logging
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from harness.errors import InputError
from harness.folders import replacing, require_unused
from harness.sweeps.job import Job, single_run, with_legs
from harness.sweeps.lock import locked
from harness.sweeps.manifest import differences, has_trained, identity, read_manifest, write_manifest
from harness.sweeps.settings import KEYS, Run, Settings
from harness.training.shape import SWITCHES

logger = logging.getLogger("harness")


@contextmanager
def open_store(folder: Path, manifest: dict[str, Any]) -> Iterator[Store]:
    """Claim a new or empty folder, or one that holds runs with the same settings and data."""
    if read_manifest(folder) is None:
        require_unused(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        stored = read_manifest(folder)
        if stored is None or not (has_trained(stored) or any(folder.glob("store/[!.]*"))):  # nothing to lose
            write_manifest(folder, {**manifest, "complete": False})
        elif found := differences(stored, manifest):
            raise InputError(f"{folder} holds another sweep: {'; '.join(found)}. Choose another --out.")
        yield Store(folder / "store", manifest)


def _read(path: Path) -> pa.Table:
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


def _runs_in(table: pa.Table) -> list[Run]:
    return list(map(Run._make, zip(*(table[key].to_pylist() for key in KEYS), strict=True)))


class Store:
    """One Arrow file per finished job, and one NumPy archive per job under way. Each names its sweep."""

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        folder.mkdir(exist_ok=True)
        self.folder, self.manifest, self.identity = folder, manifest, identity(manifest)
        self.places: dict[Run, tuple[Path, int]] = {}
        for path in sorted(folder.glob("*.arrow")):
            try:
                table = _read(path)
                self._require_own(path, (table.schema.metadata or {}).get(b"sweep", b"").decode())
                self._index(path, _runs_in(table))
            except pa.ArrowException, KeyError, OSError:
                logger.warning("%s is damaged. Any of its runs that this grid has are trained again.", path)

    def _require_own(self, path: Path, sweep: str) -> None:
        """A file that names no sweep is taken on the manifest's word."""
        if sweep not in ("", self.identity) and (found := differences(json.loads(sweep), self.manifest)):
            raise InputError(
                f"{path} is from another sweep than its folder's manifest: {'; '.join(found)}. Was one "
                "folder copied over another? Move the other sweep's files away."
            )

    def _index(self, path: Path, runs: Sequence[Run]) -> None:
        self.places.update((run, (path, row)) for row, run in enumerate(runs))

    def _path(self, job: Job, suffix: str) -> Path:
        return self.folder / (hashlib.sha256(np.array(job.runs).tobytes()).hexdigest()[:20] + suffix)

    def add(self, job: Job, table: pa.Table) -> None:
        path, table = self._path(job, ".arrow"), table.replace_schema_metadata({"sweep": self.identity})
        with (
            replacing(path) as temporary,
            pa.OSFile(str(temporary), "wb") as file,
            pa.ipc.new_file(file, table.schema) as writer,
        ):
            writer.write_table(table)
        self._index(path, job.runs)
        self._path(job, ".npz").unlink(missing_ok=True)

    def take(self, runs: Sequence[Run]) -> pa.Table:
        places = [self.places[run] for run in runs]
        tables = {path: _read(path) for path in dict.fromkeys(path for path, _ in places)}
        # Stretches of neighbouring rows, because Arrow's own `take` copies a list number by number.
        stretches, taken = [], 0
        for (path, offset), alike in groupby((path, row - n) for n, (path, row) in enumerate(places)):
            stretches.append(tables[path].slice(offset + taken, len(list(alike))))
            taken += len(stretches[-1])
        return pa.concat_tables(stretches).replace_schema_metadata()

    def checkpoint(self, job: Job) -> None:
        layout = [job.shape.lanes, job.shape.stacked, job.shape.tiles, *job.shape.sizes]
        switches = [name for name in SWITCHES if getattr(job.shape, name)]
        with replacing(self._path(job, ".npz")) as temporary:  # the keys are those of format 1
            about: dict[str, Any] = {
                "runs": job.runs,
                "layout": layout,
                "effort": switches,
                "sweep": self.identity,
            }
            np.savez(temporary, **about, **job.state)

    def unfinished(self, missing: Sequence[Run], settings: Settings) -> list[Job]:
        """The checkpointed jobs that consist of missing runs."""
        jobs, free = [], set(missing)
        for path in sorted(self.folder.glob("*.npz")):
            try:
                with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                    state = dict(archive)
                lanes, stacked, tiles, *sizes = state.pop("layout").tolist()
                stored = list(state.pop("effort", ()))
                runs = [Run(int(w), int(d), lr, int(seed)) for w, d, lr, seed in state.pop("runs").tolist()]
            except zipfile.BadZipFile, ValueError, KeyError, EOFError:
                logger.warning("%s is damaged; its runs start again.", path)
                continue
            self._require_own(path, str(state.pop("sweep", "")))
            if free.issuperset(runs):
                free.difference_update(runs)
                switches: dict[str, Any] = {name: name in stored for name in SWITCHES}
                shape = replace(
                    single_run(settings, tuple(sizes)),
                    lanes=lanes,
                    stacked=bool(stacked),
                    tiles=tiles,
                    **switches,
                )
                jobs.append(Job(with_legs(settings, shape), runs, state))
            elif all(run in self.places for run in runs):
                path.unlink()
        return jobs
