"""What a scene file's name says. Jobs are planned from names alone."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

FULL_DISK = "Himawari full disk"
EXAMPLES = "NC_H09_20230815_0430_R21_FLDK.06001_06001.nc, HS_H09_….DAT.bz2 or OR_ABI-L1b-Rad….nc"

_PTREE = re.compile(r"NC_H(\d\d)_(\d{8}_\d{4})_(\w{3})_FLDK(?:\.(\d{5})_(\d{5}))?.*\.nc4?", re.IGNORECASE)
_HSD = re.compile(r"HS_H(\d\d)_(\d{8}_\d{4})_B(\d\d)_(\w{4})_R\d\d_S(\d\d)(\d\d)\.DAT(?:\.bz2)?", re.IGNORECASE)
_ABI = re.compile(r"\w\w_ABI-L1b-Rad(\w\d?)-M\dC(\d\d)_G(\d\d)_s(\d{11})\d{3}_e\d{14}_c\d{14}.*\.nc")

_DATED_FOLDER = re.compile(r"/(20\d\d)(?:/?(\d\d)(?:/?(\d\d)(?:/(\d\d)(\d\d)?)?)?)?$")

_HANDOVER_TO_HIMAWARI_9 = datetime(2022, 12, 13, 5, tzinfo=UTC)
_HSD_REPEAT_SECONDS = {"JP": 150, "R3": 150, "R4": 30, "R5": 30}


class SceneName(NamedTuple):
    format: str
    """ptree, hsd or abi."""
    time: datetime
    """The nominal start of the scan, in UTC."""
    view: str
    """The area scanned. A slot is one view at one time."""
    platform: str
    coarseness: int = 0
    """Among files of one slot, the lowest is preferred."""
    band: int = 0
    segment: int = 1
    segments: int = 1

    @property
    def rank(self) -> tuple[int, bool]:
        """The order of preference within a slot: the finer grid, then the satellite that was on duty."""
        return self.coarseness, self.platform != f"Himawari-{satellite_on_duty(self.time)}"


def parse_name(name: str) -> SceneName | None:
    try:
        if match := _PTREE.fullmatch(name):
            satellite, stamp, _, _, rows = match.groups()
            # Japan's own 0.01° grid comes last, as it covers little else.
            coarseness = {None: 0, "06001": 0, "02401": 2}.get(rows, 3)
            return SceneName("ptree", _time(stamp), FULL_DISK, f"Himawari-{int(satellite)}", coarseness)
        if match := _HSD.fullmatch(name):
            satellite, stamp, band, area, segment, segments = match.groups()
            time, view, area = _time(stamp), FULL_DISK, area.upper()
            if repeat := _HSD_REPEAT_SECONDS.get(area[:2]):
                time, view = time + timedelta(seconds=repeat * (int(area[2:]) - 1)), f"Himawari area {area[:2]}"
            return SceneName("hsd", time, view, f"Himawari-{int(satellite)}", 1, int(band), int(segment), int(segments))
        if match := _ABI.fullmatch(name):
            sector, band, satellite, stamp = match.groups()
            time = datetime.strptime(stamp, "%Y%j%H%M").replace(tzinfo=UTC)
            return SceneName("abi", time, f"GOES-{satellite} sector {sector}", f"GOES-{satellite}", 0, int(band))
    except ValueError:  # no such date
        pass
    return None


def satellite_on_duty(time: datetime) -> int:
    return 9 if time >= _HANDOVER_TO_HIMAWARI_9 else 8


def sensor_of(platform: str) -> str:
    return "abi" if platform.startswith("GOES") else "ahi"


def folder_span(url: str) -> tuple[datetime, datetime] | None:
    """The first and last moment that a folder such as `202308/15` or `2023/08/15/0430` can hold."""
    if not (match := _DATED_FOLDER.search(url)):
        return None
    fields = [int(field) for field in match.groups() if field]
    try:
        year, month, day, hour, minute = fields + [1, 1, 0, 0][len(fields) - 1 :]
        first = datetime(year, month, day, hour, minute, tzinfo=UTC)
    except ValueError:
        return None
    minutes = (366 * 1440, 31 * 1440, 1440, 60, 10)[len(fields) - 1]
    return first, first + timedelta(minutes=minutes, microseconds=-1)


def _time(stamp: str) -> datetime:
    return datetime.fromisoformat(f"{stamp}Z")
