"""A geostationary sensor sees one pixel burn many times a day, and mining needs only one row for them all."""

from datetime import tzinfo

import numpy as np
import pyarrow as pa

from fireproc.hotspots.days import DAY_SECONDS, local_days, utc_seconds


def by_pixel_and_day(hotspots: pa.Table, zone: tzinfo | None) -> pa.Table:
    """A row for each place, sensor and day, with its first `time`, its `last_time`, its highest `frp` and a `count`."""
    days = {"local_day": local_days(hotspots, zone), "utc_day": utc_seconds(hotspots) // DAY_SECONDS}
    kept = {name: hotspots[name] for name in ("latitude", "longitude", "sensor", "pixel_km")}
    rows = pa.table({"time": hotspots["time"], "frp": hotspots["frp"], **kept, **days})
    summed = {"time": ("time", "min"), "last_time": ("time", "max"), "frp": ("frp", "max"), "count": ("time", "count")}
    groups = rows.group_by([*kept, *days], use_threads=False).aggregate(list(summed.values()))
    return groups.drop_columns(list(days)).rename_columns({"_".join(how): name for name, how in summed.items()})


def row_counts(hotspots: pa.Table) -> np.ndarray:
    """The hotspots that each row stands for."""
    if "count" in hotspots.column_names:
        return hotspots["count"].to_numpy()
    return np.broadcast_to(np.int64(1), len(hotspots))


def last_times(hotspots: pa.Table) -> pa.ChunkedArray:
    return hotspots["last_time" if "last_time" in hotspots.column_names else "time"]
