"""Keep what a user has changed in a file that we are about to write again."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.folders import as_typed, replacing, write_text
from harness.text import listed

logger = logging.getLogger("harness")

LEDGER = ".written.json"  # each file's digest, as we left it
KEPT = "kept"


@contextmanager
def keeping_edits(folder: Path, paths: Sequence[Path], subject: str = "") -> Iterator[None]:
    """Around a block that replaces or removes these files, copy to kept/ any that are not as we left them.

    Files that were written about another `subject` are kept too.
    """

    def digests() -> dict[str, str]:
        return {path.name: _digest(path, subject) for path in paths if path.is_file()}

    before, written = digests(), _read_ledger(folder)
    if changed := [path for path in paths if before.get(path.name) not in (None, written.get(path.name))]:
        for path in changed:
            _keep(path, folder / KEPT / f"{path.stem}-{before[path.name][:8]}{path.suffix}")
        names = listed(path.name for path in changed)
        logger.warning(
            "Copied to %s, so that no edit or other work is lost: %s.", as_typed(folder / KEPT), names
        )
    try:
        yield
    finally:  # what an interrupted block has written is ours too
        write_text(folder / LEDGER, json.dumps(_read_ledger(folder) | digests()))


def _digest(path: Path, subject: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(ascii(subject).encode())).hexdigest()


def _read_ledger(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / LEDGER).read_bytes()))
    except FileNotFoundError, ValueError, TypeError:  # then every file is kept
        return {}


def _keep(path: Path, copy: Path) -> None:
    if not copy.exists():  # or the user may have edited that too
        copy.parent.mkdir(exist_ok=True)
        with replacing(copy) as temporary:
            shutil.copyfile(path, temporary)
