"""The same jobs on a Dask cluster."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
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
RESUMING = "The same command resumes the sweep, with or without a cluster."


def _environment() -> tuple[str, str]:
    import jax

    return f"gradient-harness {harness.__version__} with JAX {jax.__version__}", device_name()


async def _shake_hands(address: str) -> None:
    """Dask's own timeout leaves out the handshake, so a client would wait for ever on a dashboard's port."""
    from distributed import Security, comm

    connecting = comm.connect(address, CONNECT_SECONDS, **Security().get_connection_args("client"))
    await (await asyncio.wait_for(connecting, CONNECT_SECONDS + 1)).close()


def _connect(scheduler: Any) -> Any:
    from distributed import Client

    if not isinstance(scheduler, str) or not scheduler.strip():
        raise InputError(f"scheduler: expected an address or a distributed.Client; got {scheduler!r}.")
    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs an event loop
            thread.submit(asyncio.run, _shake_hands(scheduler)).result()
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"scheduler: cannot connect to {scheduler} ({str(error) or 'no answer'}). Check that it "
            "runs, and that this is its own port, not its dashboard's."
        ) from None


class _Roll:
    """The cluster's workers. Each is checked when it is first seen."""

    def __init__(self, client: Any) -> None:
        self.client, self.is_waiting = client, False
        self.devices: dict[str, str] = {}
        try:
            if not client.nthreads():
                logger.warning("Waiting up to %s s for a Dask worker.", WORKER_SECONDS)
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError("scheduler: it has no workers. Start one with dask worker ADDRESS.") from None
        self.threads()

    def threads(self) -> int:
        workers = self.client.scheduler_info(n_workers=-1).get("workers", {})
        if new := [address for address in workers if address not in self.devices]:
            self._admit(new)
        count = sum(worker["nthreads"] for worker in workers.values() if worker["status"] == "running")
        if not count and not self.is_waiting:
            state = "paused, as when short of memory" if workers else "gone"
            logger.warning("Every Dask worker is %s. Waiting for one; Ctrl-C keeps the finished work.", state)
        self.is_waiting = not count
        return int(count)

    def _admit(self, addresses: list[str]) -> None:
        here = _environment()[0]
        for address, answer in self.client.run(_environment, workers=addresses, on_error="return").items():
            if isinstance(answer, ImportError):
                raise InputError(
                    f"scheduler: worker {address} lacks gradient-harness or JAX ({answer}). Install it there."
                )
            if isinstance(answer, Exception):  # it has left again
                continue
            versions, self.devices[address] = answer
            if versions != here:
                raise InputError(
                    f"scheduler: worker {address} has {versions}; this is {here}. Install the same."
                )


@contextmanager
def cluster_workers(settings: Settings, scheduler: Any) -> Iterator[Workers]:
    """`scheduler` is an address, or a `distributed.Client` that stays open afterwards."""
    try:
        import dask
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise InputError(
            'scheduler: Dask is not installed. Run pip install ".[dask]" in the clone.'
        ) from None

    with ExitStack() as stack:
        client = scheduler if isinstance(scheduler, Client) else stack.enter_context(_connect(scheduler))
        if client.status != "running":
            raise InputError(f"scheduler: this client is {client.status}. Make a new one.")
        try:
            roll = _Roll(client)
            # Held by the scheduler, unlike scattered data, so it outlives any worker.
            shared = client.compute(dask.delayed(settings, traverse=False))
            executor = client.get_executor(pure=False)
            stack.callback(lambda: client.status == "running" and executor.shutdown(wait=False))
            device = min(roll.devices.values(), default="cpu")
            yield Workers(roll.threads, device, lambda job, _: executor.submit(advance, shared, job))
        except KilledWorker:
            raise InputError(
                f"scheduler: workers keep dying on one job. Give each more memory, 1 GB at least. {RESUMING}"
            ) from None
        except (Exception, asyncio.CancelledError) as error:
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise InputError(f"scheduler: it has stopped, or cancelled the work. {RESUMING}") from None
