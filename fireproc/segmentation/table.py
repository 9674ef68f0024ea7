"""The segment table: one row an image."""

import json
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import pyarrow as pa

from fireproc.segmentation.images import Photo
from fireproc.segmentation.segmenter import CLASSES, Segmentation
from fireproc.store.tables import UTC_TIME

MAX_BOXES = 20

SCHEMA = pa.schema(
    {
        "path": pa.string(),
        "status": pa.string(),
        "reason": pa.string(),
        "mask": pa.string(),
        "width": pa.int32(),
        "height": pa.int32(),
        "score": pa.float64(),
        **{f"{name}_share": pa.float64() for name in CLASSES},
        **{f"{name}_patches": pa.int32() for name in CLASSES},
        **{f"{name}_boxes": pa.string() for name in CLASSES},
        "time": UTC_TIME,
        "local_time": pa.timestamp("us"),
        "latitude": pa.float64(),
        "longitude": pa.float64(),
    }
)


def describe(photo: Photo, result: Segmentation, classes: Sequence[str]) -> dict[str, Any]:
    """A segmented photo's columns. Those of a class that the method does not look for stay null, not zero."""
    height, width = result.mask.shape
    place = photo.georeference or photo.capture
    row = {"status": "ok", "width": width, "height": height, "score": result.score}
    row |= {"time": photo.capture.time, "local_time": photo.capture.local_time}
    row |= {"latitude": place.latitude, "longitude": place.longitude}
    for name in classes:
        flagged = result.mask & CLASSES[name]
        pixels = np.count_nonzero(flagged)
        outlines = cv2.findContours(flagged, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0] if pixels else ()
        boxes = sorted(map(cv2.boundingRect, outlines), key=lambda box: (-box[2] * box[3], box))
        row[f"{name}_share"], row[f"{name}_patches"] = pixels / flagged.size, len(boxes)
        row[f"{name}_boxes"] = json.dumps(boxes[:MAX_BOXES], separators=(",", ":"))
    return row
