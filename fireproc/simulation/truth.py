"""The known answer as a table, and a registry's score against it."""

import numpy as np
import pyarrow as pa
import shapely

from fireproc.grid import KM_PER_DEGREE, wrap_longitude
from fireproc.simulation.world import World
from fireproc.sources.calendar import KINDS

MATCH_KM = 1.0
"""How far outside a source's footprint a planted place may lie. Under half a pixel."""

_SCHEMA = pa.schema(
    [
        ("kind", pa.string()),
        ("latitude", pa.float64()),
        ("longitude", pa.float64()),
        ("first_day", pa.date32()),
        ("last_day", pa.date32()),
        ("days", pa.int32()),
        ("frp", pa.float32()),
    ]
)


def truth_table(world: World) -> pa.Table:
    rows = []
    for heat in world.heat:
        latitude, longitude = world.landscape.raster.locate(heat.rows.mean(), heat.columns.mean())
        days = np.unique(heat.days).tolist()
        values = (heat.kind, latitude, float(wrap_longitude(longitude)), days[0], days[-1], len(days))
        rows.append(dict(zip(_SCHEMA.names, (*values, np.median(heat.megawatts)), strict=True)))
    return pa.Table.from_pylist(rows, _SCHEMA)


def match_sources(truth: pa.Table, sources: pa.Table) -> tuple[pa.Table, int]:
    """The truth with the kind of the source at each place, null for none; and how many sources match no planted one."""
    places = shapely.points(truth["longitude"].to_numpy(), truth["latitude"].to_numpy())
    footprints = shapely.STRtree(shapely.from_wkb(sources["geometry"].to_numpy()))
    place, source = footprints.query_nearest(places, max_distance=MATCH_KM / KM_PER_DEGREE, all_matches=False)
    found = np.full(len(truth), None)
    found[place] = np.array(sources["kind"].to_pylist(), object)[source]
    planted = np.isin(truth["kind"].to_numpy()[place], KINDS)
    return truth.append_column("found_as", pa.array(found, pa.string())), len(sources) - len(set(source[planted]))
