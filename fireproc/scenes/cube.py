"""The regional cube: a Zarr store of a region's bands, one chunk for each scene and band.

Its ledger, `slots.json`, says which scene is at each position of the time axis. Positions are only ever added, so
workers can write chunks side by side, and a killed run spoils nothing. Jobs read the ledger and the chunks directly,
as the Zarr library costs more than the decoding and takes a lost chunk for missing pixels.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import msgspec
import numpy as np
import shapely
from numcodecs import Blosc

from fireproc.errors import InputError, UnreadableFileError
from fireproc.grid import Region
from fireproc.scenes.names import SceneName
from fireproc.scenes.raster import OffGridError, Raster, window_for
from fireproc.scenes.scene import Reading, Scene, Source, StoredScene
from fireproc.store.files import exists, join, read_bytes, redact, write_bytes
from fireproc.store.listing import FileEntry
from fireproc.store.provenance import check_provenance, provenance

SUFFIX = ".zarr"
CODEC = Blosc("lz4hc", clevel=5, shuffle=Blosc.SHUFFLE)  # as small as zstd here, and six times faster to read

_LEDGER = "slots.json"


class CubeSlot(msgspec.Struct, array_like=True):
    time: datetime
    view: str
    platform: str
    path: str = ""
    status: str = "pending"
    reason: str | None = "subset did not finish: run it again"
    stamp: str = ""
    """A fingerprint of the files that the scene came from."""
    size: int = 0


class Ledger(msgspec.Struct):
    identity: str
    """New for each cube, so that no record of another cube's work is taken for this one's."""
    region: bytes | None
    """WKB."""
    bands: dict[str, int]
    raster: Raster | None = None
    simulated: bool = False
    slots: list[CubeSlot] = []

    @property
    def outline(self) -> Region | None:
        return None if self.region is None else Region(shapely.from_wkb(self.region))


def is_cube(url: str) -> bool:
    return not url.lower().endswith((".nc", ".bz2", ".dat")) and "*" not in url and exists(join(url, _LEDGER))


def read_ledger(url: str) -> Ledger:
    try:
        record = check_provenance(read_bytes(join(url, _LEDGER)), url, "cube")
        return msgspec.convert(record["ledger"], Ledger)
    except (msgspec.MsgspecError, KeyError) as error:
        raise InputError(f"the cube {redact(url)} has a spoilt {_LEDGER}: {error}") from error


def write_ledger(url: str, ledger: Ledger) -> None:
    write_bytes(join(url, _LEDGER), provenance("cube", ledger=ledger))


def chunk_url(url: str, role: str, position: int) -> str:
    return join(url, role, f"{position}.0.0")


def sources(url: str, reading: Reading) -> Iterator[tuple[SceneName, Source]]:
    ledger = read_ledger(url)
    if not reading.bands.items() <= ledger.bands.items():
        raise InputError(f"--band cannot change the bands of the cube {redact(url)}: give it to subset")
    region = ledger.outline
    for position, slot in enumerate(ledger.slots):
        entry = FileEntry(url, slot.size, f"{slot.status} {slot.stamp}", url)
        stored = StoredScene(position, ledger.raster, region, ledger.simulated, slot.status, slot.reason)
        name = SceneName("cube", slot.time, slot.view, slot.platform, coarseness=-1)
        yield name, Source("cube", slot.platform, (entry,), stored)


@contextmanager
def open_scene(source: Source, reading: Reading) -> Iterator[Scene]:
    assert source.stored
    position, raster, own_region, simulated, status, reason = source.stored
    if status != "ok" or raster is None:
        raise (OffGridError if status == "outside" else UnreadableFileError)(reason)
    region = reading.region or own_region
    window, covered = window_for(raster, region)

    def read(role: str) -> np.ndarray:
        chunk = CODEC.decode(read_bytes(chunk_url(source.files[0].url, role, position)))
        return np.frombuffer(chunk, "<i2").reshape(raster.shape)[window]

    yield Scene(raster.crop(window), region, covered, read, simulated, reason.split("; ") if reason else [])
