"""A results folder, opened."""

import os
import shutil
import tempfile
import weakref
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from harness.edits import LEDGER
from harness.errors import InputError, one_of
from harness.evaluate import predict
from harness.folders import as_path
from harness.problem.network import Array
from harness.problem.prepared import Scaling, class_numbers
from harness.problem.weights import to_weights
from harness.sweeps.manifest import NAME, REPORT, TEMPORARY_PREFIX, read_manifest
from harness.sweeps.settings import KEYS
from harness.sweeps.summary import summary
from harness.training import packing
from harness.training.shape import SIDES

if TYPE_CHECKING:
    import pandas as pd

TABLES = ("runs", "history", "layers", "weights")


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """A sweep's tables, each read on first use. docs/results.md describes the columns."""

    folder: Path
    manifest: dict[str, Any]
    is_temporary: bool = False  # the folder goes with this object

    @cached_property
    def runs(self) -> "pd.DataFrame":
        return self.read("runs")

    @cached_property
    def history(self) -> "pd.DataFrame":
        return self.read("history")

    @cached_property
    def layers(self) -> "pd.DataFrame":
        return self.read("layers")

    def read(self, table: str, columns: list[str] | None = None, **equal: Any) -> "pd.DataFrame":
        """Some columns of the rows that match, without loading the rest: `read("layers", step=[0, 9])`."""
        frame = self.arrow(table, columns, **equal).to_pandas()
        return frame.astype({"steps_to_converge": "Int64"}) if "steps_to_converge" in frame else frame

    def arrow(self, table: str, columns: list[str] | None = None, **equal: Any) -> pa.Table:
        path = self.folder / f"{one_of('table', table, TABLES)}.parquet"
        now = read_manifest(self.folder)
        if now and any(now[part] != self.manifest[part] for part in ("grid", "settings", "data_digest")):
            raise InputError(
                f"{self.folder} now holds the tables of a later sweep. Open those with harness.load, or run "
                "the earlier sweep again, which trains nothing that is stored."
            )
        try:
            with pyarrow.parquet.ParquetFile(path) as file:
                known = file.schema_arrow.names
                for name in (*(columns or ()), *equal):
                    one_of(f"a column of {table}", name, known)
                if not equal:
                    return file.read(columns)
            filters = [(name, "in", np.ravel(values).tolist()) for name, values in equal.items()]
            return pyarrow.parquet.read_table(path, columns=columns, filters=filters)
        except (OSError, pa.ArrowException) as error:
            cause = str(error).partition("\n")[0] if path.exists() else "it is not there"
            raise InputError(
                f"{path}: cannot be read ({cause}). Running the sweep again rewrites it."
            ) from None

    def weights(
        self, width: int, depth: int, learning_rate: float, seed: int, *, twin: str = "manual"
    ) -> list[Any]:
        """One run's final weights, in the form that `predict` and `init` take."""
        run = dict(zip(KEYS, (width, depth, learning_rate, seed), strict=True))
        found = self.arrow("weights", ["sizes", one_of("twin", twin, SIDES)], **run)
        if not len(found):
            raise InputError(f"no run has {run}. The runs table lists them.")
        flat = found[twin][0].values.to_numpy()
        return to_weights(
            packing.from_flat(flat, found["sizes"][0].as_py(), self.manifest["settings"]["bias"])
        )

    def predict(
        self, rows: Any, width: int, depth: int, learning_rate: float, seed: int, *, twin: str = "manual"
    ) -> Array:
        """One run's prediction for raw rows: a DataFrame with the features' names, or (rows, features).

        The rows are encoded and scaled as the sweep's were. Each gets its class, or its target in the
        data's own units. A row with a missing cell gets None or NaN.
        """
        from harness.data.new_rows import class_values, encode

        if "notations" not in self.manifest["data"]:
            raise InputError(
                f"{self.folder} lacks its scaling. Run the same sweep again; no run is retrained."
            )
        data, scaling = self.manifest["data"], Scaling(**self.manifest["scaling"])
        x = scaling.inputs(encode(rows, data))
        network = {name: self.manifest["settings"][name] for name in ("activation", "output", "dtype")}
        with np.errstate(all="ignore"):
            outputs = predict(self.weights(width, depth, learning_rate, seed, twin=twin), x, **network)
        if not data["classes"]:
            targets = scaling.target_zero + outputs * np.asarray(scaling.target_unit)
            return targets[:, 0] if targets.shape[1] == 1 else targets
        classes = np.array(class_values(list(data["classes"])), object)[class_numbers(outputs.T)]
        return np.where(np.isnan(outputs).any(axis=1), np.array(None), classes)

    def findings(self) -> list[str]:
        """What the runs show, a sentence or two per question."""
        return summary(self.arrow("runs"), self.manifest)

    def __repr__(self) -> str:
        return "\n".join(self.findings())

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A copy or a pickle may outlive a temporary folder, so it takes the files along."""
        if not self.is_temporary:
            return super().__reduce_ex__(protocol)
        names = (NAME, LEDGER, "runs.csv", *(f"{table}.parquet" for table in TABLES))
        opened = {table: frame for table, frame in vars(self).items() if table in TABLES}
        return _from_files, ({name: (self.folder / name).read_bytes() for name in names},), opened


def load(folder: str | os.PathLike[str]) -> Results:
    """Open the folder that a sweep wrote. Nothing in it is run."""
    path = as_path("folder", folder)
    manifest = read_manifest(path)
    if manifest is None:
        raise InputError(f"{path}: expected the --out folder of a sweep, with its manifest.json.")
    if not manifest.get("complete"):
        raise InputError(f"{path}: this sweep has not finished. Run the same command again to resume it.")
    return Results(path.absolute(), manifest)


def load_temporary(folder: Path) -> Results:
    """Like `load`, but the folder is removed with the returned object."""
    results = replace(load(folder), is_temporary=True)
    weakref.finalize(results, _discard, folder)
    return results


def _discard(folder: Path) -> None:
    """Whoever drew a report was given its path, and may have kept nothing else."""
    if not (folder / REPORT).exists():
        shutil.rmtree(folder, ignore_errors=True)


def _from_files(files: dict[str, bytes]) -> Results:
    folder = Path(tempfile.mkdtemp(prefix=TEMPORARY_PREFIX))
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return load_temporary(folder)
