"""Running batches in this process, in one sandbox, or on a Dask cluster."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import cloudpickle

from fireproc.batch.ledger import Ledger
from fireproc.batch.parts import write_part
from fireproc.batch.sandbox import Sandbox
from fireproc.batch.work import Batch, Execution, Work
from fireproc.errors import FireprocError
from fireproc.store.isolated import Isolated, in_this_process

if TYPE_CHECKING:
    from distributed import Client


def run_batches(
    work: Work[Any, Any], batches: Sequence[Batch], execution: Execution, unit: str, inputs: Sequence[str] = ()
) -> int:
    """Write the part file of each batch, and return how many tries came to nothing.

    Every worker of an existing cluster must be able to see the files in `inputs`.
    """
    if not batches:
        return 0
    brief = execution.brief and execution.workers is None and not execution.scheduler
    with closing(Ledger(batches, unit)) as ledger:
        if execution.workers == 0:
            _in_turn(ledger, lambda batch: write_part(batch.part, work.encode(work.process(batch.items))))
        elif not brief and (scheduler := existing_cluster(execution)):
            from fireproc.batch.dispatch import on_cluster

            on_cluster(cloudpickle.dumps(work), ledger, execution, scheduler, inputs)
        elif brief or (len(batches) == 1 and execution.workers is None):  # Dask's start-up is saved
            with closing(Sandbox(cloudpickle.dumps(work), execution.item_timeout)) as sandbox:
                _in_turn(ledger, lambda batch: sandbox.run(cloudpickle.dumps(batch), len(batch.items)))
        else:
            from fireproc.batch.dispatch import on_local_cluster

            on_local_cluster(cloudpickle.dumps(work), ledger, execution)
    return ledger.retries


@contextmanager
def isolation(execution: Execution) -> Iterator[Isolated]:
    """For looking into files while planning. Its sandbox is on this machine, and starts at the first call."""
    if execution.workers == 0:
        yield in_this_process
        return
    with closing(Sandbox(cloudpickle.dumps(None), execution.item_timeout)) as sandbox:
        yield sandbox.call


def existing_cluster(execution: Execution) -> "str | Client | None":
    """The address or the caller's client that the map will use; None if it runs on this machine."""
    if execution.scheduler or execution.workers is not None:
        return execution.scheduler
    if distributed := sys.modules.get("distributed"):  # otherwise there can be no client
        with suppress(ValueError):
            return distributed.Client.current()
    return os.environ.get("DASK_SCHEDULER_ADDRESS") or None


def _in_turn(ledger: Ledger, run: Callable[[Batch], None]) -> None:
    while ledger.waiting:
        batch = ledger.waiting.popleft()
        try:
            run(batch)
        except FireprocError as error:
            ledger.settle(batch, error)
        else:
            ledger.settle(batch, None)
