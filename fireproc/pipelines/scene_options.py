"""The options of the jobs that read satellite scenes."""

from collections.abc import Mapping, Sequence
from typing import Any

from fireproc.period import Moment, Years
from fireproc.pipelines.run import RunOptions
from fireproc.store.files import Location, Locations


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
