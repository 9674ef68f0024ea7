"""Settings of mining and screening. A reach is a polar sensor's pixel, or one and a half of a geostationary one's."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=1, le=100_000)]
MonthsOfYear = Annotated[int, Meta(ge=1, le=12)]
Reaches = Annotated[float, Meta(ge=0.25, le=10)]
Factor = Annotated[float, Meta(ge=0, le=1e6)]
Share = Annotated[float, Meta(ge=0, le=1)]


@dataclass(frozen=True)
class MiningParameters:
    fixed_months: MonthsOfYear = 7
    """Consecutive months, in a window of twelve, that make a source fixed."""
    periodic_years: Count = 3
    """With fewer years of data than this nothing is periodic."""
    recurring_days: Count = 12
    """Different days that make a source recurring."""
    cell_degrees: Annotated[float, Meta(ge=0.001, le=1)] = 0.02
    """The side of a cell. Only the paper's method uses it, and only the default uses the settings below."""
    gather_reach: Reaches = 0.85
    """Hotspots this close to a place count as sightings of it."""
    footprint_reach: Reaches = 1.0
    """How far a footprint reaches beyond a source's core."""
    core_share: Share = 0.1
    """A core place has this share of its sightings within half of `gather_reach`."""
    evidence: Factor = 7.2
    """The score that registers a place: about one for each month of the year in which it was seen."""
    strong_mw: Annotated[float, Meta(gt=0)] = 12.0
    """For each km of pixel, the power above which a hotspot looks more like vegetation, and adds less to the score."""
    polar_days: Count = 50
    """`recurring_days` for MODIS and VIIRS, which see many small burns on the same fields."""
    lone_days: Count = 20
    """The same, where nothing around the place has burned."""
    contrast: Factor = 2.0
    """How many times more months than its surroundings a place must be seen in."""
    season_days: Factor = 75.0
    """A periodic source's days lie this close to mid-season: the root mean square along the DTW path."""
    quiet_days: Count = 365
    """The shortest silence after which a source lapses."""
    expiry_days: Count = 1096
    """The longest: no source is trusted for longer after its last sighting."""


@dataclass(frozen=True)
class ScreeningParameters:
    power_factor: Factor = 3.0
    """A hotspot with this many times a source's high power, and `power_margin_mw` more, is a fire."""
    power_margin_mw: Factor = 10.0
    """For each km of pixel."""
    unknown_power_mw: Factor = 100.0
    """The limit at a source with no record of power."""
    spread_reach: Reaches = 3.0
    """A fire this close to a source's hotspot makes it a fire too."""
    spread_places: Count = 2
    """Different pixels that make unexplained hotspots a spreading fire."""
    event_gap_hours: Annotated[float, Meta(ge=0, le=8760)] = 48.0
    """The longest pause within one fire event."""
