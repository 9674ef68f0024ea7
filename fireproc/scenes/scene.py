"""One scene, the same whatever its sensor, format or grid, and the descriptions from which a worker opens it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np

from fireproc.errors import UnreadableFileError
from fireproc.grid import Region
from fireproc.scenes.bands import MISSING, SOLAR_ROLES
from fireproc.scenes.names import SceneName, parse_name
from fireproc.scenes.raster import Raster
from fireproc.store.listing import FileEntry

_AHI = {"bt07": (7,), "bt14": (14,), "bt15": (15,), "red": (3, 2, 1), "nir": (4, 3, 2, 1)}
BAND_NUMBERS = {
    "ptree": {role: numbers[:1] for role, numbers in _AHI.items()},
    "hsd": _AHI,
    "abi": {**_AHI, "red": (2, 1), "nir": (3, 2, 1)},
}
"""For each role, its band and then those that can stand in, where a format keeps each band in a file of its own."""


class StoredScene(NamedTuple):
    """What a cube's ledger says of one of its scenes."""

    position: int
    raster: Raster | None
    region: Region | None
    simulated: bool
    status: str
    reason: str | None


class Source(NamedTuple):
    """The files that make one scene."""

    format: str
    platform: str
    files: tuple[FileEntry, ...]
    stored: "StoredScene | None" = None

    def by_band(self) -> dict[int, list[tuple[FileEntry, SceneName]]]:
        bands: dict[int, list[tuple[FileEntry, SceneName]]] = {}
        for entry in self.files:
            if name := parse_name(entry.name):
                bands.setdefault(name.band, []).append((entry, name))
        return bands


class Slot(NamedTuple):
    time: datetime
    view: str
    sources: tuple[Source, ...]
    """In order of preference; the first that can be read is used."""


@dataclass(frozen=True)
class Reading:
    """What to take from each scene."""

    region: Region | None = None
    bands: Mapping[str, int] = field(default_factory=dict)
    """The user's choice of band number, by role."""
    stand_ins: bool = True
    """Whether another visible band is used, and noted, where red or near infrared is absent."""

    def choices(self, file_format: str, role: str) -> tuple[int, ...]:
        if role in self.bands:
            return (self.bands[role],)
        return BAND_NUMBERS[file_format][role][: None if self.stand_ins else 1]

    def band(self, file_format: str, role: str, present: Collection[int], notes: list[str]) -> int:
        letter = "C" if file_format == "abi" else "B"
        first, *_ = choices = self.choices(file_format, role)
        number = next((number for number in choices if number in present), None)
        if number is None:
            mend = f"; name another with --band {role}={letter}01" if role in SOLAR_ROLES else ""
            raise UnreadableFileError(f"it lacks band {letter}{first:02} ({role}){mend}")
        if number != first:
            notes.append(f"{letter}{number:02} stands in for {role}")
        return number


@dataclass
class Scene:
    raster: Raster
    """Of the region and its margin."""
    region: Region | None
    covers_region: bool
    read: Callable[[str], np.ndarray]
    """Reads a role's band, in its `bands.packing`. No band is read before it is asked for."""
    simulated: bool = False
    notes: list[str] = field(default_factory=list)
    _bands: dict[str, np.ndarray] = field(default_factory=dict)

    def counts(self, role: str) -> np.ndarray:
        if role not in self._bands:
            self._bands[role] = self.read(role)
            if self._bands[role].max() == MISSING:
                raise UnreadableFileError(f"its {role} band holds no measurement of the region")
        return self._bands[role]


def block_means(values: np.ndarray, factor: int) -> np.ndarray:
    """A finer band on the thermal bands' grid."""
    if factor == 1:
        return values
    rows = values.reshape(-1, factor, values.shape[1]).sum(axis=1)
    return np.add.reduce([rows[:, offset::factor] for offset in range(factor)]) / np.float32(factor**2)
