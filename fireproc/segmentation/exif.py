"""When, where and which way up a photo was taken. A missing or spoilt tag never spoils the photo."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

Tags = dict[int, Any]

_SPOILT = (KeyError, TypeError, ValueError, ArithmeticError)


class Capture(NamedTuple):
    local_time: datetime | None = None
    """The camera's clock, in no known zone."""
    time: datetime | None = None
    """In UTC: known only if the camera recorded its offset or the GPS time."""
    latitude: float | None = None
    longitude: float | None = None
    orientation: int = 1


def read_capture(image: Image.Image) -> Capture:
    try:
        main = image.getexif()
        shot, gps = main.get_ifd(IFD.Exif), main.get_ifd(IFD.GPSInfo)
        written = shot.get(Base.DateTimeOriginal) or shot.get(Base.DateTimeDigitized) or main.get(Base.DateTime)
        orientation = main.get(Base.Orientation, 1)
    except Exception:  # Pillow's parser raises many kinds
        return Capture()
    local_time = None
    with suppress(*_SPOILT):
        local_time = _moment(written)
    latitude, longitude = _place(gps)
    return Capture(local_time, _utc_time(local_time, shot, gps), latitude, longitude, orientation)


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    rows, columns = (-1 if orientation in flipped else 1 for flipped in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(pixels[::rows, ::columns])


def _moment(text: Any) -> datetime:
    """EXIF asks for 2023:08:15 12:00:00, but cameras and editors use other separators too."""
    year, month, day, *clock = map(int, re.findall(r"\d+", text)[:6])
    if year < 1800:
        raise ValueError(text)
    return datetime(year, month, day) + _duration(*clock)


def _duration(hours: Any = 0, minutes: Any = 0, seconds: Any = 0) -> timedelta:
    return timedelta(hours=float(hours), minutes=float(minutes), seconds=float(seconds))


def _utc_time(local_time: datetime | None, shot: Tags, gps: Tags) -> datetime | None:
    with suppress(*_SPOILT):
        offset = str(shot.get(Base.OffsetTimeOriginal) or shot[Base.OffsetTime]).strip("\0 ")
        return datetime.strptime(f"{local_time}{offset}", "%Y-%m-%d %H:%M:%S%z").astimezone(UTC)
    with suppress(*_SPOILT):
        return (_moment(gps[GPS.GPSDateStamp]) + _duration(*gps[GPS.GPSTimeStamp])).replace(tzinfo=UTC)
    return None


def _place(gps: Tags) -> tuple[float, float] | tuple[None, None]:
    def degrees(value: int, reference: int, negative: str) -> float:
        size = sum(float(part) / 60**place for place, part in enumerate(np.atleast_1d(gps[value])))
        return -abs(size) if str(gps.get(reference)).upper().startswith(negative) else size

    with suppress(*_SPOILT):
        latitude = degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef, "S")
        longitude = degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef, "W")
        # A receiver with no fix writes zeros.
        if abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude):
            return latitude, longitude
    return None, None
