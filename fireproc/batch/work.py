"""What a pipeline hands to the resumable map."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

Item = TypeVar("Item", contravariant=True)
Result = TypeVar("Result")


class Work(Protocol[Item, Result]):
    """A picklable description of what to do with items. It is sent to each worker once, so it may hold a model."""

    def process(self, items: Sequence[Item]) -> Iterator[Result]:
        """Yield one picklable result for each item, in order. A bad file is a result, not an exception."""

    def failed(self, item: Item, reason: str) -> Result:
        """The result for an item that crashes or hangs the process."""

    def encode(self, results: Iterator[Result]) -> bytes:
        """The content of the batch's part file. It must consume all of `results`."""


@dataclass(frozen=True)
class Batch:
    part: str
    """URL of the file whose presence marks the batch as done. Its name is a fingerprint of all that affects it."""
    items: Sequence[Any]


@dataclass(frozen=True)
class Execution:
    scheduler: str | None = None
    """Address of an existing cluster."""
    workers: int | None = None
    """Size of a local cluster; 0 runs in this process, and None uses every core."""
    gpus: int = 0
    """Above 0, each task needs a `GPU` resource, and a local cluster starts one worker for each of these cards."""
    brief: bool = False
    """Whether all the batches take less time than starting on a cluster, so that one is used only if named."""
    item_timeout: float = 600.0
    """Seconds after which an item is taken to hang."""
