"""The published method: each 0.02° cell is a source if one of the three rules fits, and stays one for ever."""

from datetime import tzinfo

import numpy as np
import pyarrow as pa
import shapely

from fireproc.grid import wrap_longitude
from fireproc.hotspots.days import local_days
from fireproc.sources.calendar import NO_KIND, Record, Sightings, judge
from fireproc.sources.parameters import MiningParameters
from fireproc.sources.registry import Registry, describe, empty_registry, place_names, with_columns


def cells(table: pa.Table, degrees: float) -> np.ndarray:
    """A number for the cell of each row. Cells are centred on multiples of `degrees`."""
    rows, columns = round(90 / degrees), round(360 / degrees)
    row, column = (np.round(table[name].to_numpy() / degrees).astype(np.int64) for name in ("latitude", "longitude"))
    return (row + rows) * columns + column % columns


def mine_cells(hotspots: pa.Table, record: Record, zone: tzinfo | None, parameters: MiningParameters) -> Registry:
    degrees = parameters.cell_degrees
    cell = cells(hotspots, degrees)
    sightings = Sightings.of(cell, local_days(hotspots, zone), hotspots["frp"].to_numpy())
    fewest_days = min(parameters.fixed_months, parameters.periodic_years, parameters.recurring_days)
    sightings = sightings.select(sightings.counts >= fewest_days)
    unseen = ~record.in_data_year
    unseen[0] = False  # the first winter counts, though its December is before the data
    verdicts = judge(sightings, record, unseen, parameters, _tslearn_cost)
    is_source = verdicts.kind != NO_KIND
    if not is_source.any():
        return empty_registry()
    sightings, verdicts = sightings.select(is_source), verdicts.select(is_source)

    rows = np.flatnonzero(np.isin(cell, sightings.places))
    table = describe(hotspots.take(rows), np.searchsorted(sightings.places, cell[rows]), sightings, verdicts, record)
    row, column = np.divmod(sightings.places, round(360 / degrees))
    y, x = np.round((row - round(90 / degrees)) * degrees, 6), np.round(wrap_longitude(column * degrees), 6)
    table = with_columns(table, source_id=place_names(y, x), latitude=y, longitude=x)
    return Registry(table, shapely.box(x - degrees / 2, y - degrees / 2, x + degrees / 2, y + degrees / 2))


def _tslearn_cost(days: np.ndarray, standard: np.ndarray) -> float:
    from tslearn.metrics import dtw  # slow to import, and needed only if some cell is periodic

    return dtw(days, standard) ** 2
