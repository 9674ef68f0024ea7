"""The report on a segmentation: the photos with their masks laid over them, by score."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import cv2
import numpy as np
import pyarrow.compute as pc

from fireproc.errors import FireprocError, UnreadableFileError
from fireproc.reporting.charts import stacked_bars
from fireproc.reporting.colours import NEUTRAL
from fireproc.reporting.listing import MOST_ROWS, Column, listing
from fireproc.reporting.notes import input_notes
from fireproc.reporting.page import Panel, Section, Tile, data_url
from fireproc.segmentation.images import read_photo
from fireproc.segmentation.masks import PALETTE, decode_mask, encode_overlay
from fireproc.segmentation.segmenter import CLASSES
from fireproc.store.files import join, local_copy, read_bytes
from fireproc.store.tables import read_table

GALLERY_PHOTOS = 60

_THUMBNAIL_SIDE = 360
_THREADS = 4
_CSS_COLOURS = {name: f"rgb{colour}" for name, colour in zip((*CLASSES, "both"), PALETTE[1:], strict=True)}


def section(folder: str) -> Section:
    table, record = read_table(join(folder, "segments.parquet"), "segments")
    common = os.path.commonprefix([one.as_py() for one in pc.min_max(table["path"]).values()])  # noqa: RUF071 - URLs too
    table = table.append_column("name", pc.utf8_slice_codeunits(table["path"], common.rfind("/") + 1))
    is_read = pc.equal(table["status"], "ok")
    photos, failed = table.filter(is_read), table.filter(pc.invert(is_read))
    classes = [name for name in CLASSES if pc.count(photos[f"{name}_share"]).as_py()]
    for name in classes:
        photos = photos.append_column(name, pc.multiply(photos[f"{name}_share"], 100))
    best = photos.take(pc.sort_indices(photos, [("score", "descending"), ("path", "ascending")])[:MOST_ROWS])
    with ThreadPoolExecutor(_THREADS) as pool:
        cards = list(pool.map(partial(_card, folder, classes), best[:GALLERY_PHOTOS].to_pylist()))

    counts, edges = np.histogram(photos["score"].to_numpy(), 20, (0, 1))
    scores = stacked_bars(edges[:-1] + 0.025, {"photos": (counts, NEUTRAL)}, "photos", xaxis={"range": [0, 1]})
    columns = [
        Column("name", "Photo"),
        Column("score", "Score", 3),
        *(Column(name, f"% {name}", 2) for name in classes),
    ]
    panels = [
        Panel(
            "gallery",
            f"The {len(cards):,} highest scores",
            {"key": list(_CSS_COLOURS.items()) if len(classes) > 1 else [], "photos": cards},
            "What was found is tinted and outlined in white.",
        ),
        Panel(
            "listing",
            "Photos",
            listing(best, *columns, Column("time", "Taken (UTC)")),
            f"The {len(best):,} highest scores of {len(photos):,}." * (len(best) < len(photos)),
            8,
        ),
        Panel("figure", "Scores", scores, "Photos by their score.", 4),
    ]
    if len(failed):
        rows = listing(failed[:MOST_ROWS], Column("name", "Image"), Column("reason", "Why"))
        panels.append(Panel("listing", "Images that could not be read", rows))
    tiles = [
        Tile("photos", len(photos)),
        *(Tile(f"with {name}", int(np.count_nonzero(photos[name].to_numpy())), _CSS_COLOURS[name]) for name in classes),
        Tile("unreadable", len(failed)),
    ]
    lead = f"Photos searched for {' and '.join(classes or CLASSES)} by the {record['parameters']['method']} method."
    return Section("Segmentation", lead, False, tiles, panels, input_notes({"images": len(failed)}))


def _card(folder: str, classes: list[str], row: dict[str, Any]) -> dict[str, str | None]:
    caption = " · ".join([f"score {row['score']:.2f}", *(f"{row[name]:.3g}% {name}" for name in classes)])
    try:
        image = data_url("image/jpeg", _overlay(row["path"], join(folder, row["mask"])))
    except (FireprocError, OSError):
        image, caption = None, f"{caption}. The photo or its mask has gone or changed."
    return {"image": image, "name": row["name"], "caption": caption}


def _overlay(photo_url: str, mask_url: str) -> bytes:
    with local_copy(photo_url) as path:
        rgb = read_photo(path).rgb
    mask = decode_mask(read_bytes(mask_url), mask_url)
    if mask.shape != rgb.shape[:2]:
        raise UnreadableFileError("the mask is of another photo")
    shrink = max(max(mask.shape) / _THUMBNAIL_SIDE, 1)
    size = [max(round(side / shrink), 1) for side in mask.shape[::-1]]
    # A flame of a few pixels must still show, so a reduced pixel has every class of those that it covers.
    small = np.zeros(size[::-1], np.uint8)
    for bit in CLASSES.values():
        small[cv2.resize((mask & bit).astype(bool) * np.uint8(255), size, interpolation=cv2.INTER_AREA) > 0] |= bit
    rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    rgb[(cv2.dilate(small, np.ones((3, 3))) > 0) & (small == 0)] = 255  # without an outline, red on flame hardly shows
    return encode_overlay(rgb, small)
