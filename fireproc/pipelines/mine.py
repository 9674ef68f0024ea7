"""`mine`: years of hotspots into a registry of the places that are not wildfires."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fireproc.catalog import build_parameters, from_catalog
from fireproc.errors import InputError
from fireproc.grid import Region
from fireproc.hotspots.daily import by_pixel_and_day, row_counts
from fireproc.hotspots.days import DAY_SECONDS, local_days, months_of, utc_seconds, zone_seconds
from fireproc.period import Period
from fireproc.pipelines.hotspot_input import (
    FILE_TIMEOUT,
    Gathered,
    HotspotOptions,
    gather,
    ground_under,
    open_landcover,
    say_ground,
    table_options,
)
from fireproc.pipelines.run import Run, start_run
from fireproc.pipelines.scene_options import chosen_method, chosen_period, chosen_region
from fireproc.sources.calendar import KINDS, Record
from fireproc.sources.coverage import unseen_months
from fireproc.sources.default import mine_places
from fireproc.sources.listed import read_never_screened, read_sites
from fireproc.sources.paper import mine_cells
from fireproc.sources.parameters import MiningParameters
from fireproc.sources.registry import Registry, empty_registry
from fireproc.sources.stored import FILE_NAME, RegistrySettings, find_registry, read_registry, write_registry
from fireproc.sources.updates import carry_ids
from fireproc.store.files import Location, exists, redact, remove
from fireproc.store.tables import to_geodataframe, with_geometry, with_points, write_table

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

COLUMNS = ["time", "latitude", "longitude", "frp", "platform", "sensor", "pixel_km"]


@from_catalog
def mine(
    *,
    update: Location | None = None,
    mining: MiningParameters | Mapping[str, Any] | None = None,
    **options: Unpack[HotspotOptions],
) -> "GeoDataFrame | None":
    """Find the fixed, periodic and recurring sources in years of scenes or hotspots, and write `sources.parquet`.

    `update` is an earlier registry whose ids, known sites and never-screened places are kept; without it, the one
    already under `out`. `mining` holds fields of `MiningParameters`. Returns the sources, with their footprints.
    """
    method, period, region = chosen_method(options), chosen_period(options), chosen_region(options)
    parameters = build_parameters(MiningParameters, mining)
    cover = open_landcover(options)
    with start_run("mine", options, FILE_TIMEOUT) as run:
        url = run.path(FILE_NAME)
        earlier, sites, never_screened = _starting_point(find_registry(update) if update else url, options)
        if (gathered := gather(run, options, COLUMNS, condense=partial(by_pixel_and_day, zone=period.zone))) is None:
            return None
        hotspots, record = _select(run, gathered, period, region), _record(gathered, period)
        missing = [
            year for year in period.years or range(record.years[0], record.years[-1]) if year not in record.years
        ]
        run.counts |= {"years": record.years, "years_without_data": missing}
        if missing and "hotspots" in options:  # detection names its own
            run.say(f"No data for {', '.join(map(str, missing))}: left out, and not counted as without fire.")
        ground, non_forest = None, np.zeros(len(hotspots), bool)
        if cover:
            ground, non_forest = ground_under(cover, hotspots)
        say_ground(run, hotspots, ground)
        counts = row_counts(hotspots)
        by_month = _monthly_counts(local_days(hotspots, period.zone), counts, non_forest)
        hotspots = hotspots.filter(~non_forest) if cover else hotspots
        if method == "paper":
            registry = mine_cells(hotspots, record, period.zone, parameters)
        else:
            unseen = partial(unseen_months, gathered.coverage)
            registry = mine_places(hotspots, record, period.zone, parameters, unseen)

        changes = None
        if earlier:
            registry, changes = carry_ids(earlier, registry)
        registry = registry.plus(sites)
        registry = registry.take(pc.sort_indices(registry.table["source_id"]).to_numpy())
        simulated = gathered.simulated or bool(cover and cover.simulated)
        settings = RegistrySettings(method, parameters, options.get("timezone"), record.years, tuple(never_screened))
        run.parameters |= {"method": method, "mining": parameters, "period": period, "region": region and str(region)}
        _summarise(
            run, registry.table, int(counts.sum()), int(row_counts(hotspots).sum()), cover is not None, simulated
        )
        _report_changes(run, changes, simulated)
        summary = {
            "funnel": run.counts["funnel"],
            "landcover": cover is not None,
            "region": region and region.outline.simplify(0.005).wkt,
            "coverage": [redact(url) for url in gathered.coverage],
            "months": by_month,
        }
        write_registry(url, registry, settings, simulated=simulated, summary=summary, unread=gathered.unread)
        run.say(f"The registry is {redact(url)}")
    return to_geodataframe(with_geometry(registry.table, registry.footprints))


def _starting_point(url: str, options: HotspotOptions) -> tuple[Registry | None, Registry, list[str]]:
    """The sources mined before, if any; the known sites; and the places never screened."""
    earlier, sites, never_screened = None, empty_registry(), []
    if exists(url):
        registry, settings, _ = read_registry(url)
        listed = pc.equal(registry.table["status"], "listed").to_numpy()
        earlier, sites = (registry.take(np.flatnonzero(rows)) for rows in (~listed, listed))
        never_screened = list(settings.never_screened)
    if "sites" in options:
        sites = read_sites(options["sites"], table_options(options))
    if "never_screen" in options:
        never_screened = read_never_screened(options["never_screen"], table_options(options))
    return earlier, sites, never_screened


def _in_period(seconds: np.ndarray, period: Period) -> np.ndarray:
    start, end = period.start.timestamp() if period.start else -np.inf, period.end.timestamp() if period.end else np.inf
    return (seconds >= start) & (seconds < end)


def _select(run: Run, gathered: Gathered, period: Period, region: Region | None) -> pa.Table:
    """The hotspots in the period and region. Scenes may well hold none, but tables with none are a mistake."""
    hotspots = gathered.hotspots
    wanted = _in_period(utc_seconds(hotspots), period)
    if not wanted.any() and not _in_period(gathered.scene_seconds, period).any():
        span = pc.min_max(hotspots["time"]).as_py()
        held = "runs from {min:%Y-%m-%d} to {max:%Y-%m-%d}".format(**span) if len(hotspots) else "is empty"
        raise InputError(f"there is no hotspot {period}: the input {held}")
    if region:
        y, x = hotspots["latitude"].to_numpy(), hotspots["longitude"].to_numpy()
        inside = region.contains(y, x)
        if not inside.any() and not gathered.coverage:
            swapped = ", but would be with latitude and longitude swapped" if region.contains(x, y).any() else ""
            raise InputError(f"no hotspot is in the region {region}{swapped}")
        wanted &= inside
    if wanted.all():
        return hotspots
    run.say(f"Left out {row_counts(hotspots)[~wanted].sum():,} hotspots outside the period or region.")
    return hotspots.filter(wanted)


def _record(gathered: Gathered, period: Period) -> Record:
    """The time that the data cover. A scene without a hotspot is data too, and so is a hotspot outside the region."""
    seconds = np.r_[utc_seconds(gathered.hotspots), gathered.scene_seconds]
    days = zone_seconds(seconds[_in_period(seconds, period)], period.zone) // DAY_SECONDS
    years = np.flatnonzero(np.bincount(months_of(days) // 12 + 1)) + 1969
    return Record(tuple(years.tolist()), int(days.min()), int(days.max()))


def _monthly_counts(days: np.ndarray, counts: np.ndarray, non_forest: np.ndarray) -> dict[str, list[int]]:
    """For each month, such as "2019-01", its hotspots and those not set aside as non-forest."""
    months = months_of(days) + 1  # by the sun, 1970 can start in the month before
    total, kept = np.bincount(months, counts), np.bincount(months, counts * ~non_forest)
    return {str(np.datetime64(int(one) - 1, "M")): [int(total[one]), int(kept[one])] for one in np.flatnonzero(total)}


def _summarise(run: Run, sources: pa.Table, total: int, in_forest: int, mapped: bool, simulated: bool) -> None:
    kinds, statuses = sources["kind"].to_numpy(), Counter(sources["status"].to_pylist())
    counts = {kind: int(np.sum(kinds == kind)) for kind in KINDS}
    hotspots = {kind: int(sources["hotspots"].to_numpy()[kinds == kind].sum()) for kind in KINDS}
    fires = in_forest - sum(hotspots.values())
    funnel = {"hotspots": total, "in_forest": in_forest, **hotspots, "fires": fires}
    run.counts |= {
        "funnel": funnel,
        "sources": counts,
        "statuses": statuses,
        "landcover": mapped,
        "simulated": simulated,
    }
    forest = f", {in_forest:,} are in forest or on unknown ground" if mapped else ""
    run.say(f"Of {total:,} hotspots{forest}: {in_forest - fires:,} are at sources and {fires:,} are fires.")
    notes = "".join(f"; {statuses[status]:,} {status}" for status in ("lapsed", "listed") if statuses[status])
    by_kind = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    run.say(f"Sources{' (from SIMULATED data)' * simulated}: {len(sources):,} ({by_kind}{notes}).")


def _report_changes(run: Run, changes: pa.Table | None, simulated: bool) -> None:
    url = run.path("changes.parquet")
    if changes is None:
        remove(url)
        return
    write_table(with_points(changes), url, "changes", simulated=simulated)
    run.counts["changes"] = counts = Counter(changes["change"].to_pylist())
    listed = ", ".join(f"{counts[change]:,} {change}" for change in ("new", "changed", "lapsed"))
    run.say(f"Since the earlier registry, whose ids are kept: {listed}. See {redact(url)}")
