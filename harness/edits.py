"""Put new files into a user's folder together, and keep what the user has changed in the old ones."""

import hashlib
import json
import logging
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.folders import as_typed, replacing, temporary_name, write_text
from harness.text import listed

logger = logging.getLogger("harness")

LEDGER = ".written.json"  # by name, the digests of a file's last two versions of ours
KEPT = "kept"


@contextmanager
def publishing(
    folder: Path, *, removed: Sequence[Path] = (), unwatched: Collection[str] = (), subject: str = ""
) -> Iterator[Path]:
    """Yield an empty folder. If the block succeeds, its files replace those of `folder`, and `removed` go.

    Any old file that is not as we left it is copied to kept/ first, unless its name is `unwatched`.
    So is one that was written about another `subject`.
    """
    with tempfile.TemporaryDirectory(prefix=temporary_name(), dir=folder) as name:
        yield (staged := Path(name))
        new = {folder / path.relative_to(staged): path for path in staged.rglob("[!.]*") if path.is_file()}
        watched = {path: new.get(path) for path in sorted([*removed, *new]) if path.name not in unwatched}
        _keep_edits(folder, watched, subject)
        for path in removed:
            path.unlink(missing_ok=True)
        for path, successor in new.items():
            path.parent.mkdir(exist_ok=True)
            with replacing(path) as temporary:  # a subfolder may be a link to another disk
                successor.move(temporary)


def _keep_edits(folder: Path, successors: dict[Path, Path | None], subject: str) -> None:
    """The ledger then has both versions of each file, since a kill may leave either."""
    ledger, edited = _read_ledger(folder), []
    for path, successor in successors.items():
        ours = [_digest(successor, subject)] if successor else []
        if path.is_file() and (found := _digest(path, subject)) not in ours:
            if found in ledger.get(path.name, ()):
                ours.append(found)
            else:
                _keep(path, folder / KEPT / f"{path.stem}-{found[:8]}{path.suffix}")
                edited.append(path.name)
        ledger[path.name] = ours
    if edited:
        kept = as_typed(folder / KEPT)
        logger.warning("Copied to %s, so that no edit or other work is lost: %s.", kept, listed(edited))
    write_text(folder / LEDGER, json.dumps(ledger))


def _digest(path: Path, subject: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(ascii(subject).encode())).hexdigest()


def _read_ledger(folder: Path) -> dict[str, list[str]]:
    try:
        return dict(json.loads((folder / LEDGER).read_bytes()))
    except FileNotFoundError, ValueError, TypeError:  # then every file that changes is kept
        return {}


def _keep(path: Path, copy: Path) -> None:
    if not copy.exists():  # or the user may have edited that too
        copy.parent.mkdir(exist_ok=True)
        with replacing(copy) as temporary:
            shutil.copyfile(path, temporary)
