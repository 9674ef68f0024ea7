"""Local days and months, as whole numbers since 1970."""

from datetime import tzinfo

import numpy as np
import pyarrow as pa

DAY_SECONDS = 86_400


def utc_seconds(hotspots: pa.Table) -> np.ndarray:
    return hotspots["time"].cast(pa.int64()).to_numpy() // 1_000_000


def zone_seconds(seconds: np.ndarray, zone: tzinfo | None) -> np.ndarray:
    """What a clock in the zone shows; without one, UTC."""
    if zone is None:
        return seconds
    import pandas as pd

    return pd.DatetimeIndex(seconds.astype("datetime64[s]"), tz="UTC").tz_convert(zone).tz_localize(None).asi8


def local_days(hotspots: pa.Table, zone: tzinfo | None) -> np.ndarray:
    """The day in the zone; without one, by the sun."""
    seconds = utc_seconds(hotspots)
    local = zone_seconds(seconds, zone) if zone else seconds + hotspots["longitude"].to_numpy() * (DAY_SECONDS / 360)
    return np.floor(local / DAY_SECONDS).astype(np.int32)


def months_of(days: np.ndarray) -> np.ndarray:
    if days.size == 0:
        return days.astype(np.int32)
    # A look-up is several times faster than converting every row.
    first = days.min()
    return (
        np.arange(first, days.max() + 1).astype("datetime64[D]").astype("datetime64[M]").astype(np.int32)[days - first]
    )


def first_days(months: np.ndarray) -> np.ndarray:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int32)
