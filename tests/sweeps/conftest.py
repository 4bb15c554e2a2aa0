from contextlib import contextmanager

import pytest

from harness.sweeps import slices
from harness.sweeps.store import Store


@pytest.fixture
def interrupted():
    """In this block a sweep stores every call, and must be stopped at the first checkpoint `when` accepts."""

    @contextmanager
    def block(when):
        def stopping(store, job, checkpoint=Store.checkpoint):
            checkpoint(store, job)
            if when(store, job):
                raise KeyboardInterrupt

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(slices, "SLICE_SECONDS", 0)
            patch.setattr(Store, "checkpoint", stopping)
            with pytest.raises(KeyboardInterrupt):
                yield patch

    return block
