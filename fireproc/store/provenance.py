"""The record that every stored file carries: what it is, its format version, and what made it."""

import hashlib
from typing import Any

import msgspec

from fireproc import __version__
from fireproc.errors import InputError
from fireproc.store.files import redact

FORMAT_VERSION = 1


def to_json(value: Any) -> bytes:
    """Stable JSON of parameters: dataclasses, dates and containers, and anything else by its text."""
    return msgspec.json.encode(value, enc_hook=str, order="deterministic")


def fingerprint(*values: Any) -> str:
    """A name that changes whenever one of the values, or the package version, does."""
    return hashlib.sha256(to_json([__version__, FORMAT_VERSION, values])).hexdigest()[:24]


def provenance(kind: str, parameters: Any = None, **facts: Any) -> bytes:
    """The record, as JSON. `facts` are further things that a reader needs, such as `simulated=True`."""
    record = {"kind": kind, "format_version": FORMAT_VERSION, "package_version": __version__}
    return to_json({**record, "parameters": parameters or {}, **facts})


def check_provenance(text: bytes | str | None, url: str, kind: str | None = None) -> dict[str, Any]:
    """The decoded record of a file that this release can read, and that is a `kind` if one is given."""
    record = msgspec.json.decode(text) if text else {}
    if kind and record.get("kind") != kind:
        found = f"a {record['kind']} file" if record else "not a file that fireproc wrote"
        raise InputError(f"{redact(url)} is {found}; a {kind} file is needed here")
    if record.get("format_version", 0) > FORMAT_VERSION:
        raise InputError(
            f"{redact(url)} has format version {record['format_version']}, and fireproc {__version__} reads up to "
            f"{FORMAT_VERSION}: upgrade fireproc"
        )
    return record
