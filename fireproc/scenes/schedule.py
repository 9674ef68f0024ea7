"""Which times of day a job wants, and so which slots an archive lacks."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from itertools import pairwise
from typing import Self

from fireproc.errors import InputError
from fireproc.grid import Region
from fireproc.period import Period
from fireproc.scenes.names import FULL_DISK

_DAY = 86_400
_SCAN_SECONDS = 600
_LONGEST_GAP = 3 * 3600
"""An archive that never has a scene for longer than this does not keep those hours."""
_HOUSEKEEPING = (time(2, 40), time(14, 40))


@dataclass(frozen=True)
class Schedule:
    period: Period
    zone: tzinfo = UTC
    opens: int = 0
    """Seconds after local midnight."""
    lasts: int = _DAY - 1
    """Seconds from then to the last wanted start of a scan."""
    every: int | None = None
    """Seconds."""

    @classmethod
    def from_options(cls, period: Period, hours: str | None, every: int | None, region: Region | None) -> Self:
        if every is not None and not (isinstance(every, int) and 1 <= every <= 1440):
            raise InputError(f"--every {every!r} must be a whole number of minutes from 1 to 1440")
        seconds = every and 60 * every
        if hours is None:
            return cls(period, period.zone or UTC, every=seconds)
        clock = r"\s*([01]?\d|2[0-4])(?::?([0-5]\d))?\s*"
        if not (match := re.fullmatch(f"{clock}[-–~]{clock}", str(hours))):
            raise InputError(f"--hours {hours} is not a range such as 08:00-17:30")
        opens, closes = (3600 * int(match[i]) + 60 * int(match[i + 1] or 0) for i in (1, 3))
        lasts = _DAY - 1 if closes - opens >= _DAY else (closes - opens) % _DAY
        return cls(period, period.zone or _solar_zone(region), opens, lasts, seconds)

    def tick(self, moment: datetime) -> datetime | None:
        """The wanted time that a scan starting at `moment` serves, if any: the start of its ten minutes, at most."""
        if not self.period.overlaps(moment, moment):
            return None
        local = moment.astimezone(self.zone)
        since = (3600 * local.hour + 60 * local.minute + local.second - self.opens) % _DAY
        late = since % self.every if self.every else 0
        return moment - timedelta(seconds=late) if since - late <= self.lasts and late < _SCAN_SECONDS else None

    def wants_any(self, first: datetime, last: datetime) -> bool:
        """Whether a folder that spans these moments may hold a wanted scan."""
        if last - first >= timedelta(hours=1):
            return self.period.overlaps(first, last)
        steps = range(0, int((last - first).total_seconds()) + 1, 30)
        if self.every:  # only the first scan after a tick is used, and scans start on the folder's ten minutes
            steps = steps if self.every < _SCAN_SECONDS else steps[:: _SCAN_SECONDS // 30]
        return any(self.tick(first + timedelta(seconds=step)) for step in steps)

    def missing(self, view: str, ticks: Sequence[datetime]) -> Iterator[datetime]:
        """The wanted times, over the whole period, that are not among a view's sorted `ticks`."""
        start, end = self.period.start or ticks[0], self.period.end or ticks[-1] + timedelta(seconds=1)
        if self.every:
            zone, seconds = self.zone, [(self.opens + since) % _DAY for since in range(0, self.lasts + 1, self.every)]
        else:
            zone, seconds = UTC, _usual_seconds(ticks)
        clocks = [(datetime.min + timedelta(seconds=second)).time() for second in seconds]
        found, day = set(ticks), start.astimezone(zone).date()
        while day <= end.astimezone(zone).date():
            for clock in clocks:
                moment = datetime.combine(day, clock, zone).astimezone(UTC)
                if moment in found or not start <= moment < end or not self.tick(moment):
                    continue
                if view != FULL_DISK or moment.time() not in _HOUSEKEEPING:
                    yield moment
            day += timedelta(days=1)


def _usual_seconds(ticks: Sequence[datetime]) -> list[int]:
    """The times of day that an archive keeps: those that it has, with short gaps filled at its usual cadence."""
    seen = sorted({3600 * tick.hour + 60 * tick.minute + tick.second for tick in ticks})
    spans = list(pairwise([*seen, seen[0] + _DAY]))
    cadence = Counter(sorted(later - earlier for earlier, later in spans)).most_common(1)[0][0]
    usual = set(seen)
    for earlier, later in spans:
        if later - earlier <= _LONGEST_GAP:
            usual.update(second % _DAY for second in range(earlier, later - cadence + 1, cadence))
    return sorted(usual)


def _solar_zone(region: Region | None) -> tzinfo:
    if region is None:
        raise InputError("--hours are local: give --timezone, such as Asia/Shanghai or UTC, or a region")
    west, _, east, _ = region.bounds
    return timezone(timedelta(hours=(round((west + east) / 30) + 12) % 24 - 12))
