"""`subset`: a region's bands, copied once into a cube that later jobs read many times faster."""

import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Unpack

import msgspec
import numpy as np

from fireproc.batch.work import Batch
from fireproc.catalog import from_catalog
from fireproc.detection.arrays import NIGHT_COS_SUN
from fireproc.detection.parameters import DetectionParameters
from fireproc.errors import InputError
from fireproc.pipelines.run import Run, start_run
from fireproc.pipelines.scene_options import SceneOptions
from fireproc.pipelines.scene_plan import SCENE_TIMEOUT, ScenePlan, slot_identity
from fireproc.scenes import cube
from fireproc.scenes.archive import by_day
from fireproc.scenes.bands import ROLES, THERMAL_ROLES
from fireproc.scenes.ground import ground_for, sun_direction
from fireproc.scenes.raster import Raster
from fireproc.scenes.scene import Reading, Scene, Slot
from fireproc.scenes.visiting import Outcome, unreadable, visit
from fireproc.store.files import read_bytes, redact, remove, write_bytes
from fireproc.store.provenance import check_provenance, fingerprint, provenance

if TYPE_CHECKING:
    import xarray

Copied = tuple[Outcome, tuple[Raster, int] | None]
"""How a slot fared, and the raster and size of what was written."""


@dataclass(frozen=True)
class SubsetWork:
    reading: Reading
    url: str

    def process(self, items: Sequence[tuple[int, Slot]]) -> Iterator[Copied]:
        for position, slot in items:
            yield visit(slot, self.reading, partial(self._copy, position, slot))

    def failed(self, item: tuple[int, Slot], reason: str) -> Copied:
        return unreadable(item[1].sources[0], reason), None

    def encode(self, results: Iterator[Copied]) -> bytes:
        return provenance("subset part", copied=list(results))

    def _copy(self, position: int, slot: Slot, scene: Scene) -> tuple[Raster, int]:
        ground = ground_for(scene.raster, scene.region, DetectionParameters.max_view_zenith)
        by_daylight = (ground.cos_sun(sun_direction(slot.time), slice(None)) > NIGHT_COS_SUN).any()
        chunks = {
            role: cube.CODEC.encode(np.ascontiguousarray(scene.counts(role)))
            for role in (ROLES if by_daylight else THERMAL_ROLES)
        }
        for role, chunk in chunks.items():
            write_bytes(cube.chunk_url(self.url, role, position), chunk)
        return scene.raster, sum(map(len, chunks.values()))


@from_catalog
def subset(**options: Unpack[SceneOptions]) -> "xarray.Dataset | None":
    """Copy a region's five bands into `cube.zarr` under `out`, and return it; a dry run returns None.

    Scenes that the cube lacks are added to it. An `out` that ends in `.zarr` is the cube itself.
    """
    with start_run("subset", options, SCENE_TIMEOUT) as run:
        scenes = ScenePlan.from_options(options)
        run.parameters |= scenes.parameters
        url = run.out if run.out.endswith(cube.SUFFIX) else run.path(f"cube{cube.SUFFIX}")
        ledger = _open_ledger(url, scenes.reading)
        positions, batches = _plan(run, scenes, ledger)
        if batches and not run.dry_run:
            cube.write_ledger(url, ledger)  # claims the new positions before any chunk is written there
        pending = run.map(SubsetWork(scenes.reading, url), batches, "scene", scenes.plan.files)
        new = [slot for batch in pending for _, slot in batch.items]
        if run.dry_run:
            scenes.say_dry_run(run, pending, new)
            return None

        import xarray

        from fireproc.scenes.cube_metadata import write_metadata

        _enter_results(run, batches, url, ledger)
        write_metadata(url, ledger)
        cube.write_ledger(url, ledger)
        entries = [ledger.slots[position] for position in positions]
        outcomes = [Outcome(each.path, each.platform, each.status, each.reason, ledger.simulated) for each in entries]
        scenes.record(run, run.path("scenes.parquet"), outcomes, [None] * len(outcomes), len(new))
        size = sum(entry.size for entry in ledger.slots)
        run.say(f"The cube holds {len(ledger.slots):,} slots in {size / 1e6:,.1f} MB: {redact(url)}")
    return xarray.open_zarr(url, zarr_format=2, chunks=None) if ledger.raster else None


def _open_ledger(url: str, reading: Reading) -> cube.Ledger:
    outline = reading.region.outline.wkb if reading.region else None
    if not cube.is_cube(url) or ((ledger := cube.read_ledger(url)).raster is None and ledger.region != outline):
        return cube.Ledger(uuid.uuid4().hex, outline, dict(reading.bands))
    if (ledger.region, ledger.bands) != (outline, reading.bands):
        raise InputError(f"the cube {redact(url)} holds another region or other bands: give the same, or another --out")
    return ledger


def _plan(run: Run, scenes: ScenePlan, ledger: cube.Ledger) -> tuple[list[int], list[Batch]]:
    """Each slot's position, and batches of the slots that the cube does not have from the very same files."""
    known = {(entry.time, entry.view): position for position, entry in enumerate(ledger.slots)}
    stale = []
    for slot in scenes.plan.slots:
        position = known.setdefault((slot.time, slot.view), len(ledger.slots))
        if position == len(ledger.slots):
            ledger.slots.append(cube.CubeSlot(slot.time, slot.view, slot.sources[0].platform))
        if ledger.slots[position].stamp != fingerprint(slot_identity(slot)):
            stale.append(slot)
    batches = []
    for day in by_day(stale, whole_scenes=scenes.reading.region is None):
        items = [(known[slot.time, slot.view], slot) for slot in day]
        name = fingerprint(ledger.identity, [(at, ledger.slots[at].stamp, slot_identity(slot)) for at, slot in items])
        batches.append(Batch(run.part("subset", f"{day[0].time:%Y%m%d}-{name}"), items))
    return [known[slot.time, slot.view] for slot in scenes.plan.slots], batches


def _enter_results(run: Run, batches: list[Batch], url: str, ledger: cube.Ledger) -> None:
    results = [pair for batch in batches for pair in zip(batch.items, run.read(batch, _read_part), strict=True)]
    rasters = Counter(written[0] for _, (_, written) in results if written)
    ledger.raster = ledger.raster or max(rasters, key=rasters.__getitem__, default=None)
    for (position, slot), (outcome, written) in results:
        raster, size = written or (ledger.raster, 0)
        if raster != ledger.raster:
            outcome.status, outcome.reason, size = (
                "unreadable",
                "its grid is not the cube's: give it a cube of its own",
                0,
            )
        if outcome.status != "ok":
            for role in ROLES:
                remove(cube.chunk_url(url, role, position))
        ledger.simulated |= outcome.simulated
        stamp = fingerprint(slot_identity(slot))
        ledger.slots[position] = cube.CubeSlot(
            slot.time, slot.view, outcome.platform, outcome.path, outcome.status, outcome.reason, stamp, size
        )


def _read_part(url: str) -> list[Copied]:
    return msgspec.convert(check_provenance(read_bytes(url), url, "subset part")["copied"], list[Copied])
