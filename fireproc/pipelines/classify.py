"""The `classify` job: Sentinel-2 images and labels, or a saved model, to one land-cover map."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np
from rasterio.windows import Window

from fireproc.batch.resumable import isolation
from fireproc.batch.work import Batch
from fireproc.catalog import from_catalog
from fireproc.errors import InputError, unknown_name
from fireproc.grid import Region
from fireproc.hotspots.sensors import pixel_sizes
from fireproc.landcover.classes import Translation
from fireproc.landcover.familiarity import Doubts
from fireproc.landcover.footprints import distinct_footprints
from fireproc.landcover.images import parse_bands
from fireproc.landcover.labels import LabelOptions
from fireproc.landcover.mapping import Mapper, Piece, plan_grid, plan_pieces
from fireproc.landcover.model import Model
from fireproc.landcover.mosaic import write_map
from fireproc.landcover.radiometry import Radiometry
from fireproc.landcover.stac import DEFAULT_COLLECTION, search_items
from fireproc.period import Moment, Period
from fireproc.pipelines.classify_images import Imagery
from fireproc.pipelines.classify_training import METHODS, TrainingOptions, train_model
from fireproc.pipelines.run import Run, RunOptions, start_run
from fireproc.store.files import Location, Locations, is_remote, local_copy, redact, resolve
from fireproc.store.provenance import provenance

if TYPE_CHECKING:
    import xarray

MAP = "landcover.tif"


@from_catalog
def classify(
    *,
    images: Locations | None = None,
    labels: Location | None = None,
    label_column: str | None = None,
    classes: Translation | None = None,
    group_column: str | Sequence[str] | None = None,
    hold_out: str | None = None,
    model: Location | None = None,
    method: str = "default",
    bands: str | Sequence[str] | None = None,
    texture: bool = True,
    compare: bool = False,
    hotspots: Locations | None = None,
    column: Mapping[str, str] | Sequence[str] | str | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    pixel_km: float | None = None,
    bbox: Sequence[float] | None = None,
    region: Location | None = None,
    stac: str | None = None,
    collection: str = DEFAULT_COLLECTION,
    start: Moment | None = None,
    end: Moment | None = None,
    scale: float | None = None,
    offset: float | None = None,
    band_order: str | Sequence[str] | None = None,
    **options: Unpack[RunOptions],
) -> "xarray.DataArray | None":
    """Map land cover, and return the map's class codes; None if only a model is trained, from a pixel table.

    `images` are files, folders or URLs, and `stac` is a STAC API to search from `start` to `end`. Give `labels` and
    their `label_column` to train, or a saved `model`. With `hotspots`, only the ground under them is classified.
    `scale` and `offset` are for images without metadata. docs/land-cover.md describes each option.
    """
    if (labels is None) == (model is None):
        raise InputError("give --labels and --label-column to train, or --model to use a saved model, but not both")
    if method not in METHODS:
        raise unknown_name("method", str(method), METHODS)
    area = Region.from_options(bbox, region)
    tables = {"column": column, "encoding": encoding, "date_order": date_order, "pixel_km": pixel_km}
    with start_run("classify", options) as run, isolation(run.execution) as isolated:
        run.parameters |= {"method": method, "region": area, "scale": scale, "offset": offset}
        order = None if band_order is None else parse_bands(band_order, "--band-order")
        found = search_items(stac, collection, area, Period.from_options(None, start, end)) if stac else []
        imagery = Imagery.find(images, found, order, Radiometry(scale, offset), isolated)
        footprints = _footprints(run, {"hotspots": hotspots, **tables}) if hotspots else None
        if labels is not None:
            columns = LabelOptions.from_options(label_column, classes, group_column, hold_out)
            chosen = None if bands is None else parse_bands(bands, "--bands")
            training = TrainingOptions(columns, method, chosen, texture, compare)
            trained = train_model(run, resolve(labels), imagery, training)
        elif model is not None:
            trained = Model.read(resolve(model))
            run.parameters["model"] = redact(resolve(model))
            imagery.prepare(trained.training.features.bands, trained.training.ranges)
        if not imagery.images or (hotspots and run.dry_run):
            return None
        _map(run, imagery, trained, area, footprints)
    return None if run.dry_run else _open_map(run.path(MAP))


def _footprints(run: Run, options: dict[str, Any]) -> np.ndarray | None:
    """None on a dry run, which reads no table."""
    from fireproc.pipelines.hotspot_input import HotspotOptions, gather

    given = {name: value for name, value in options.items() if value is not None}
    if not (gathered := gather(run, cast("HotspotOptions", given))):
        return None
    table = gathered.hotspots
    return distinct_footprints(table["latitude"].to_numpy(), table["longitude"].to_numpy(), pixel_sizes(table))[0]


def _map(run: Run, imagery: Imagery, model: Model | None, area: Region | None, footprints: np.ndarray | None) -> None:
    """A dry run that has yet to train has no model."""
    tiles, outline = imagery.tiles, area.outline if area else None
    grid = plan_grid(tiles, outline)
    planned = plan_pieces(grid, tiles, outline, footprints)
    if not planned:
        raise InputError(f"no image shows {'the region' if footprints is None else 'any of the hotspots'}")
    layout = f"a {grid.width:,} × {grid.height:,} map from {len(tiles):,} images in {sum(map(len, planned)):,} windows"
    if model is None:
        run.say(f"Would make {layout}.")
        return
    for tile in tiles:
        model.check_fit(tile)
    digest = hashlib.sha256(model.to_bytes()).hexdigest()

    def batch_of(pieces: list[Piece]) -> Batch:
        inputs = [(grid.part(piece.window), imagery.stamps(piece.tiles), piece.shapes) for piece in pieces]
        return imagery.batch(run, "classify", pieces, digest, inputs)

    batches = list(map(batch_of, planned))
    # With fewer batches than cores, the spare ones decode.
    threads = 1 if run.execution.workers or run.execution.scheduler else max(1, (os.cpu_count() or 1) // len(batches))
    mapper = Mapper(tiles, grid, model, threads)
    pending = run.map(mapper, batches, "window", imagery.entries)
    if run.dry_run:
        run.say(f"Would make {layout}; {len(batches) - len(pending):,} of {len(batches):,} batches are done.")
        return

    doubts = Doubts()

    def windows() -> Iterator[tuple[Window, np.ndarray]]:
        crashed = []
        for piece, outcome in imagery.outcomes(run, batches, np.uint8):
            if outcome.values.size:
                doubts.windows.append((piece.window, outcome.surveys))
                yield piece.window, outcome.values
            else:
                crashed.append(batch_of([piece._replace(tiles=(tile,)) for tile in piece.tiles]))
        if crashed:  # image by image, so that only the guilty one is named and the others fill the window
            run.map(mapper, crashed, "window", imagery.entries)
        for batch in crashed:
            window, codes = batch.items[0].window, np.zeros(1, np.uint8)
            for _, outcome in imagery.outcomes(run, [batch], np.uint8):
                doubts.windows.append((window, outcome.surveys))
                codes = np.where(codes, codes, outcome.values)
            yield window, codes

    simulated = model.training.simulated or any(tile.simulated for tile in tiles)

    def record() -> bytes:
        facts = {"simulated": simulated, "under_hotspots": footprints is not None, "doubted": doubts.outline(grid)}
        return provenance("landcover", model.training, **facts)

    counts = write_map(run.path(MAP), grid, windows(), record)
    run.counts |= {"pixels": counts}
    if total := sum(counts.values()):
        shares = ", ".join(f"{count / total:.1%} {name}" for name, count in counts.items() if count)
        where = "" if footprints is None else " under the hotspots"
        run.say(f"Mapped {total * grid.pixel_km2:,.1f} km²{where}: {shares}.")
        run.say(f"{total / grid.height / grid.width:.1%} of {run.path(MAP)} has a class; the rest is no data.")
        if simulated:
            run.say("The data is simulated.")
    imagery.finish(run, doubts.images())
    if not total:
        raise InputError("the images show no clear ground there, so no map was written: add other dates")


def _open_map(url: str) -> "xarray.DataArray":
    import rioxarray

    with local_copy(url) as path:
        codes = cast("xarray.DataArray", rioxarray.open_rasterio(path)).squeeze("band", drop=True)
        return codes.load() if is_remote(url) else codes
