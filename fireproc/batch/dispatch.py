"""Feeding batches to a Dask cluster whose workers and scheduler may come and go."""

import logging
import operator
import pickle
import pkgutil
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from types import NoneType
from typing import Any

import cloudpickle
from dask.task_spec import Task
from distributed import Client, Future, KilledWorker

from fireproc import __version__
from fireproc.batch import worker
from fireproc.batch.cluster import briefly, local_client, remote_client
from fireproc.batch.ledger import Ledger
from fireproc.batch.sandbox import WorkerLostError
from fireproc.batch.work import Batch, Execution
from fireproc.errors import InputError
from fireproc.store.files import join, remove, scratch_name, write_bytes

TASKS_PER_THREAD = 2
CENSUS_SECONDS = 1.0
FETCH_SECONDS = 5.0

logger = logging.getLogger(__name__)


def on_local_cluster(work: bytes, ledger: Ledger, execution: Execution) -> None:
    with local_client(execution, ledger.left) as client:
        Dispatcher(client, _job(work, execution, (), None), ledger).run()


def on_cluster(
    work: bytes, ledger: Ledger, execution: Execution, scheduler: str | Client, inputs: Sequence[str]
) -> None:
    marker = join(ledger.waiting[0].part.rpartition("/")[0], scratch_name())
    write_bytes(marker, b"")
    try:
        again = False
        while ledger.left:
            with remote_client(scheduler, again) as client:
                try:
                    Dispatcher(client, _job(work, execution, inputs, marker), ledger).run()
                except Exception as error:
                    if client.status == "running" and not isinstance(error, OSError | CancelledError):
                        raise
                    logger.warning("lost the Dask scheduler; waiting for it to come back")
                    again = True
    finally:
        briefly(partial(remove, marker))


def _job(work: bytes, execution: Execution, inputs: Sequence[str], marker: str | None) -> worker.Job:
    return worker.Job(uuid.uuid4().hex, work, execution.item_timeout, execution.gpus > 0, tuple(inputs), marker)


class Dispatcher:
    """One connection's share of a map. Other threads only put calls in `events`; `run` makes them."""

    def __init__(self, client: Client, job: worker.Job, ledger: Ledger) -> None:
        self.client = client
        self.job = job
        self.ledger = ledger
        self.events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.flying: dict[Future, Batch] = {}
        self.threads: dict[str, int] | None = None
        self.known: set[str] = set()
        self.seen_gpu = False

    def run(self) -> None:
        next_census = 0.0
        try:
            while self.ledger.left:
                if time.monotonic() >= next_census:
                    self._census()
                    next_census = time.monotonic() + CENSUS_SECONDS
                # With no worker yet, tasks that wait are what makes an adaptive cluster grow.
                window = TASKS_PER_THREAD * max(1, sum((self.threads or {}).values()))
                while self.ledger.waiting and len(self.flying) < window:
                    self._submit()
                with suppress(Empty):
                    self.events.get(timeout=CENSUS_SECONDS)()
        finally:
            self.ledger.waiting.extendleft(self.flying.values())
            briefly(self._leave)

    def _leave(self) -> None:
        self.client.cancel(list(self.flying))
        self.client.run(worker.release, self.job.token, on_error="ignore")

    def _census(self) -> None:
        if self.client.status != "running":
            raise ConnectionError
        threads = self.client.nthreads()
        if not threads and self.threads != {}:
            logger.warning("the Dask cluster has no workers; waiting for some to join")
        self.threads = threads
        if new := threads.keys() - self.known:
            # In a thread, as a worker that has just died takes a connection timeout to answer.
            threading.Thread(target=self._admit, args=(sorted(new),), daemon=True).start()
        self.known = set(threads)

    def _admit(self, addresses: list[str]) -> None:
        try:
            job = pickle.dumps(self.job)
            answers = self.client.run(worker.admit, __version__, job, workers=addresses, on_error="return")
        except Exception:  # the next census meets the same fault
            answers = dict.fromkeys(addresses, ConnectionError())
        self.events.put(partial(self._admitted, answers))

    def _admitted(self, answers: dict[str, Any]) -> None:
        for address, answer in answers.items():
            if isinstance(answer, OSError):
                self.known.discard(address)
            elif isinstance(answer, Exception):
                raise InputError(f"the worker {address} cannot run fireproc {__version__} ({answer}): install it there")
            elif isinstance(answer, str):
                raise InputError(f"the worker {address} {answer}")
        gpus = [answer for answer in answers.values() if isinstance(answer, int)]
        self.seen_gpu |= any(gpus)
        if self.job.on_gpu and gpus and not self.seen_gpu:
            raise InputError("no Dask worker has a GPU: start them with --resources GPU=1, or use --device cpu")

    def _submit(self) -> None:
        batch = self.ledger.waiting[0]
        # Named, not pickled: so the scheduler needs no fireproc, and a worker without it answers with an error.
        function = Task(None, pkgutil.resolve_name, f"{worker.__name__}:{worker.run_task.__name__}")
        future = self.client.submit(
            operator.call,
            function,
            self.job.token,
            zlib.compress(cloudpickle.dumps(batch), 1),
            len(batch.items),
            key=f"fireproc-{uuid.uuid4().hex}",
            resources={"GPU": 1} if self.job.on_gpu else None,
        )
        self.flying[future] = self.ledger.waiting.popleft()
        future.add_done_callback(lambda done: self.events.put(partial(self._finish, done)))

    def _finish(self, future: Future) -> None:
        try:
            # Success is told by the result's type, which saves fetching it from a worker that may be gone.
            outcome = None if future.type is NoneType else future.result(timeout=FETCH_SECONDS)
        except (KilledWorker, TimeoutError, ImportError):
            outcome = WorkerLostError("a batch keeps losing its worker: see the workers' logs")
        batch = self.flying.pop(future)
        future.release()
        if isinstance(outcome, str):
            self.known.discard(outcome)
            self.ledger.waiting.appendleft(batch)
        else:
            self.ledger.settle(batch, outcome)
