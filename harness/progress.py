"""The progress bar, shown only on a terminal."""

from threading import RLock
from typing import Any

from tqdm import tqdm


class ProgressBar(tqdm):
    def __init__(self, *arguments: Any, wanted: bool = True, **options: Any) -> None:
        super().__init__(*arguments, disable=None if wanted else True, leave=False, **options)


# tqdm's own lock starts a helper process, which reports a leak when the command exits without tidying up.
ProgressBar.set_lock(RLock())
