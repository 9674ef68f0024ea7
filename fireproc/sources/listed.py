"""The user's own lists: known sites, and places that are never screened."""

from datetime import date

import numpy as np
import pyarrow as pa
import shapely

from fireproc.errors import InputError, UnreadableFileError, unknown_name
from fireproc.grid import KM_PER_DEGREE, Region, wrap_longitude
from fireproc.hotspots.headings import TableOptions
from fireproc.hotspots.numbers import to_degrees, to_numbers
from fireproc.hotspots.sheets import Sheet, open_sheets
from fireproc.sources.calendar import KINDS
from fireproc.sources.footprints import footprints
from fireproc.sources.registry import Registry, empty_registry, lists, made_unique, place_names, with_columns
from fireproc.store.files import Location, local_copy, redact, resolve

POINT_RADIUS_KM = 0.5
SHAPE_STEP_KM = 0.2
MAX_RADIUS_KM = 500
MAX_SITE_KM = 100


def read_sites(location: Location, options: TableOptions) -> Registry:
    """Known sites as sources that are active in every month and never lapse."""
    registry = empty_registry()
    for sheet, shapes, radius in _read_places(location, options):
        is_point = shapely.get_type_id(shapes) == shapely.GeometryType.POINT
        radius = np.where(np.isnan(radius), np.where(is_point, POINT_RADIUS_KM, SHAPE_STEP_KM), radius)
        cores = [_cores(shape, line) for shape, line in zip(shapes, sheet.lines, strict=True)]
        count, bounds = len(cores), np.cumsum([0, *map(len, cores)])
        (x, y), (core_x, core_y) = shapely.get_coordinates(shapely.centroid(shapes)).T, np.concatenate(cores).T
        kinds = [kind.lower() or "fixed" for kind in _texts(sheet, "kind")]
        if unknown := set(kinds) - set(KINDS):
            raise unknown_name("kind of site", min(unknown), KINDS)
        power = to_numbers(sheet.columns["frp"]) if "frp" in sheet.columns else np.full(count, np.nan)
        table = with_columns(
            None,
            source_id=[f"site-{name}" for name in place_names(y, x)],
            kind=kinds,
            status=["listed"] * count,
            latitude=y,
            longitude=x,
            days=[0] * count,
            hotspots=[0] * count,
            reason=[f"on the list of known sites{name and ': '}{name}" for name in _texts(sheet, "name")],
            confidence=[1.0] * count,
            usual_frp=power.astype(np.float32),
            active_from=np.zeros(count),
            active_until=np.full(count, (date(2200, 1, 1) - date(1970, 1, 1)).days),
            radius_km=radius,
            active_months=[list(range(1, 13))] * count,
            sensors=[["listed"]] * count,
            sensor_high_frp=lists(power.astype(np.float32), np.arange(count + 1)),
            sighting_days=[[]] * count,
            sighting_frp=[[]] * count,
            core_latitude=lists(core_y, bounds),
            core_longitude=lists(core_x, bounds),
        )
        registry = registry.plus(Registry(table, footprints(core_y, core_x, bounds, radius)))
    names = pa.array(made_unique(registry.table["source_id"].to_pylist()), pa.string())
    return Registry(with_columns(registry.table, source_id=names), registry.footprints)


def read_never_screened(location: Location, options: TableOptions) -> list[str]:
    """Areas in degrees, as WKT."""
    areas = []
    for _, shapes, radius in _read_places(location, options):
        is_area = shapely.area(shapes) > 0
        areas += list(shapely.make_valid(shapes[is_area]))
        widened = ~is_area | np.isfinite(radius)
        dense = shapely.segmentize(shapes[widened], SHAPE_STEP_KM / KM_PER_DEGREE)
        x, y = shapely.get_coordinates(dense).T
        bounds = np.cumsum([0, *shapely.get_num_coordinates(dense)])
        areas += list(footprints(y, x, bounds, np.nan_to_num(radius[widened], nan=POINT_RADIUS_KM)))
    return shapely.to_wkt(np.array(areas, object)).tolist()


def touches(areas: list[str], latitude: np.ndarray, longitude: np.ndarray, pixel_km: np.ndarray) -> np.ndarray:
    """Which hotspots' pixels reach into one of the areas."""
    touching = np.zeros(len(latitude), bool)
    if areas:
        half_y = pixel_km / (2 * KM_PER_DEGREE)
        half_x = half_y / np.maximum(np.cos(np.radians(latitude)), 0.01)
        pixels = shapely.box(longitude - half_x, latitude - half_y, longitude + half_x, latitude + half_y)
        touching[shapely.STRtree(pixels).query(shapely.from_wkt(areas), "intersects")[1]] = True
    return touching


def _read_places(location: Location, options: TableOptions) -> list[tuple[Sheet, np.ndarray, np.ndarray]]:
    """Each table of the file, with its shapes in degrees and their radii in km."""
    url = resolve(location)
    try:
        with local_copy(url) as path:
            sheets = open_sheets(path, TableOptions(encoding=options.encoding, timed=False))
    except (UnreadableFileError, FileNotFoundError) as error:
        raise InputError(f"cannot read the places in {redact(url)}: {error}") from error
    places = []
    for sheet in sheets:
        y, x = to_degrees(sheet.columns["latitude"], "NS"), to_degrees(sheet.columns["longitude"], "EW")
        radius = to_numbers(sheet.columns["radius"]) if "radius" in sheet.columns else np.full(len(y), np.nan)
        bad = ~((np.abs(y) <= 90) & (np.abs(x) <= 360)) | (radius <= 0) | (radius > MAX_RADIUS_KM)
        if lines := [*sheet.lines[bad], *(fault[0] for fault in sheet.faults)]:
            raise InputError(
                f"line {min(lines)} of {redact(url)} is not a latitude and longitude in degrees, with a radius_km, if "
                f"any, above 0 and up to {MAX_RADIUS_KM}"
            )
        if len(y):
            shapes = shapely.points(wrap_longitude(x), y) if sheet.shapes is None else sheet.shapes
            places.append((sheet, shapes, radius))
    return places


def _texts(sheet: Sheet, role: str) -> list[str]:
    return (
        [text.strip() for text in sheet.columns[role].to_pylist()] if role in sheet.columns else [""] * len(sheet.lines)
    )


def _cores(shape: shapely.Geometry, line: int) -> np.ndarray:
    """Points, as longitude and latitude, that cover the shape."""
    step = SHAPE_STEP_KM / KM_PER_DEGREE
    west, south, east, north = shape.bounds
    if max(east - west, north - south) * KM_PER_DEGREE > MAX_SITE_KM:
        raise InputError(f"known site {line} is over {MAX_SITE_KM} km across: list each plant in it by itself")
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(west, east, step), np.arange(south, north, step)))
    inside = Region(shape).contains(y, x)
    return np.r_[shapely.get_coordinates(shapely.segmentize(shape, step)), np.c_[x, y][inside]]
