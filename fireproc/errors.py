"""Failures that a user can mend. Each message is one line that names the cause; anything else is a bug."""

from collections.abc import Iterable
from difflib import get_close_matches


class FireprocError(Exception):
    """The job could not finish."""

    exit_code = 1


class InputError(FireprocError, ValueError):
    """The options or the input are wrong, so running again will not help."""

    exit_code = 2


class UnreadableFileError(InputError):
    """One file's content is bad. A batch job records it and goes on."""


class StorageError(FireprocError):
    """The network or a disk failed. It says nothing of the file, so the batch is left for the next run."""


def unknown_name(what: str, name: str, valid: Iterable[str]) -> InputError:
    """An error for a misspelt name, with the nearest valid one."""
    names = sorted(valid)
    nearest = get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    mend = f"did you mean {nearest[0]!r}?" if nearest else f"use one of {', '.join(names)}"
    return InputError(f"unknown {what} {name!r}: {mend}")
