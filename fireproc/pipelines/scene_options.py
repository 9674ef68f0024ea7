"""The options of the jobs that read satellite scenes."""

from collections.abc import Mapping, Sequence
from typing import Any

from fireproc.errors import unknown_name
from fireproc.grid import Region
from fireproc.period import Moment, Period, Years
from fireproc.pipelines.run import RunOptions
from fireproc.store.files import Location, Locations

METHODS = ("default", "paper")


class SceneOptions(RunOptions, total=False):
    scenes: Locations
    """Files, folders, globs or URLs of P-Tree, HSD or ABI scenes, or a cube from `subset`."""
    bbox: Sequence[float]
    """The region as west, south, east, north in degrees. With no region, the whole scene is used."""
    region: Location
    """The region as a file of polygons."""
    years: Years
    """A year or a range: "2019-2023"."""
    start: Moment
    """The first day or moment."""
    end: Moment
    """The last day or moment, included."""
    hours: str
    """Local hours of the scenes to read, both ends included: "08:00-17:30"."""
    every: int
    """Minutes between the scenes to read."""
    timezone: str
    """The zone of dates, hours and days. Without one, dates are UTC, and hours and days follow the sun."""
    band: Mapping[str, str] | Sequence[str] | str
    """Other bands to read for the roles red, nir, bt07, bt14 and bt15: {"red": "C01"} or "red=C01"."""


class DetectOptions(SceneOptions, total=False):
    method: str
    """"default", the best that we can measure, or "paper", the published method exactly."""
    detection: Mapping[str, Any]
    """Thresholds: the fields of `fireproc.detection.parameters.DetectionParameters`."""


def chosen_method(options: DetectOptions) -> str:
    if (method := options.get("method", "default")) not in METHODS:
        raise unknown_name("method", str(method), METHODS)
    return method


def chosen_period(options: SceneOptions) -> Period:
    return Period.from_options(options.get("years"), options.get("start"), options.get("end"), options.get("timezone"))


def chosen_region(options: SceneOptions) -> Region | None:
    return Region.from_options(options.get("bbox"), options.get("region"))
