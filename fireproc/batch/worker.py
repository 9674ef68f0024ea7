"""The part of the map that lives in a Dask worker: its copy of the job, and a sandbox for each busy thread."""

import asyncio
import os
import pickle
import threading
import time
import uuid
import zlib
from dataclasses import dataclass
from typing import Any

from fireproc import __version__
from fireproc.batch.sandbox import Sandbox, WorkerLostError
from fireproc.errors import FireprocError, InputError
from fireproc.store.files import exists, redact, remove, write_bytes

IDLE_SECONDS = 120.0
"""A job that has had no task for this long is dropped, as its client may have been killed."""
ADMISSION_SECONDS = 5.0


@dataclass(frozen=True)
class Job:
    token: str
    work: bytes
    item_timeout: float
    on_gpu: bool
    inputs: tuple[str, ...]
    """Files that the worker must see."""
    marker: str | None
    """A file that the client wrote in the output folder."""


class Pool:
    def __init__(self, job: Job, cards: list[str]) -> None:
        self.job = job
        self.cards = cards
        self.sandboxes: list[Sandbox] = []
        self.idle: list[Sandbox] = []
        self.last_used = time.monotonic()

    def take(self) -> Sandbox:
        if not self.idle:
            # Dask's resources count tasks and do not pick the card.
            card = self.cards[len(self.sandboxes) % len(self.cards)] if self.cards else None
            self.sandboxes.append(Sandbox(self.job.work, self.job.item_timeout, card))
            return self.sandboxes[-1]
        return self.idle.pop()

    def give_back(self, sandbox: Sandbox) -> None:
        self.idle.append(sandbox)
        self.last_used = time.monotonic()

    def abandoned(self) -> bool:
        return len(self.idle) == len(self.sandboxes) and time.monotonic() - self.last_used > IDLE_SECONDS


_pools: dict[str, Pool] = {}
_changed = threading.Condition()


def _visible_cards(count: int) -> list[str]:
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (named.split(",") if named else [str(index) for index in range(count)])[:count]


async def admit(version: str, job: bytes, dask_worker: Any) -> str | int:
    """Check this worker and give it the pickled job. Return what is wrong with it, or else its number of GPUs."""
    if version != __version__:
        return f"runs fireproc {__version__}, and this is {version}: install the same version on every worker"
    gpus = int(dask_worker.state.total_resources.get("GPU", 0))
    try:
        await asyncio.to_thread(_install, pickle.loads(job), gpus)
    except InputError as error:
        return str(error)
    return gpus


def _install(job: Job, gpus: int) -> None:
    try:
        unseen = [url for url in (*job.inputs, job.marker) if url and not exists(url)]
        if job.marker and not unseen:
            write_bytes(probe := f"{job.marker}.{uuid.uuid4().hex}", b"")
            remove(probe)
    except (FireprocError, OSError) as error:
        raise InputError(f"cannot use the storage ({error}): give every worker the same mounts and logins") from None
    if unseen:
        what = f"the output folder {unseen[0].rpartition('/')[0]}" if unseen[0] == job.marker else unseen[0]
        raise InputError(f"cannot see {redact(what)}: use storage that all workers share, under the same path or URL")
    with _changed:
        if job.token not in _pools:
            _pools[job.token] = pool = Pool(job, _visible_cards(gpus) if job.on_gpu else [])
            threading.Thread(target=_expire, args=(pool,), daemon=True).start()
        _changed.notify_all()


def _expire(pool: Pool) -> None:
    with _changed:
        while _pools.get(pool.job.token) is pool:
            if pool.abandoned():
                release(pool.job.token)
            _changed.wait(IDLE_SECONDS / 4)


def release(token: str) -> None:
    """Forget a job and end its processes."""
    with _changed:
        pool = _pools.pop(token, None)
        _changed.notify_all()
    for sandbox in pool.sandboxes if pool else []:
        sandbox.close()


def run_task(token: str, batch: bytes, size: int) -> Exception | str | None:
    """Run a compressed, pickled batch. Return its error, or the worker's address if that does not hold the job."""
    with _changed:
        if not _changed.wait_for(lambda: token in _pools, ADMISSION_SECONDS):
            from distributed import get_worker

            return get_worker().address
        pool = _pools[token]
        sandbox = pool.take()
    try:
        sandbox.run(zlib.decompress(batch), size)
    except (FireprocError, RuntimeError) as error:
        return error
    except OSError as error:
        return WorkerLostError(f"a worker cannot start a process: {error}")
    finally:
        with _changed:
            pool.give_back(sandbox)
    return None
