"""Running batches in a child process, so that an item that crashes or hangs a native library is named and skipped."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from fireproc.errors import FireprocError, UnreadableFileError

T = TypeVar("T")

ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
        "GDAL_NUM_THREADS",
    ],
    "1",
) | {"DASK_SCHEDULER": "synchronous"}

# The kernel's out-of-memory killer, a batch system or a person sends these; SIGILL is a build unfit for the machine.
_BLAMELESS_SIGNALS = {"SIGKILL", "SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGXCPU", "SIGUSR1", "SIGUSR2", "SIGILL"}
_SIGNAL_NAMES = {-number: number.name for number in signal.Signals}


class WorkerLostError(FireprocError):
    """The process was ended from outside, which says nothing of its items."""


class _DiedError(Exception):
    def __init__(self, reason: str, finished: int) -> None:
        self.reason = reason
        self.finished = finished


class Sandbox:
    """One child process at a time, which keeps the unpickled `Work` from batch to batch."""

    def __init__(self, work: bytes, timeout: float, card: str | None = None) -> None:
        self.work = work
        self.timeout = timeout
        self.card = card
        self._hang = f"hung for over {timeout:g} s"
        self._process: subprocess.Popen[bytes] | None = None
        self._scratch = ""
        self._closed = False
        self._lock = threading.Lock()

    def run(self, batch: bytes, size: int) -> None:
        """Write the part of a pickled `Batch` of `size` items."""
        try:
            self._ask("run_batch", batch)
        except _DiedError as death:
            outcomes = self._one_by_one(batch, size, suspect=death.finished)
            try:
                self._ask("assemble", batch, outcomes, f"reading it {self._hang}" in outcomes)
            except _DiedError as again:
                raise WorkerLostError(f"writing a batch's results {again.reason}") from None

    def call(self, name: str, function: Callable[..., T], *arguments: Any) -> T:
        """The result of a function that reads the file `name`, which is unreadable if that ends two processes."""
        with suppress(_DiedError, WorkerLostError):
            return self._ask("call", pickle.dumps((function, arguments)))
        try:
            return self._ask("call", pickle.dumps((function, arguments)))
        except _DiedError as death:
            raise UnreadableFileError(f"reading {name} {death.reason}") from None

    def close(self) -> None:
        """End the process for good. Another thread may be in `run`."""
        self._closed = True
        self._stop()

    def _one_by_one(self, batch: bytes, size: int, suspect: int) -> list[bytes | str]:
        """An item is guilty only if it fails twice: the second time alone in a new process, after the others ran.

        So neither memory that an earlier item spoilt nor a passing stall of the storage is held against it.
        """
        outcomes: dict[int, bytes | str] = {}
        for index in range(size):
            if index != suspect:
                with suppress(_DiedError):
                    outcomes[index] = self._ask("run_item", batch, index)
        for index in range(size):
            if index not in outcomes:
                self._stop()
                try:
                    outcomes[index] = self._ask("run_item", batch, index)
                except _DiedError as death:
                    outcomes[index] = f"reading it {death.reason}"
        return [outcomes[index] for index in range(size)]

    def _ask(self, method: str, *arguments: Any) -> Any:
        process = self._process
        if process is None or process.poll() is not None:
            process = self._start()
            try:
                self._exchange(process, "load", (self.work,))
            except _DiedError as death:
                raise WorkerLostError(f"starting the job {death.reason}") from None
            except BaseException:
                self._stop()  # or the next batch would find a process without its job
                raise
        return self._exchange(process, method, arguments)

    def _exchange(self, process: subprocess.Popen[bytes], method: str, arguments: tuple[Any, ...]) -> Any:
        assert process.stdin and process.stdout
        finished, heard = 0, time.monotonic()
        try:
            pickle.dump((method, arguments), process.stdin)
            process.stdin.flush()
            while (reply := pickle.load(process.stdout))[0] == "item":
                finished, heard = finished + 1, time.monotonic()
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            silent = time.monotonic() - heard
            code = process.wait()
            self._stop()
            cause = _SIGNAL_NAMES.get(code, f"exit code {code}")
            if cause in _BLAMELESS_SIGNALS:
                mend = ": if memory ran out, use fewer --workers or larger ones" if cause == "SIGKILL" else ""
                raise WorkerLostError(f"a worker was ended by {cause}{mend}") from None
            # The child starts its timer a moment before its reply is heard here.
            hung = code == 1 and silent > self.timeout / 2
            reason = self._hang if hung else f"crashed the process ({cause})"
            raise _DiedError(reason, finished) from None
        kind, value = reply
        if kind == "error":
            raise value
        return value

    def _start(self) -> subprocess.Popen[bytes]:
        self._stop()
        with self._lock:
            if self._closed:
                raise WorkerLostError("the job was stopped")
            # A folder of its own, so that a killed process leaves no download behind.
            self._scratch = tempfile.mkdtemp(prefix="fireproc-")
            environment = os.environ | ONE_THREAD | {"TMPDIR": self._scratch, "PYTHONPATH": os.pathsep.join(sys.path)}
            if self.card is not None:
                environment["CUDA_VISIBLE_DEVICES"] = self.card
            # Not `multiprocessing`: Dask's workers are daemonic, and it would run the user's script again.
            words = [sys.executable, "-P", "-m", "fireproc.batch.sandbox_main", str(self.timeout), self._scratch]
            self._process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
            return self._process

    def _stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process is not None:
                process.kill()
                with suppress(OSError), process:  # closes the pipes and waits
                    pass
                shutil.rmtree(self._scratch, ignore_errors=True)
