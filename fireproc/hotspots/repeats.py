"""Rows that overlapping downloads repeat."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def without_repeats(hotspots: pa.Table) -> pa.Table:
    """One row for each time, place and platform: the one with the most power. The order is kept."""
    identity = ["time", "latitude", "longitude", "platform"]
    # Only rows that share a hash can be repeats, and they are few: far cheaper than sorting the table.
    mixed = np.zeros(len(hotspots), np.uint64)
    for name in identity[:3]:
        mixed = (mixed ^ (mixed >> 29) ^ hotspots[name].to_numpy().view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    ranked = np.sort(mixed)
    shared = ranked[1:][ranked[1:] == ranked[:-1]]
    if not len(shared):
        return hotspots
    rows = np.flatnonzero(pc.is_in(pa.array(mixed), pa.array(shared)).to_numpy(zero_copy_only=False))
    suspects = hotspots.select([*identity, "frp"]).take(rows).append_column("row", pa.array(rows))
    best = suspects.sort_by([("frp", "descending")]).group_by(identity, use_threads=False).aggregate([("row", "first")])
    kept = np.ones(len(hotspots), bool)
    kept[rows] = False
    kept[best["row_first"].to_numpy()] = True
    return hotspots.filter(kept)
