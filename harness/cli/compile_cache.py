"""Keep compiled kernels between commands."""

import os
from contextlib import suppress

import platformdirs

MOST_BYTES = 200_000_000


def use_private_cache() -> None:
    """Whoever can write to the cache can run code as this user, so it is used only if no one else can.

    JAX reads these variables when it is imported. A cache that the user has set up is left alone.
    """
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    folder = platformdirs.user_cache_path("gradient-harness", appauthor=False)
    with suppress(OSError):  # without a cache, commands are only slower
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = folder.stat()
        if os.name == "nt" or (found.st_uid == os.getuid() and not found.st_mode & 0o077):
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
            os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(MOST_BYTES))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
