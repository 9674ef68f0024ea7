"""The process in which a `Work` runs. It answers the requests of one `Sandbox` over its standard streams."""

import faulthandler
import os
import pickle
import shutil
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any, BinaryIO

from fireproc.batch.parts import is_final, write_part
from fireproc.batch.work import Batch, Work
from fireproc.errors import FireprocError, StorageError
from fireproc.store.files import redact
from fireproc.store.numba_cache import ensure_numba_cache

LOAD_TIMEOUT = 600.0


class Session:
    def __init__(self, replies: BinaryIO, timeout: float) -> None:
        self.replies = replies
        self.timeout = timeout
        self.silence = os.open(os.devnull, os.O_WRONLY)
        self.work: Work[Any, Any]

    def load(self, work: bytes) -> None:
        self.allow(max(self.timeout, LOAD_TIMEOUT))
        self.work = pickle.loads(work)

    def run_batch(self, packed: bytes) -> None:
        batch: Batch = pickle.loads(packed)
        if not is_final(batch.part):  # a worker that was given up for lost may have finished it
            write_part(batch.part, self.work.encode(self.counted(self.work.process(batch.items))))

    def run_item(self, packed: bytes, index: int) -> bytes:
        (result,) = self.work.process([pickle.loads(packed).items[index]])
        return pickle.dumps(result)

    def assemble(self, packed: bytes, outcomes: list[bytes | str], hung: bool) -> None:
        """Each outcome is an answer of `run_item`, or the reason why there is none."""
        batch: Batch = pickle.loads(packed)
        results = (
            self.work.failed(item, outcome) if isinstance(outcome, str) else pickle.loads(outcome)
            for item, outcome in zip(batch.items, outcomes, strict=True)
        )
        write_part(batch.part, self.work.encode(self.counted(results)), self.timeout if hung else None)

    def call(self, packed: bytes) -> Any:
        self.allow(max(self.timeout, LOAD_TIMEOUT))  # unpickling imports the function's libraries
        function, arguments = pickle.loads(packed)
        self.allow(self.timeout)
        return function(*arguments)

    def counted(self, results: Iterator[Any]) -> Iterator[Any]:
        for result in results:
            self.reply("item")
            self.allow(self.timeout)
            yield result

    def allow(self, seconds: float) -> None:
        # This timer needs no GIL, so it also ends a process that is stuck in native code.
        faulthandler.dump_traceback_later(seconds, exit=True, file=self.silence)

    def reply(self, kind: str, value: Any = None) -> None:
        pickle.dump((kind, value), self.replies)
        self.replies.flush()

    def answer(self, method: str, arguments: tuple[Any, ...]) -> None:
        self.allow(self.timeout)
        try:
            self.reply("done", getattr(self, method)(*arguments))
        except FireprocError as error:
            self.reply("error", error)
        except MemoryError:
            self.reply("error", StorageError("a worker ran out of memory: use fewer --workers, or larger ones"))
        except ModuleNotFoundError as error:
            self.reply(
                "error", FireprocError(f"a worker lacks {error.name}: install it there, as it is installed here")
            )
        except Exception:
            self.reply("error", RuntimeError(f"a worker failed:\n{redact(traceback.format_exc())}"))
        faulthandler.cancel_dump_traceback_later()


def listen(stream: BinaryIO, requests: SimpleQueue[Any], scratch: str) -> None:
    """Pass requests on, and end the process as soon as its parent is gone."""
    try:
        while True:
            requests.put(pickle.load(stream))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def main(timeout: str, scratch: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    session = Session(os.fdopen(os.dup(1), "wb"), float(timeout))
    os.dup2(2, 1)  # what a library prints must not get among the replies
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=listen, args=(os.fdopen(os.dup(0), "rb"), requests, scratch), daemon=True).start()
    ensure_numba_cache()
    while True:
        session.answer(*requests.get())


if __name__ == "__main__":
    main(*sys.argv[1:])
