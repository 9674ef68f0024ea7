"""Getting a Dask client: the caller's own, one for an address, or one for a new local cluster."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security
from distributed.system import MEMORY_LIMIT

from fireproc.batch.work import Execution
from fireproc.errors import FireprocError, InputError
from fireproc.store.files import redact

MEMORY_PER_WORKER = 2e9
RECONNECT_SECONDS = 300.0
FAREWELL_SECONDS = 2.0

_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.worker-ttl": None,  # a laptop may sleep
}


class _OwnClient(Client):
    def __del__(self) -> None:
        """Dask's own would hold up Python's exit for a minute if Ctrl-C came while the scheduler was away."""


def briefly(action: Callable[[], object]) -> None:
    """Do a farewell that must not hold up Ctrl-C when the other side is gone."""

    def attempt() -> None:
        with suppress(Exception):
            action()

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(FAREWELL_SECONDS)


def fitting_workers() -> int:
    """How many the cores and the memory that this process may use have room for."""
    return max(1, min(CPU_COUNT, int(MEMORY_LIMIT / MEMORY_PER_WORKER)))


@contextmanager
def local_client(execution: Execution, batches: int) -> Iterator[Client]:
    """A cluster on 127.0.0.1. Its threads only watch over sandboxes, so it needs no processes of its own."""
    size = min(execution.workers or execution.gpus or fitting_workers(), execution.gpus or batches, batches)
    with ExitStack() as stack:
        # Dask's own `silence_logs` does not hold where the program has set up logging.
        chatter = logging.getLogger("distributed")
        stack.callback(chatter.setLevel, chatter.level)
        chatter.setLevel(logging.ERROR)
        with dask.config.set(_LOCAL_SETTINGS):
            cluster = LocalCluster(
                n_workers=1,
                threads_per_worker=size,
                processes=False,
                host="127.0.0.1",
                protocol="tls" if Security().require_encryption else "tcp",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                resources={"GPU": execution.gpus},
            )
        yield stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))


@contextmanager
def remote_client(scheduler: str | Client, again: bool) -> Iterator[Client]:
    """Connect; `again` waits for a scheduler that is being restarted."""
    if isinstance(scheduler, Client):
        while scheduler.status == "connecting":
            time.sleep(0.1)
        if scheduler.status != "running":
            raise FireprocError("the Dask client has lost its scheduler: connect again; finished work is kept")
        yield scheduler
        return
    client = _connect(scheduler, time.monotonic() + RECONNECT_SECONDS * again)
    try:
        yield client
    finally:
        briefly(client.close)


def _connect(address: str, deadline: float) -> Client:
    while True:
        try:
            return _OwnClient(address, set_as_default=False)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"cannot use the scheduler {redact(address)} ({error}): give it as tcp://HOST:PORT, "
                "or as tls://HOST:PORT with Dask's TLS settings"
            ) from None
        except (OSError, RuntimeError) as error:
            if time.monotonic() >= deadline:
                raise FireprocError(
                    f"cannot reach the Dask scheduler at {redact(address)} ({error}): start it and run again"
                ) from None
            time.sleep(1)
