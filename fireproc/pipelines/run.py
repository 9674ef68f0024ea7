"""One run of a job: its output folder, where it computes, its summary and its record."""

import logging
import platform
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, TypedDict, TypeVar

import msgspec

from fireproc.batch.parts import timeout_note, unfinished
from fireproc.batch.resumable import run_batches
from fireproc.batch.work import Batch, Execution, Work
from fireproc.errors import FireprocError, InputError, UnreadableFileError
from fireproc.store.files import Location, is_remote, is_scratch, join, redact, remove, resolve, write_bytes
from fireproc.store.listing import FileEntry, folder_files
from fireproc.store.lock import folder_lock
from fireproc.store.provenance import provenance

T = TypeVar("T")

DEFAULT_OUT = "fireproc-out"
DEFAULT_MAX_FAILED = 10.0
MAX_SAMPLES = 8

# Those whose version may change a result, by the name under which they are imported.
_LIBRARIES = (
    "distributed",
    "fsspec",
    "geopandas",
    "numba",
    "numpy",
    "pyarrow",
    "rasterio",
    "satpy",
    "sklearn",
    "torch",
)

logger = logging.getLogger(__name__)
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
    item_timeout: float
    """Seconds after which one file is taken to hang."""
    clean: bool
    """When the job has succeeded, delete the parts that it did not use."""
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
    maps: list[dict[str, Any]] = field(default_factory=list)
    """What each `map` did, for run.json."""
    _parts: set[str] = field(default_factory=set)
    _redo: dict[str, Callable[[Sequence[Batch]], int]] = field(default_factory=dict)

    def path(self, *names: str) -> str:
        return join(self.out, *names)

    def part(self, step: str, name: str) -> str:
        """Where a step of the job keeps the result of one batch."""
        self._parts.add(url := self.path("parts", step, name))
        return url

    def say(self, line: str) -> None:
        """Add a line to the closing summary."""
        summary.info(line)

    def map(
        self, work: Work[Any, Any], batches: Sequence[Batch], unit: str, inputs: Iterable[FileEntry] = ()
    ) -> list[Batch]:
        """Do the batches that have no part yet, and return them. A dry run only returns them.

        Each worker of an existing cluster must see one of `inputs` from every folder that the user named.
        """
        pending = unfinished(batches, self.execution.item_timeout)
        if not self.dry_run:
            started = time.monotonic()
            do = partial(run_batches, work, execution=self.execution, unit=unit, inputs=_samples(inputs))
            self._redo |= {batch.part: do for batch in batches}
            figures = {"unit": unit, "batches": len(batches), "run": len(pending), "retried": do(pending)}
            self.maps.append(figures | {"seconds": round(time.monotonic() - started, 2)})
        return pending

    def read(self, batch: Batch, decode: Callable[[str], T]) -> T:
        """`decode` the URL of a mapped batch's part. A part that is damaged or gone is made again."""
        try:
            return decode(batch.part)
        except Exception as error:  # each format's library has exceptions of its own
            if isinstance(error, FireprocError) and not isinstance(error, UnreadableFileError):
                raise
            logger.warning("%s is damaged; making it again", redact(batch.part))
        remove(batch.part)
        self._redo[batch.part]([batch])
        return decode(batch.part)

    def check_failures(self, failed: int, total: int, unit: str, example: str, table: str) -> None:
        """Fail the job if too many files were unreadable. Call it after writing `table`, which lists them."""
        if 100 * failed > self.max_failed * total:
            remove(self.path("run.json"))  # an earlier run's, whose table has just been replaced
            raise InputError(
                f"{failed:,} of {total:,} {unit}s could not be read, over --max-failed {self.max_failed:g}% "
                f"({example}): mend the files listed in {self.path(table)} or raise --max-failed, and run again; "
                "finished work is kept"
            )

    def _tidy(self, clean: bool) -> None:
        """Remove what killed writers left behind, and with `clean` the unused parts of this job's steps."""
        steps = {part.rpartition("/")[0] for part in self._parts}
        used = self._parts | set(map(timeout_note, self._parts))
        unused = [url for step in steps for url in folder_files(step) if url not in used]
        for url in filter(is_scratch, unused + ([] if is_remote(self.out) else folder_files(self.out))):
            remove(url)
        if clean:
            for url in (superseded := [url for url in unused if not is_scratch(url)]):
                remove(url)
            self.say(f"Deleted {len(superseded):,} superseded parts.")


def _samples(inputs: Iterable[FileEntry]) -> list[str]:
    samples: dict[str, str] = {}
    for entry in inputs:
        if entry.size and entry.root not in samples:
            samples[entry.root] = entry.url
    return list(samples.values())[:MAX_SAMPLES]


def _option(options: RunOptions, name: str, default: Any, kind: Any, needed: str) -> Any:
    value = options.get(name, default)
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        raise InputError(f"{name} must be {needed}, not {value!r}") from None


def _new_run(options: RunOptions, item_timeout: float) -> Run:
    seconds, percentage = Annotated[float, msgspec.Meta(gt=0, le=1e7)], Annotated[float, msgspec.Meta(ge=0, le=100)]
    execution = Execution(
        scheduler=_option(options, "scheduler", None, str | None, "an address such as tcp://HOST:8786"),
        workers=_option(options, "workers", None, Annotated[int, msgspec.Meta(ge=0)] | None, "a whole number from 0"),
        item_timeout=_option(options, "item_timeout", item_timeout, seconds, "a number of seconds above 0"),
    )
    if execution.scheduler and execution.workers is not None:
        raise InputError("give --scheduler or --workers, not both: an existing cluster has its own workers")
    return Run(
        resolve(options.get("out", DEFAULT_OUT)),
        execution,
        _option(options, "dry_run", False, bool, "true or false"),
        _option(options, "max_failed", DEFAULT_MAX_FAILED, percentage, "a percentage from 0 to 100"),
    )


@contextmanager
def start_run(job: str, options: RunOptions, item_timeout: float = Execution.item_timeout) -> Iterator[Run]:
    """Hold the output folder, yield the run, and write `run.json` last, when all else is in place."""
    run = _new_run(options, item_timeout)
    clean = _option(options, "clean", False, bool, "true or false")
    if run.dry_run:
        yield run
        return
    with folder_lock(run.out):
        began, started = datetime.now(UTC).replace(microsecond=0), time.monotonic()
        yield run
        run._tidy(clean)
        versions = {name: str(module.__version__) for name in _LIBRARIES if (module := sys.modules.get(name))}
        record = provenance(
            "run",
            run.parameters,
            job=job,
            counts=run.counts,
            maps=run.maps,
            started=began,
            seconds=round(time.monotonic() - started, 2),
            versions={"python": platform.python_version(), **versions},
        )
        write_bytes(run.path("run.json"), msgspec.json.format(record) + b"\n")
