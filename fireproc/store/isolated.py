"""How a subject lets its caller decide in which process a doubtful file is opened."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Isolated(Protocol):
    def __call__(self, name: str, function: Callable[..., T], /, *arguments: Any) -> T:
        """Call a function that reads the file `name`. A crash or a hang in it is an `UnreadableFileError`."""


def in_this_process(name: str, function: Callable[..., T], /, *arguments: Any) -> T:
    return function(*arguments)
