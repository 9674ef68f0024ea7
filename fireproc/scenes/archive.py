"""Planning from file names: which slots an archive has for a job, and which it lacks."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby

from fireproc.errors import InputError
from fireproc.scenes import cube
from fireproc.scenes.bands import ROLES
from fireproc.scenes.names import EXAMPLES, FULL_DISK, SceneName, folder_span, parse_name
from fireproc.scenes.raster import Raster, window_for
from fireproc.scenes.scene import Reading, Slot, Source
from fireproc.scenes.schedule import Schedule
from fireproc.store.files import Locations, is_remote, redact
from fireproc.store.listing import FileEntry, as_urls, list_files

_HIMAWARI_DISK = Raster(
    "+proj=geos +sweep=y +lon_0=140.7 +h=35785863 +a=6378137 +b=6356752.3",
    -5_499_000,
    5_499_000,
    2000,
    -2000,
    5500,
    5500,
)


@dataclass(frozen=True)
class Plan:
    slots: list[Slot]
    """In time order."""
    missing: list[datetime]
    unrecognised: list[str]
    """Files that look like scenes, but whose names give no time."""

    @property
    def files(self) -> list[FileEntry]:
        return [entry for slot in self.slots for entry in slot.sources[0].files]


def plan_scenes(locations: Locations, schedule: Schedule, reading: Reading) -> Plan:
    search = _Search(schedule, reading)
    urls = as_urls(locations)
    search.cubes.extend(url for url in urls if cube.is_cube(url))
    entries = list_files([url for url in urls if url not in search.cubes], search.wanted, search.enter)
    candidates: dict[tuple[datetime, str], list[tuple[tuple[int, bool], Source]]] = defaultdict(list)
    for name, source in search.sources(entries):
        candidates[name.time, name.view].append((name.rank, source))

    slots: list[Slot] = []
    ticks: dict[str, list[datetime]] = defaultdict(list)
    for time, view in sorted(candidates):
        if (tick := schedule.tick(time)) and ticks[view][-1:] != [tick]:
            ticks[view].append(tick)
            ranked = sorted(candidates[time, view], key=lambda candidate: candidate[0])
            slots.append(Slot(time, view, tuple(source for _, source in ranked)))
    if not slots:
        raise InputError(f"no scene matches in {', '.join(map(redact, urls))}: {search.why_none()}")
    missing = sorted(time for view, found in ticks.items() for time in schedule.missing(view, found))
    return Plan(slots, missing, sorted(search.unrecognised))


def by_day(slots: list[Slot], whole_scenes: bool) -> Iterator[list[Slot]]:
    """A batch is a UTC day, or an hour of whole disks, which would otherwise keep one worker for long."""
    for _, day in groupby(slots, lambda slot: slot.time.date()):
        batch = list(day)
        if whole_scenes and sum(entry.size for slot in batch for entry in slot.sources[0].files) > 1e9:
            yield from (list(hour) for _, hour in groupby(batch, lambda slot: slot.time.hour))
        else:
            yield batch


@dataclass
class _Search:
    """Filters a listing as it goes, so that a bucket's other days and segments cost no memory."""

    schedule: Schedule
    reading: Reading
    cubes: list[str] = field(default_factory=list)
    unrecognised: set[str] = field(default_factory=set)
    saw_other_segments: bool = False
    times_seen: list[datetime] = field(default_factory=list)
    """The first and the last."""

    def enter(self, folder: str) -> bool:
        if folder.endswith(cube.SUFFIX) and cube.is_cube(folder):
            self.cubes.append(folder)
            return False
        # A local folder is cheap to list, so there a misfiled scene is still found.
        span = folder_span(folder) if is_remote(folder) else None
        if span and not self.schedule.wants_any(*span):
            self._passed(span[0])
            return False
        return True

    def wanted(self, file_name: str) -> bool:
        name = parse_name(file_name)
        if name is None:
            if file_name.lower().endswith((".nc", ".nc4", ".dat", ".dat.bz2")) and file_name != "coverage.nc":
                self.unrecognised.add(file_name)
            return False
        if not self.schedule.tick(name.time):
            self._passed(name.time)
            return False
        if name.view == FULL_DISK and name.segments > 1 and name.segment not in self._segments(name.segments):
            self.saw_other_segments = True
            return False
        return True

    def sources(self, entries: list[FileEntry]) -> Iterator[tuple[SceneName, Source]]:
        groups: dict[SceneName, dict[tuple[int, int], FileEntry]] = defaultdict(dict)
        for entry in entries:
            if (name := parse_name(entry.name)) is None:
                raise InputError(
                    f"{redact(entry.url)} is not named as a scene, which is how its time is known: {EXAMPLES}"
                )
            if name.format == "ptree":
                self._passed(name.time)
                yield name, Source(name.format, name.platform, (entry,))
            else:
                groups[name._replace(band=0, segment=1)].setdefault((name.band, name.segment), entry)
        for name, files in groups.items():
            self._passed(name.time)
            present = dict.fromkeys(band for band, _ in files)
            choices = (self.reading.choices(name.format, role) for role in ROLES)
            used = [band for bands in choices for band in [band for band in bands if band in present][:1]] or [*present]
            kept = (files[key] for band in dict.fromkeys(used) for key in sorted(files) if key[0] == band)
            yield name, Source(name.format, name.platform, tuple(kept))
        for url in sorted(set(self.cubes)):
            for name, source in cube.sources(url, self.reading):
                self._passed(name.time)
                yield name, source

    def why_none(self) -> str:
        if self.saw_other_segments:
            return f"the region needs HSD segment {', '.join(map(str, self._segments(10)))}, which is not there"
        if self.times_seen:
            first, last = self.times_seen
            return (
                f"its scenes run from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC, and none fits the years, "
                "dates, hours and cadence asked for"
            )
        return f"no file is named as a scene is: {EXAMPLES}"

    def _passed(self, time: datetime) -> None:
        self.times_seen[:] = min([time, *self.times_seen]), max([time, *self.times_seen])

    def _segments(self, segments: int) -> range:
        (rows, _), _ = window_for(_HIMAWARI_DISK, self.reading.region)
        height = _HIMAWARI_DISK.rows // segments
        return range(rows.start // height + 1, (rows.stop - 1) // height + 2)
