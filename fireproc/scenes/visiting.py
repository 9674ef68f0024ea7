"""Doing something with a slot's scene, so that a bad file becomes a recorded outcome and never "no fire"."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import TypeVar

import msgspec
import numpy as np

from fireproc.errors import FireprocError, StorageError, UnreadableFileError
from fireproc.scenes.raster import OffGridError
from fireproc.scenes.scene import Reading, Scene, Slot, Source
from fireproc.store.files import raise_storage_fault, redact

T = TypeVar("T")

_PLAIN_WORDS = {
    "truncated file": "the file is cut short",
    "file signature not found": "it is not a NetCDF-4 file",
    "No such file": "the file is gone, or is a link to nothing",
}


class Outcome(msgspec.Struct):
    path: str
    platform: str
    status: str
    """ok, unreadable, or outside where the scene does not meet the region."""
    reason: str | None = None
    simulated: bool = False


def unreadable(source: Source, reason: str, status: str = "unreadable") -> Outcome:
    return Outcome(redact(source.files[0].url), source.platform, status, reason)


def visit(slot: Slot, reading: Reading, use: Callable[[Scene], T]) -> tuple[Outcome, T | None]:
    """`use` the first of a slot's sources that can be read."""
    failures: list[Outcome] = []
    for source in slot.sources:
        try:
            with _opened(source, reading) as scene:
                result = use(scene)
        except UnreadableFileError as error:
            failures.append(unreadable(source, str(error)))
        except OffGridError as error:
            failures.append(unreadable(source, str(error), "outside"))
        else:
            notes = [f"used in place of {failure.path}: {failure.reason}" for failure in failures] + scene.notes
            notes += [] if scene.covers_region else ["the scene covers only part of the region"]
            reason = "; ".join(dict.fromkeys(notes)) or None
            return Outcome(redact(source.files[0].url), source.platform, "ok", reason, scene.simulated), result
    return max(failures, key=lambda failure: failure.status == "unreadable"), None


@contextmanager
def _opened(source: Source, reading: Reading) -> Iterator[Scene]:
    """Only the reading is guarded: an exception in what uses the scene is a bug, and stops the job."""
    reader = import_module(f"fireproc.scenes.{source.format}")  # satpy alone takes a second to import
    with ExitStack() as stack:
        with _blaming(source):
            scene = stack.enter_context(reader.open_scene(source, reading))
        unguarded = scene.read

        def read(role: str) -> np.ndarray:
            with _blaming(source):
                return unguarded(role)

        scene.read = read
        yield scene


@contextmanager
def _blaming(source: Source) -> Iterator[None]:
    try:
        yield
    except (FireprocError, ImportError):
        raise
    except Exception as error:  # HDF5, netCDF, bzip2 and satpy each fail on a spoilt file in ways of their own
        url = source.files[0].url
        for cause in filter(None, (error, error.__cause__, error.__context__)):
            raise_storage_fault(cause, url)
        if isinstance(error, PermissionError):  # it can be mended without the file changing, so it is not recorded
            raise StorageError(f"cannot read {redact(url)}: permission denied") from error
        if empty := [entry.name for entry in source.files if entry.size == 0]:
            raise UnreadableFileError(f"the file is empty ({empty[0]})") from error
        text = traceback.format_exception_only(error)[0].splitlines()[0]
        plain = next((words for sign, words in _PLAIN_WORDS.items() if sign in text), None)
        raise UnreadableFileError(plain or f"it is spoilt ({text})") from error
