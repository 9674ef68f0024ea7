"""What is left to do in one map: the queue of batches, the progress bar, and when to give up."""

import logging
import sys
import time
from collections import deque
from collections.abc import Sequence

from tqdm import tqdm

from fireproc.batch.sandbox import WorkerLostError
from fireproc.batch.work import Batch
from fireproc.errors import FireprocError, StorageError

MAX_PATIENCE = 600.0

logger = logging.getLogger(__name__)


class Ledger:
    def __init__(self, batches: Sequence[Batch], unit: str) -> None:
        self.waiting = deque(batches)
        self.left = len(batches)
        self.retries = 0
        self._unit = unit
        self._strikes = 0.0
        self._started = self._last_done = time.monotonic()
        # A log file gets a line now and then, and none from a short run.
        pace = {} if sys.stderr.isatty() else {"mininterval": 10, "delay": 10}
        self._bar = tqdm(total=sum(len(batch.items) for batch in batches), unit=unit, smoothing=0.05, **pace)

    def settle(self, batch: Batch, error: BaseException | None) -> None:
        """Count a batch as done, queue it again after a passing fault, or raise."""
        if error is None:
            self.left -= 1
            self._strikes, self._last_done = 0, time.monotonic()
            self._bar.update(len(batch.items))
            return
        if not isinstance(error, StorageError | WorkerLostError):
            raise error
        if not self._strikes:
            logger.warning("%s; trying again", error)
        self.waiting.append(batch)
        self.retries += 1
        self._strikes += 1 if isinstance(error, StorageError) else 0.25
        if self._strikes >= 3 * min(self.left, 10):
            # A run of hours sits out a fault of minutes; one that has only just begun reports it at once.
            if time.monotonic() - self._last_done >= min(self._last_done - self._started, MAX_PATIENCE):
                raise self._unfinished(error)
            time.sleep(1)

    def close(self) -> None:
        self._bar.close()

    def _unfinished(self, error: FireprocError) -> FireprocError:
        left = f"{self._bar.total - self._bar.n:,} {self._unit}s are left"
        return type(error)(f"{error}; {left}: finished work is kept, and the same command goes on from here")
