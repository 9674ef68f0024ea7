"""One run of a job: its output folder, where it computes, its summary and its record."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypedDict

from fireproc.batch.resumable import run_batches, unfinished
from fireproc.batch.work import Batch, Execution, Work
from fireproc.errors import InputError
from fireproc.store.files import Location, join, resolve, write_bytes
from fireproc.store.provenance import provenance

DEFAULT_OUT = "fireproc-out"
DEFAULT_MAX_FAILED = 10.0

summary = logging.getLogger("fireproc.summary")


class RunOptions(TypedDict, total=False):
    """The options of every batch job."""

    catalog: Location | None
    """A TOML file of options; otherwise `FIREPROC_CATALOG`, then `./fireproc.toml`."""
    out: Location
    """The folder or URL to write under."""
    scheduler: str | None
    """Address of a Dask cluster; otherwise the current client, `DASK_SCHEDULER_ADDRESS`, then a local cluster."""
    workers: int | None
    """Processes in the local cluster; 0 runs in this process."""
    dry_run: bool
    """Only say what would be done. The job then writes nothing and returns None."""
    max_failed: float
    """The percentage of input files that may be unreadable before the job fails."""


@dataclass
class Run:
    out: str
    execution: Execution
    dry_run: bool
    max_failed: float
    parameters: dict[str, Any] = field(default_factory=dict)
    """Settings for run.json. Pass URLs through `redact` first."""
    counts: dict[str, Any] = field(default_factory=dict)
    """Figures for run.json."""

    def path(self, *names: str) -> str:
        return join(self.out, *names)

    def part(self, step: str, name: str) -> str:
        """Where a step of the job keeps the result of one batch."""
        return self.path("parts", step, name)

    def say(self, line: str) -> None:
        """Add a line to the closing summary."""
        summary.info(line)

    def map(self, work: Work[Any, Any], batches: Sequence[Batch], unit: str) -> list[Batch]:
        """Do the batches that have no part yet, and return them. A dry run only returns them."""
        pending = unfinished(batches)
        if not self.dry_run:
            run_batches(work, pending, self.execution, unit)
        return pending

    def check_failures(self, failed: int, total: int, unit: str, example: str, table: str) -> None:
        """Fail the job if too many files were unreadable. Call it after writing `table`, which lists them."""
        if 100 * failed > self.max_failed * total:
            raise InputError(
                f"{failed:,} of {total:,} {unit}s could not be read, over --max-failed {self.max_failed:g}% "
                f"({example}): mend the files listed in {self.path(table)} or raise --max-failed, and run again; "
                "finished work is kept"
            )


@contextmanager
def start_run(job: str, options: RunOptions) -> Iterator[Run]:
    """Yield the run, and write `run.json` last, when all else is in place."""
    execution = Execution(options.get("scheduler"), options.get("workers"))
    out = resolve(options.get("out", DEFAULT_OUT))
    run = Run(out, execution, options.get("dry_run", False), options.get("max_failed", DEFAULT_MAX_FAILED))
    started = time.monotonic()
    yield run
    if not run.dry_run:
        seconds = round(time.monotonic() - started, 2)
        write_bytes(
            run.path("run.json"), provenance("run", run.parameters, job=job, counts=run.counts, seconds=seconds)
        )
