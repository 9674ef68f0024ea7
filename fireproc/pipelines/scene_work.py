"""What a worker does with a day of scenes in `detect`."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from fireproc.detection.arrays import NIGHT_COS_SUN, Hits, Pixels
from fireproc.detection.clouds import COLD_CLOUD_K
from fireproc.detection.default import SUNLIT_CLOUD_K, detect_default
from fireproc.detection.paper import detect_paper
from fireproc.detection.parameters import DetectionParameters
from fireproc.detection.radiance import fire_power
from fireproc.errors import UnreadableFileError
from fireproc.grid import wrap_longitude
from fireproc.scenes.bands import ALBEDO, KELVIN, SOLAR_ROLES, THERMAL_ROLES
from fireproc.scenes.coverage import Looks, Tally
from fireproc.scenes.ground import Ground, ground_for, sun_direction
from fireproc.scenes.raster import MARGIN, Raster
from fireproc.scenes.scene import Reading, Scene, Slot
from fireproc.scenes.visiting import Outcome, unreadable, visit
from fireproc.store.files import read_bytes
from fireproc.store.provenance import check_provenance, provenance

_STRIP_PIXELS = 1_000_000
_BACKGROUND = Hits._fields[4:]

HOTSPOT = np.dtype(
    [("latitude", "<f8"), ("longitude", "<f8"), ("daytime", "?")]
    + [(name, "<f4") for name in ("bt07", "bt14", "frp", "confidence", "pixel_km", *_BACKGROUND)]
)


class Findings(NamedTuple):
    hotspots: np.ndarray
    raster: Raster
    clear: np.ndarray
    clear_fraction: float | None
    """Of the region's land; None where it has none."""


class DayPart(msgspec.Struct):
    """A finished batch. The first three lists have an entry for each slot."""

    outcomes: list[Outcome]
    clear_fractions: list[float | None]
    hotspots: list[bytes]
    """Arrays of `HOTSPOT`."""
    looks: list[Looks]


def read_part(url: str) -> DayPart:
    record, checksum, part = msgspec.msgpack.decode(read_bytes(url), type=tuple[bytes, int, bytes])
    check_provenance(record, url, "detection part")
    if zlib.crc32(part) != checksum:
        raise UnreadableFileError("its checksum is wrong")
    return msgspec.msgpack.decode(part, type=DayPart)


@dataclass(frozen=True)
class DetectWork:
    reading: Reading
    method: str
    parameters: DetectionParameters

    def process(self, items: Sequence[Slot]) -> Iterator[tuple[Outcome, Findings | None]]:
        for slot in items:
            yield visit(slot, self.reading, partial(self.search, time=slot.time))

    def failed(self, item: Slot, reason: str) -> tuple[Outcome, Findings | None]:
        return unreadable(item.sources[0], reason), None

    def encode(self, results: Iterator[tuple[Outcome, Findings | None]]) -> bytes:
        part, tally = DayPart([], [], [], []), Tally()
        for outcome, findings in results:
            part.outcomes.append(outcome)
            part.clear_fractions.append(findings.clear_fraction if findings else None)
            part.hotspots.append(findings.hotspots.tobytes() if findings else b"")
            if findings:
                tally.add(findings.raster, findings.clear)
        part.looks = tally.looks()
        content = msgspec.msgpack.encode(part)
        return msgspec.msgpack.encode((provenance("detection part"), zlib.crc32(content), content))

    def ground(self, scene: Scene) -> Ground:
        limb = 90.0 if self.method == "paper" else self.parameters.max_view_zenith
        return ground_for(scene.raster, scene.region, limb)

    def search(self, scene: Scene, time: datetime) -> Findings:
        """Detect strip by strip, so that a whole disk needs little more memory than its packed bands."""
        ground, sun = self.ground(scene), sun_direction(time)
        for role in THERMAL_ROLES:  # also over open sea, so that a bad file is always reported
            scene.counts(role)
        height = max(_STRIP_PIXELS // scene.raster.columns, 4 * MARGIN)
        clear, found = np.zeros(scene.raster.shape, bool), [np.empty(0, HOTSPOT)]
        for top in range(0, scene.raster.rows, height):
            own = slice(top, top + height)
            if not ground.land[own].any():
                continue
            first = max(top - MARGIN, 0)
            pixels = _pixels(scene, ground, sun, slice(first, top + height + MARGIN))
            hits, clear_land = self._detect(pixels, ground, sun, first)
            clear[own] = clear_land[top - first :][:height] & ground.inside[own]
            row = hits.row + first
            if (mine := (row >= top) & (row < top + height) & ground.inside[row, hits.column]).any():
                found.append(_describe(hits.select(mine), pixels, ground, first))
        fraction = float(np.count_nonzero(clear) / ground.land_inside) if ground.land_inside else None
        return Findings(np.concatenate(found), scene.raster, clear, fraction)

    def _detect(self, pixels: Pixels, ground: Ground, sun: np.ndarray, first_row: int) -> tuple[Hits, np.ndarray]:
        if self.method == "paper":
            return detect_paper(pixels, self.parameters.loose)
        return detect_default(
            pixels, lambda row, column: ground.glint_angle(sun, row + first_row, column), self.parameters
        )


def _pixels(scene: Scene, ground: Ground, sun: np.ndarray, rows: slice) -> Pixels:
    bt07, bt14, bt15 = (KELVIN.unpack(scene.counts(role)[rows]) for role in THERMAL_ROLES)
    cos_sun, land = ground.cos_sun(sun, rows), ground.land[rows]
    day = cos_sun > NIGHT_COS_SUN
    # At night, and under cloud too cold to show ground or fire, the solar bands can change nothing.
    if (day & land & ((bt15 >= COLD_CLOUD_K) | (bt07 > SUNLIT_CLOUD_K))).any():
        # A gap in a solar band is taken as cloud, through which a strong fire is still found.
        red, nir = (ALBEDO.unpack(scene.counts(role)[rows], missing=1.0) for role in SOLAR_ROLES)
        if not day.all():
            red[~day] = nir[~day] = 0
    else:
        red = nir = np.zeros_like(bt07)
    return Pixels(bt07, bt14, bt15, red, nir, cos_sun, land)


def _describe(hits: Hits, pixels: Pixels, ground: Ground, first_row: int) -> np.ndarray:
    latitude, longitude = ground.raster.locate(hits.row + first_row, hits.column)
    area, footprint = ground.areas_km2(latitude, longitude)
    at = hits.row, hits.column
    rows = np.empty(len(latitude), HOTSPOT)
    rows["latitude"], rows["longitude"] = latitude, wrap_longitude(longitude).round(5)
    rows["bt07"], rows["bt14"], rows["daytime"] = pixels.bt07[at], pixels.bt14[at], pixels.cos_sun[at] > NIGHT_COS_SUN
    rows["frp"], rows["pixel_km"] = fire_power(hits.radiance, area), np.sqrt(np.maximum(area, footprint))
    for name in ("confidence", *_BACKGROUND):
        rows[name] = getattr(hits, name)
    return rows
