"""The report on a detection: the hotspots, and the scenes in which they were sought."""

import pyarrow.compute as pc
import shapely

from fireproc.reporting.basemap import Frame
from fireproc.reporting.colours import COLOURS
from fireproc.reporting.listing import MOST_ROWS, Column, listing, time_span
from fireproc.reporting.maps import crowd, map_figure
from fireproc.reporting.notes import input_notes
from fireproc.reporting.page import Panel, Section, Tile
from fireproc.reporting.scenes import scene_panels
from fireproc.store.files import join
from fireproc.store.tables import read_table

_STRONGEST = 1000
_HOTSPOT_COLUMNS = (
    Column("time", "Time (UTC)"),
    Column("latitude", "Latitude", 3),
    Column("longitude", "Longitude", 3),
    Column("frp", "MW", 1),
    Column("bt07", "3.9 µm (K)", 1),
    Column("bt14", "11 µm (K)", 1),
    Column("confidence", "Confidence"),
    Column("platform", "Satellite"),
)
_SCENE_COLUMNS = (
    Column("time", "Time (UTC)"),
    Column("status", "Status"),
    Column("reason", "Why"),
    Column("path", "File"),
)


def section(folder: str) -> Section:
    hotspots, record = read_table(join(folder, "hotspots.parquet"), "hotspots")
    scenes = read_table(join(folder, "scenes.parquet"), "scenes")[0]
    outline = shapely.from_wkt(record["parameters"]["region"])
    y, x = hotspots["latitude"].to_numpy(), hotspots["longitude"].to_numpy()
    frame = Frame.around(y, x, outline)
    strongest = hotspots.take(pc.sort_indices(hotspots, [("frp", "descending")])[:_STRONGEST])
    unused = scenes.filter(pc.not_equal(scenes["status"], "ok"))
    panels = [
        Panel(
            "figure",
            "Hotspots",
            map_figure(frame, outline, [crowd(frame, y, x, "hotspots", COLOURS["fire"])]),
            "Size shows how many were found at each place.",
        ),
        *scene_panels(scenes),
        Panel("listing", f"The {len(strongest):,} strongest hotspots", listing(strongest, *_HOTSPOT_COLUMNS)),
    ]
    if len(unused):
        first = unused.sort_by([("status", "descending"), ("time", "ascending")])[:MOST_ROWS]
        caption = f"The first {MOST_ROWS:,} of {len(unused):,}." * (len(unused) > MOST_ROWS)
        panels.append(Panel("listing", "Slots that were not searched", listing(first, *_SCENE_COLUMNS), caption))
    clear = pc.mean(scenes["clear_fraction"]).as_py()
    tiles = [
        Tile("hotspots", len(hotspots), COLOURS["fire"]),
        Tile("scenes read", len(scenes) - len(unused)),
        Tile("slots not searched", len(unused)),
        Tile("of the land seen clear", "none" if clear is None else f"{clear:.0%}"),
    ]
    lead = (
        f"Scenes{time_span(scenes['time'])}, searched by the {record['parameters']['method']} method. "
        "These hotspots are not screened: factories and field burns are among them."
    )
    statuses = unused["status"].to_pylist()
    notes = input_notes({"scenes": statuses.count("unreadable"), "slots": statuses.count("missing")})
    return Section("Detection", lead, record["simulated"], tiles, panels, notes)
