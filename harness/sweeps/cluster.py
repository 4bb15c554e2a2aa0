"""The same jobs on a Dask cluster."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import harness
from harness.errors import InputError
from harness.sweeps.execute import Workers, device_name
from harness.sweeps.settings import Settings
from harness.sweeps.slices import advance

logger = logging.getLogger("harness")

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


def _environment() -> tuple[str, str]:
    import jax

    return f"gradient-harness {harness.__version__} with JAX {jax.__version__}", device_name()


async def _shake_hands(address: str) -> None:
    """Dask's own timeout leaves out the handshake, so a client would wait for ever on a dashboard's port."""
    from distributed import Security, comm

    connecting = comm.connect(address, CONNECT_SECONDS, **Security().get_connection_args("client"))
    await (await asyncio.wait_for(connecting, CONNECT_SECONDS + 1)).close()


@contextmanager
def cluster_workers(settings: Settings, scheduler: Any) -> Iterator[Workers]:
    """`scheduler` is an address, or a `distributed.Client` that stays open afterwards."""
    try:
        import dask
        import distributed
    except ImportError:
        raise InputError(
            'scheduler: Dask is not installed. Run pip install ".[dask]" in the clone.'
        ) from None

    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            if not isinstance(scheduler, str) or not scheduler.strip():
                raise InputError(
                    f"scheduler: expected an address or a distributed.Client; got {scheduler!r}."
                )
            try:
                with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs an event loop
                    thread.submit(asyncio.run, _shake_hands(scheduler)).result()
                client = stack.enter_context(
                    distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
                )
            except (OSError, ValueError) as error:
                raise InputError(
                    f"scheduler: cannot connect to {scheduler} ({str(error) or 'no answer'}). Check that it "
                    "runs, and that this is its own port, not its dashboard's."
                ) from None
        try:
            if not client.nthreads():
                logger.warning("Waiting up to %s s for a Dask worker.", WORKER_SECONDS)
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
            environments = client.run(_environment)
        except TimeoutError:
            raise InputError("scheduler: it has no workers. Start one with dask worker ADDRESS.") from None
        except ImportError as error:
            raise InputError(
                f"scheduler: a worker lacks gradient-harness or JAX ({error}). Install it there."
            ) from None
        here = _environment()[0]
        for address, (versions, _) in environments.items():
            if versions != here:
                raise InputError(
                    f"scheduler: worker {address} has {versions}; this is {here}. Install the same."
                )

        # Held by the scheduler, unlike scattered data, so it outlives any worker.
        shared = client.compute(dask.delayed(settings, traverse=False))
        executor = client.get_executor(pure=False)
        stack.callback(executor.shutdown, wait=False)
        device = min(device for _, device in environments.values())
        yield Workers(
            sum(client.nthreads().values()), device, lambda job, _: executor.submit(advance, shared, job)
        )
