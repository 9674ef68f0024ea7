"""Keeping a registry current: old sources keep their ids, and the differences are listed."""

import numpy as np
import pyarrow as pa
import shapely

from fireproc.sources.registry import Registry, made_unique, with_columns

CHANGES = pa.schema(
    [
        ("source_id", pa.string()),
        ("change", pa.string()),  # new, changed or lapsed
        ("detail", pa.string()),
        ("latitude", pa.float64()),
        ("longitude", pa.float64()),
    ]
)
_COMPARED = ["source_id", "kind", "status", "season", "last_seen", "latitude", "longitude", "usual_frp"]


def carry_ids(old: Registry, new: Registry) -> tuple[Registry, pa.Table]:
    """The new registry with the ids of the old sources that it finds again, and a table of what differs."""
    was, now = (registry.table.select(_COMPARED).to_pylist() for registry in (old, new))
    found, former = shapely.STRtree(old.footprints).query(new.footprints, "intersects")
    shared = shapely.area(shapely.intersection(new.footprints[found], old.footprints[former]))
    smaller = np.minimum(shapely.area(new.footprints[found]), shapely.area(old.footprints[former]))
    heir: dict[int, int] = {}
    predecessor: dict[int, int] = {}
    absorbed: dict[int, int] = {}
    # Where sources merge or split, the largest overlap keeps the id.
    for pair in np.argsort(-shared, kind="stable"):
        if shared[pair] >= 0.25 * smaller[pair]:
            absorbed.setdefault(former[pair], found[pair])
            if former[pair] not in heir and found[pair] not in predecessor:
                heir[former[pair]], predecessor[found[pair]] = found[pair], former[pair]

    fresh = [source for row, source in enumerate(now) if row not in predecessor]
    names = made_unique([source["source_id"] for source in fresh], [source["source_id"] for source in was])
    for source, name in zip(fresh, names, strict=True):
        source["source_id"] = name
    changes = [source | {"change": "new", "detail": f"{source['kind']}, {source['status']}"} for source in fresh]
    for row, before in enumerate(was):
        if row in heir:
            after = now[heir[row]]
            after["source_id"] = before["source_id"]
            if difference := _difference(before, after):
                changes.append(after | difference)
    for row, before in enumerate(was):
        if row not in absorbed:
            changes.append(before | {"change": "lapsed", "detail": "not found in these data, and removed"})
        elif row not in heir:
            changes.append(before | {"change": "changed", "detail": f"now part of {now[absorbed[row]]['source_id']}"})
    ids = pa.array([source["source_id"] for source in now], pa.string())
    table = pa.Table.from_pylist(changes, CHANGES).sort_by("source_id")
    return Registry(with_columns(new.table, source_id=ids), new.footprints), table


def _difference(before: dict, after: dict) -> dict[str, str] | None:
    if after["status"] == "lapsed" != before["status"]:
        return {"change": "lapsed", "detail": f"last seen on {after['last_seen']:%Y-%m-%d}"}
    details = [
        f"{name} was {before[name] or 'none'}, now {after[name] or 'none'}"
        for name in ("kind", "status", "season")
        if before[name] != after[name]
    ]
    if before["usual_frp"] and after["usual_frp"] and not 0.5 <= after["usual_frp"] / before["usual_frp"] <= 2:
        details.append(f"usual power was {before['usual_frp']:.0f} MW, now {after['usual_frp']:.0f} MW")
    return {"change": "changed", "detail": "; ".join(details)} if details else None
