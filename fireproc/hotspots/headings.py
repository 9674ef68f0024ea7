"""What the columns of other people's tables mean, from their headings."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from fireproc.errors import InputError, UnreadableFileError, unknown_name
from fireproc.period import parse_zone

# For each role, its headings as `key` spells them, the likeliest first.
HEADINGS = {
    "latitude": "latitude lat latdd 纬度 緯度 北纬 火点纬度 中心纬度 y",
    "longitude": "longitude lon long lng londd 经度 經度 东经 火点经度 中心经度 x",
    "time": "acqtime acqdatetime datetime dateandtime timestamp time obstime observationtime hhmm 日期时间 时间 時間 "
    "观测时间 监测时间 发现时间 发生时间 起火时间 过境时间 北京时间 世界时 时刻 starttime start",
    "date": "acqdate date obsdate observationdate 日期 观测日期 监测日期 发现日期 发生日期 起火日期 startdate",
    "year": "year 年 年份",
    "month": "month 月 月份",
    "day": "day 日",
    "hour": "hour 时 小时",
    "minute": "minute 分 分钟",
    "frp": "frp avefrp power fireradiativepower 辐射功率 火辐射功率 火点辐射功率 功率",
    "bt07": "bt07 brightness brightti4 tempkelvin 亮温",
    "bt14": "bt14 brightt31 brightti5",
    "confidence": "confidence reliability aveconfidence 置信度 可信度",
    "platform": "platform satellite 卫星 衛星 卫星名称",
    "sensor": "sensor instrument 传感器",
    "daytime": "daytime daynight",
    "scan": "scan",
    "track": "track",
    "pixel_km": "pixelkm",
    "area": "areakm2",
    "name": "name site sitename 名称 名稱",
    "kind": "kind",
    "radius": "radiuskm 半径km 半径公里",
}
NO_COLUMN = "none"
DATE_ORDERS = ("ymd", "dmy", "mdy")


@dataclass(frozen=True)
class TableOptions:
    """What a table cannot say of itself."""

    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of a role and the heading that has it."""
    encoding: str | None = None
    timezone: str | None = None
    """The zone of times that name none."""
    date_order: str | None = None
    pixel_km: float | None = None
    """The pixel size where the sensor is not known."""
    timed: bool = True
    """False for a list of places, which needs no times."""

    @classmethod
    def from_options(
        cls,
        column: Mapping[str, str] | Sequence[str] | str | None,
        encoding: str | None,
        timezone: str | None,
        date_order: str | None,
        pixel_km: float | None,
    ) -> Self:
        if not isinstance(column, Mapping):
            pairs = [str(pair).partition("=") for pair in ([column] if isinstance(column, str) else column or ())]
            column = {role.strip().lower(): heading for role, _, heading in pairs}
        for role, heading in column.items():
            if role not in HEADINGS:
                raise unknown_name("--column role", role, HEADINGS)
            if not key(str(heading)):
                raise InputError(f"--column {role} names no heading: write {role}=HEADING")
        try:
            "".encode(encoding or "utf-8")
        except (LookupError, TypeError):
            raise InputError(f"unknown encoding {encoding!r}: give one such as utf-8, gb18030 or big5") from None
        if timezone is not None:
            parse_zone(timezone)
        if date_order not in (None, *DATE_ORDERS):
            raise unknown_name("date order", str(date_order), DATE_ORDERS)
        if pixel_km is not None and not (isinstance(pixel_km, int | float) and 0.01 <= pixel_km <= 20):
            raise InputError(f"--pixel-km must be from 0.01 to 20, not {pixel_km!r}")
        columns = tuple(sorted((role, str(heading)) for role, heading in column.items()))
        return cls(columns, encoding, timezone, date_order, pixel_km)

    def roles(self, headings: Sequence[str]) -> dict[str, int]:
        """The column number of each role that the headings hold."""
        return dict(_roles(tuple(headings), self.columns))

    def is_header(self, cells: Sequence[str]) -> bool:
        roles = self.roles(cells).keys()
        return {"latitude", "longitude"} <= roles and not (self.timed and roles.isdisjoint({"time", "date", "day"}))

    def no_header(self, first_line: str) -> UnreadableFileError:
        shown = re.sub(r"[\x00-\x1f]", " ", first_line)[:100]
        if not self.timed:
            return UnreadableFileError(f"it has no columns named latitude and longitude (it begins {shown!r})")
        named = "".join(f", with {heading!r} as {role}" for role, heading in self.columns)
        return UnreadableFileError(
            f"no headings for latitude, longitude and time were found{named} (it begins {shown!r}): name them, as in "
            "--column latitude=HEADING --column time=HEADING, or give --encoding"
        )


def key(heading: str) -> str:
    """The heading without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


@lru_cache(maxsize=256)  # an archive repeats one header in thousands of files
def _roles(headings: tuple[str, ...], columns: tuple[tuple[str, str], ...]) -> dict[str, int]:
    # A unit or a zone may follow the name: "Lat (°N)", "time_utc".
    suffix = r"[(\[（].*|[\s_/-]+(utc|gmt|cst|local|deg|degrees|mw)\b.*|/.{1,2}$|°.*"
    spellings = [(key(heading), key(re.sub(suffix, "", heading, flags=re.IGNORECASE))) for heading in headings]

    def column_of(names: Sequence[str], taken: Sequence[int]) -> int | None:
        matches = (
            number
            for name in names
            for form in (0, 1)
            for number, spelling in enumerate(spellings)
            if spelling[form] == name and number not in taken
        )
        return next(matches, None)

    named = {role: [key(heading)] for role, heading in columns}
    wanted = named | {role: names.split() for role, names in HEADINGS.items() if role not in named}
    roles: dict[str, int] = {}
    for role, names in wanted.items():
        if (number := column_of(names, list(roles.values()))) is not None:
            roles[role] = number
    return roles
