"""What a job did not see, in words, so that no report passes it off as the absence of fire."""

from collections.abc import Mapping

_UNREAD = {
    "files": "unreadable table",
    "rows": "bad row",
    "scenes": "unreadable scene",
    "slots": "missing scene",
    "images": "unreadable image",
}


def input_notes(unread: Mapping[str, int], landcover: bool = True) -> list[str]:
    notes = []
    if gaps := [f"{count:,} {_UNREAD[what]}{'s' * (count > 1)}" for what, count in unread.items() if count]:
        notes.append(f"Not searched: {', '.join(gaps)}. Any fire there is not in this report.")
    if not landcover:
        notes.append("No land cover was given, so no hotspot is set aside as non-forest.")
    return notes
