"""One run at a time in an output folder. The lock of a killed run frees itself."""

import itertools
import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import fsspec
from filelock import FileLock, Timeout

from fireproc.errors import FireprocError, InputError, StorageError
from fireproc.store.files import (
    check_writable,
    is_remote,
    join,
    read_bytes,
    redact,
    remove,
    with_filesystem,
    write_bytes,
)

NAME = ".lock"
RENEW_SECONDS = 3.0
STALE_SECONDS = 15.0

logger = logging.getLogger(__name__)


def folder_lock(folder: str) -> AbstractContextManager[None]:
    """Wait until no other run holds `folder`, and hold it."""
    check_writable(folder)
    return _lease(folder) if is_remote(folder) else _local_lock(Path(folder))


def _say_waiting(folder: str) -> None:
    logger.warning("another run holds %s; waiting for it to end", redact(folder))


@contextmanager
def _local_lock(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / NAME)

    def acquire() -> bool:
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout, FileNotFoundError):  # the holder may remove its empty folder
            lock.acquire(blocking=False)
        return lock.is_locked

    try:
        new = not folder.exists()
        if not acquire():
            _say_waiting(str(folder))
            while not acquire():
                time.sleep(0.1)
    except OSError as error:
        raise StorageError(f"cannot write in {folder}: {error.strerror}") from error
    try:
        yield
    finally:
        with suppress(OSError):
            if new and [path.name for path in folder.iterdir()] == [NAME]:  # a refused job leaves nothing
                (folder / NAME).unlink()
                folder.rmdir()
        lock.release()


@contextmanager
def _lease(folder: str) -> Iterator[None]:
    """An object store has no locks, so the holder keeps changing a small object and others watch it."""
    url, owner = join(folder, NAME), uuid.uuid4().hex
    if not _create(url, owner):
        _say_waiting(folder)
        while not _create(url, owner):
            _outwait(url)
    released = threading.Event()

    def renew() -> None:
        for count in itertools.count():
            if released.wait(RENEW_SECONDS):
                return
            with suppress(FireprocError):
                write_bytes(url, f"{owner} {count}".encode())

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join(RENEW_SECONDS)
        with suppress(FireprocError):
            remove(url)


def _create(url: str, owner: str) -> bool:
    def create(filesystem: fsspec.AbstractFileSystem, path: str) -> bool:
        try:
            filesystem.pipe_file(path, owner.encode(), mode="create")
        except OSError:  # each store words its refusal in its own way
            if filesystem.exists(path):
                return False
            raise
        return True

    try:
        return with_filesystem(url, create)
    except FileNotFoundError:
        raise InputError(f"the bucket of {redact(url.rpartition('/')[0])} does not exist: make it first") from None


def _outwait(url: str) -> None:
    """Return when the lease is gone. One that stops changing is removed; no two machines' clocks are compared."""
    with suppress(FileNotFoundError):
        content, since = b"", time.monotonic()
        while time.monotonic() - since < STALE_SECONDS:
            time.sleep(RENEW_SECONDS / 3)
            if (latest := read_bytes(url)) != content:
                content, since = latest, time.monotonic()
        remove(url)
