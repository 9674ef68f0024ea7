"""Which batches are done: those with a part file, unless an item in it ran out of a shorter time than it now has."""

from collections.abc import Sequence

from fireproc.batch.work import Batch
from fireproc.store.files import exists, read_bytes, remove, write_bytes
from fireproc.store.listing import folder_files


def timeout_note(part: str) -> str:
    """The file that holds the time limit under which an item of this part hung."""
    folder, _, name = part.rpartition("/")
    return f"{folder}/.{name}.timeout"


def unfinished(batches: Sequence[Batch], item_timeout: float = 0.0) -> list[Batch]:
    folders = {batch.part.rpartition("/")[0] for batch in batches}
    present = {url for folder in folders for url in folder_files(folder)}

    def done(part: str) -> bool:
        note = timeout_note(part)
        return part in present and (note not in present or float(read_bytes(note)) >= item_timeout)

    return [batch for batch in batches if not done(batch.part)]


def is_final(part: str) -> bool:
    return exists(part) and not exists(timeout_note(part))


def write_part(part: str, content: bytes, timed_out_after: float | None = None) -> None:
    if timed_out_after:
        write_bytes(timeout_note(part), str(timed_out_after).encode())
    write_bytes(part, content)
    if not timed_out_after:
        remove(timeout_note(part))
