"""Running the batches whose part file is not there yet."""

from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from fireproc.batch.work import Batch, Execution, Work
from fireproc.store.files import exists, write_bytes
from fireproc.store.listing import list_files


def unfinished(batches: Sequence[Batch]) -> list[Batch]:
    folders = {batch.part.rpartition("/")[0] for batch in batches}
    present = {entry.url for entry in list_files([folder for folder in folders if exists(folder)])}
    return [batch for batch in batches if batch.part not in present]


def run_batch(work: Work[Any, Any], batch: Batch) -> int:
    write_bytes(batch.part, work.encode(work.process(batch.items)))
    return len(batch.items)


def run_batches(work: Work[Any, Any], batches: Sequence[Batch], execution: Execution, unit: str) -> None:
    """Write the part file of each batch."""
    if not batches:
        return
    with tqdm(total=sum(len(batch.items) for batch in batches), unit=unit, disable=None) as progress:
        if execution.workers == 0:
            for batch in batches:
                progress.update(run_batch(work, batch))
            return
        from distributed import Client, as_completed

        local = {"n_workers": execution.workers, "threads_per_worker": 1, "dashboard_address": None}
        with Client(execution.scheduler) if execution.scheduler else Client(host="127.0.0.1", **local) as client:
            (shared,) = client.scatter([work], hash=False)
            for future in as_completed([client.submit(run_batch, shared, batch, pure=False) for batch in batches]):
                progress.update(future.result())
