"""The report on land cover: the map, and how accurate its classifier is."""

import io
from typing import Any

import numpy as np
import pyarrow as pa
import rasterio
from PIL import Image
from rasterio.errors import RasterioError
from rasterio.warp import transform_bounds

from fireproc.errors import UnreadableFileError
from fireproc.landcover.classes import CLASSES, COLOURS, NO_DATA
from fireproc.landcover.rasters import PROVENANCE_TAG
from fireproc.reporting.charts import cell_grid, ranked_bars
from fireproc.reporting.listing import Column, listing
from fireproc.reporting.maps import HEIGHT
from fireproc.reporting.page import Panel, Section, Tile, data_url
from fireproc.store.files import exists, join, local_copy, read_bytes, redact
from fireproc.store.provenance import check_provenance

_LONGEST_SIDE = 1600
_CSS_COLOURS = {name: f"rgb{colour}" for name, colour in COLOURS.items()}


def section(folder: str) -> Section:
    tiles, panels = [], []
    record: dict[str, Any] = {}
    accuracy: dict[str, Any] = {}
    if exists(url := join(folder, "landcover.tif")):
        codes, record, extent = _read_map(url)
        counts = np.bincount(codes.ravel(), minlength=len(CLASSES) + 1)
        shares = counts[list(CLASSES.values())] / max(counts.sum() - counts[NO_DATA], 1)
        tiles += [Tile("of the mapped ground is forest", f"{shares[0]:.0%}", _CSS_COLOURS["forest"])]
        tiles += [Tile("of the map has a class", f"{1 - counts[NO_DATA] / codes.size:.0%}")]
        bars = ranked_bars(list(CLASSES), shares.tolist(), list(_CSS_COLOURS.values()), HEIGHT + 28, ".1%")
        picture = {"key": list(_CSS_COLOURS.items()), "image": _picture(codes), "description": "The land-cover map"}
        panels += [
            Panel("picture", "Map", picture, f"{extent}. What is blank has no data.", 8),
            Panel("figure", "Share of each class", bars, "Of the mapped ground in this picture.", 4),
        ]
    notes = ["Only the ground under hotspots was classified."] * bool(record.get("under_hotspots"))
    if record.get("doubted"):
        notes.append("The model may have missed the forest: some images are unlike its training pixels.")
    if exists(url := join(folder, "accuracy.json")):
        accuracy = check_provenance(read_bytes(url), url, "accuracy")
    if record and record["parameters"]["fingerprint"] != accuracy.get("fingerprint"):
        notes.append("This map was made with a model from elsewhere, so its accuracy is not known here.")
    else:
        own = accuracy["classifiers"][accuracy["classifier"]]
        tiles += [Tile("overall accuracy", f"{own['overall_accuracy']:.1%}"), Tile("kappa", f"{own['kappa']:.2f}")]
        panels += _accuracy_panels(accuracy, own)
    simulated = (record or accuracy)["simulated"]
    return Section("Land cover", "Six classes of ground, from Sentinel-2.", simulated, tiles, panels, notes)


def _read_map(url: str) -> tuple[np.ndarray, dict[str, Any], str]:
    """The codes at a size to look at, the map's record, and its extent in words."""
    try:
        with local_copy(url) as path, rasterio.open(path) as file:
            record = check_provenance(file.tags().get(PROVENANCE_TAG), url, "landcover")
            shrink = max(max(file.shape) / _LONGEST_SIDE, 1)
            codes = file.read(1, out_shape=tuple(max(round(side / shrink), 1) for side in file.shape))
            west, south, east, north = transform_bounds(file.crs, "EPSG:4326", *file.bounds)
            place = f"longitude {west:.2f}° to {east:.2f}°, latitude {south:.2f}° to {north:.2f}°"
            return codes, record, f"{file.width:,} × {file.height:,} pixels, {place}"
    except RasterioError as error:
        raise UnreadableFileError(f"cannot read {redact(url)}: {error}") from error


def _picture(codes: np.ndarray) -> str:
    image, png = Image.fromarray(codes), io.BytesIO()
    image.putpalette([0, 0, 0, *(value for name in CLASSES for value in COLOURS[name])])
    image.save(png, "PNG", transparency=NO_DATA)
    return data_url("image/png", png.getvalue())


def _accuracy_panels(accuracy: dict[str, Any], own: dict[str, Any]) -> list[Panel]:
    names, confusion, split = accuracy["classes"], np.array(own["confusion_matrix"]), accuracy["split"]
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    matrix = cell_grid(names, names, shares, [[f"{count:,}" for count in row] for row in confusion], zmax=1)
    for axis, title in (("xaxis", "mapped as"), ("yaxis", "labelled as")):
        matrix["layout"][axis]["title"] = {"text": title}
    matrix["layout"]["margin"] |= {"l": 100, "b": 50}
    by_class = pa.table(
        {"class": names, "pixels": confusion.sum(axis=1)}
        | {kind: _percent([own[kind][name] for name in names]) for kind in ("producers_accuracy", "users_accuracy")}
    )
    columns = Column("producers_accuracy", "Producer's %", 1), Column("users_accuracy", "User's %", 1)
    panels = [
        Panel(
            "figure",
            "Confusion matrix",
            matrix,
            f"{accuracy['pixels']:,} pixels in {split['groups']:,} groups, held out in {split['folds']} folds by "
            f"{split['by']}.",
            6,
        ),
        Panel(
            "listing",
            "Accuracy by class",
            listing(by_class, Column("class", "Class"), Column("pixels", "Pixels"), *columns),
            "Producer's: how much of the class was found. User's: how much of what was mapped as it is right.",
            6,
        ),
    ]
    trials = dict(accuracy["classifiers"])
    trials |= {f"{name} held out": one for name, one in accuracy.get("held_out", {}).get("each", {}).items()}
    if len(trials) > 1:
        overall = _percent([one["overall_accuracy"] for one in trials.values()])
        kappa = pa.array([one["kappa"] for one in trials.values()], pa.float64())
        table = pa.table({"trial": list(trials), "overall": overall, "kappa": kappa})
        rows = listing(table, Column("trial", "Trial"), Column("overall", "Overall %", 1), Column("kappa", "Kappa", 2))
        panels.append(Panel("listing", "Classifiers and regions", rows, f"The map is by {accuracy['classifier']}."))
    return panels


def _percent(fractions: list[float | None]) -> pa.Array:
    return pa.array(100 * np.array(fractions, float), from_pandas=True)
