"""The stretch of time that a job covers, and the time zone of its local days."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from datetime import timezone as fixed_zone
from typing import Self, TypeAlias
from zoneinfo import ZoneInfo, available_timezones

from fireproc.errors import InputError

Years: TypeAlias = str | int | tuple[int, int] | list[int] | range
Moment: TypeAlias = str | date

EARLIEST_YEAR, LATEST_YEAR = 1970, 2100


@dataclass(frozen=True)
class Period:
    start: datetime | None = None
    """In UTC; None leaves that side open."""
    end: datetime | None = None
    """The first moment after the period."""
    zone: tzinfo | None = None
    """The zone that the user named. Without one, the period's dates were taken as UTC."""

    @classmethod
    def from_options(
        cls, years: Years | None, start: Moment | None, end: Moment | None, timezone: str | None = None
    ) -> Self:
        zone = None if timezone is None else parse_zone(timezone)
        if years is not None:
            if start is not None or end is not None:
                raise InputError("give --years or --start and --end, not both")
            first, last = _parse_years(years)
            start, end = date(first, 1, 1), date(last, 12, 31)
        period = cls(
            None if start is None else _span(start, "--start", zone or UTC)[0],
            None if end is None else _span(end, "--end", zone or UTC)[1],
            zone,
        )
        if period.start and period.end and period.start >= period.end:
            raise InputError(f"--start {start} is after --end {end}: swap them")
        return period

    @property
    def years(self) -> range | None:
        """The calendar years touched, if both sides are given."""
        if self.start is None or self.end is None:
            return None
        first, last = self._local_bounds(self.start, self.end)
        return range(first.year, last.year + 1)

    def overlaps(self, first: datetime, last: datetime) -> bool:
        return (self.start is None or last >= self.start) and (self.end is None or first < self.end)

    def __str__(self) -> str:
        first, last = self._local_bounds(self.start or datetime.now(UTC), self.end or datetime.now(UTC))
        sides = [f"from {first:%Y-%m-%d}"] * bool(self.start) + [f"to {last:%Y-%m-%d}"] * bool(self.end)
        return " ".join(sides) or "at any time"

    def _local_bounds(self, start: datetime, end: datetime) -> tuple[datetime, datetime]:
        return start.astimezone(self.zone or UTC), (end - timedelta(microseconds=1)).astimezone(self.zone or UTC)


def parse_zone(name: str) -> tzinfo:
    """A zone from its IANA name or an offset such as `+08:00` or `UTC+8`."""
    text = str(name).strip()
    if offset := re.fullmatch(r"(?:UTC|GMT)?\s*([+-])(1[0-4]|0?\d)(?::?([0-5]\d))?", text, re.IGNORECASE):
        sign, hours, minutes = offset.groups()
        return fixed_zone(int(f"{sign}1") * timedelta(hours=int(hours), minutes=int(minutes or 0)))
    try:
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        known = {zone.lower(): zone for zone in available_timezones()}
        if text.lower() in known:
            return ZoneInfo(known[text.lower()])
        raise InputError(f"unknown time zone {text!r}: give a name such as Asia/Shanghai, or +08:00") from None


def _parse_years(years: Years) -> tuple[int, int]:
    text = f"{years[0]}-{years[-1]}" if isinstance(years, tuple | list | range) and years else str(years)
    match = re.fullmatch(r"\s*(\d{4})\s*(?:[-–]\s*(\d{4}))?\s*", text)
    if not match:
        raise InputError(f"--years {years} is not a year or a range such as 2019-2023")
    first, last = int(match[1]), int(match[2] or match[1])
    if first > last:
        raise InputError(f"--years {text} is reversed: write {last}-{first}")
    if isinstance(years, tuple | list | range) and len(years) > 2 and list(years) != list(range(first, last + 1)):
        raise InputError(f"years {years} has gaps: give one range, such as {first}-{last}")
    return first, last


def _span(value: Moment, flag: str, zone: tzinfo) -> tuple[datetime, datetime]:
    """The start and end, in UTC, of a whole day or of one moment."""
    if isinstance(value, str):
        try:
            text = value.strip().replace("/", "-")
            value = date.fromisoformat(text) if len(text) <= len("2023-08-15") else datetime.fromisoformat(text)
        except ValueError:
            raise InputError(f"{flag} {value} is not a date such as 2023-08-15 or 2023-08-15T04:30") from None
    if not isinstance(value, date) or not EARLIEST_YEAR <= value.year <= LATEST_YEAR:
        raise InputError(f"{value} is not a date from {EARLIEST_YEAR} to {LATEST_YEAR}")
    if isinstance(value, datetime):
        first, length = value.replace(tzinfo=value.tzinfo or zone), timedelta(microseconds=1)
    else:
        first, length = datetime.combine(value, time(), zone), timedelta(days=1)
    return first.astimezone(UTC), (first + length).astimezone(UTC)
