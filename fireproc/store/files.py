"""Reading and writing one file. A `url` is an absolute local path or an fsspec URL, as `resolve` returns it."""

import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias, TypeVar
from urllib.parse import urlsplit

import fsspec
from tenacity import Retrying, retry_if_not_exception_type, stop_after_attempt, wait_random_exponential

from fireproc.errors import FireprocError, InputError, StorageError

Location: TypeAlias = str | os.PathLike[str]
Locations: TypeAlias = Location | Sequence[Location]

T = TypeVar("T")

ATTEMPTS = 5

_SCRATCH_NAME = re.compile(r"\.[0-9a-f]{32}\.tmp(\.\w+)?")


def is_remote(url: str) -> bool:
    return "://" in url


def resolve(location: Location) -> str:
    """A name that means the same on a worker in another working folder."""
    text = os.fspath(location).removeprefix("file://")
    if not is_remote(text):
        return os.path.abspath(Path(text).expanduser())  # noqa: PTH100 - Path.resolve would follow links
    if urlsplit(text).password:
        raise InputError(
            f"{redact(text)} holds a password, which would end up in logs: take it out and set the login in the "
            "environment (FSSPEC_FTP_USERNAME and FSSPEC_FTP_PASSWORD for FTP)"
        )
    return text.rstrip("/")


def redact(url: str) -> str:
    """The URL without a login or a signed query, fit for a message or a table."""
    if not is_remote(url):
        return url
    parts = urlsplit(url)
    base = url.partition("?")[0] if parts.scheme in ("http", "https") else url
    return base.replace(parts.netloc, parts.netloc.rpartition("@")[2], 1)


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def with_filesystem(url: str, action: Callable[[fsspec.AbstractFileSystem, str], T]) -> T:
    """Call `action(filesystem, path)`. A remote fault is retried, then raised as `StorageError`.

    `FileNotFoundError` and local errors pass unchanged.
    """

    def attempt() -> T:
        try:
            filesystem, path = fsspec.url_to_fs(url)
        except (ValueError, ImportError) as error:
            raise InputError(f"cannot open {redact(url)}: {error}") from error
        return action(filesystem, path)

    if not is_remote(url):
        return attempt()
    final = (FileNotFoundError, FileExistsError, FireprocError)
    retrying = Retrying(
        retry=retry_if_not_exception_type((*final, PermissionError, KeyboardInterrupt, SystemExit)),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_random_exponential(multiplier=0.25, max=8),
        # A broken connection stays in fsspec's cache of file systems.
        before_sleep=lambda _: fsspec.get_filesystem_class(urlsplit(url).scheme).clear_instance_cache(),
        reraise=True,
    )
    try:
        return retrying(attempt)
    except final:
        raise
    except Exception as error:  # each protocol's library has exceptions of its own
        cause = str(error).replace(url, redact(url)) or type(error).__name__
        raise StorageError(f"cannot reach {redact(url)}: {cause}") from None


def exists(url: str) -> bool:
    def look(filesystem: fsspec.AbstractFileSystem, path: str) -> bool:
        filesystem.invalidate_cache(path)
        try:
            filesystem.info(path)  # fsspec's own `exists` takes a network fault for absence
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    return with_filesystem(url, look)


def read_bytes(url: str, start: int | None = None, end: int | None = None) -> bytes:
    return with_filesystem(url, lambda filesystem, path: filesystem.cat_file(path, start, end))


@contextmanager
def local_copy(url: str) -> Iterator[Path]:
    """A local path to the file, for libraries that open nothing else."""
    if not is_remote(url):
        yield Path(url)
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, redact(url).rpartition("/")[2])
        with_filesystem(url, lambda filesystem, path: filesystem.get_file(path, str(copy)))
        yield copy


@contextmanager
def writing(url: str, durable: bool = True) -> Iterator[Path]:
    """A scratch path to write to. It becomes `url`, whole, only if the block succeeds.

    A `durable` file is also whole after a power cut, at the cost of waiting for the disk.
    """
    if is_remote(url):
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder, url.rpartition("/")[2])
            yield scratch
            with_filesystem(url, lambda filesystem, path: filesystem.put_file(str(scratch), path))
        return
    target = Path(url)
    scratch = target.with_name(scratch_name(target.suffix))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if durable:
            with scratch.open("r+b") as written:
                os.fsync(written)  # NFS and Lustre may report a full disk only now
        scratch.replace(target)
    except OSError as error:
        raise StorageError(f"cannot write {url}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_bytes(url: str, content: bytes, durable: bool = True) -> None:
    with writing(url, durable) as scratch:
        scratch.write_bytes(content)


def remove(url: str) -> None:
    """Delete a file, if it is there."""
    try:
        with_filesystem(url, lambda filesystem, path: filesystem.rm_file(path))
    except FileNotFoundError:
        pass
    except OSError as error:
        raise StorageError(f"cannot remove {url}: {error.strerror}") from error


def scratch_name(suffix: str = "") -> str:
    return f".{uuid.uuid4().hex}.tmp{suffix}"


def is_scratch(url: str) -> bool:
    return _SCRATCH_NAME.fullmatch(url.rpartition("/")[2]) is not None
