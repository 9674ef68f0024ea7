"""Pixel grids: where shapes and other grids fall on them, and cutting them into windows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pyproj
import rasterio
import shapely
from rasterio.crs import CRS
from rasterio.warp import reproject
from rasterio.windows import Window

from fireproc.grid import KM_PER_DEGREE

DEGREES = "EPSG:4326"


@lru_cache
def transformer(source: str, target: str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(source, target, always_xy=True)


def window_box(window: Window) -> shapely.Geometry:
    return shapely.box(window.col_off, window.row_off, window.col_off + window.width, window.row_off + window.height)


@dataclass(frozen=True)
class Grid:
    crs: str
    transform: rasterio.Affine
    height: int
    width: int

    @classmethod
    def of(cls, dataset: rasterio.DatasetReader) -> Self:
        return cls(dataset.crs.to_string(), dataset.transform, dataset.height, dataset.width)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def profile(self) -> dict[str, Any]:
        return {"crs": self.crs, "transform": self.transform, "height": self.height, "width": self.width}

    @property
    def box(self) -> shapely.Geometry:
        """The grid's own extent, in its pixels."""
        return shapely.box(0, 0, self.width, self.height)

    @property
    def pixel_metres(self) -> float:
        crs = CRS.from_user_input(self.crs)
        return abs(self.transform.e) * (1000 * KM_PER_DEGREE if crs.is_geographic else crs.units_factor[1])

    @property
    def pixel_km2(self) -> float:
        """The ground area of the middle pixel."""
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) + np.array([self.width, self.height]) / 2
        degrees = transformer(self.crs, DEGREES).transform(*self.transform @ tuple(corners.T))
        return abs(pyproj.Geod(ellps="WGS84").polygon_area_perimeter(*degrees)[0]) / 1e6

    def part(self, window: Window) -> Self:
        """The grid of a window, which may reach beyond the edges."""
        transform = self.transform @ rasterio.Affine.translation(window.col_off, window.row_off)
        return replace(self, transform=transform, height=window.height, width=window.width)

    def pixel_of(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The fractional column and row, on a last axis, of coordinates in this grid's own system."""
        with np.errstate(invalid="ignore"):
            if CRS.from_user_input(self.crs).is_geographic:
                middle, _ = self.transform @ (self.width / 2, self.height / 2)
                x = x - 360 * np.round((x - middle) / 360)
            return np.stack(~self.transform @ (x, y), axis=-1)

    def to_pixels(self, shapes: np.ndarray, crs: str) -> np.ndarray:
        """Shapely geometries as columns and rows of this grid; None for one that its projection has no place for."""
        moved = shapely.transform(shapes, lambda xy: self.pixel_of(*transformer(crs, self.crs).transform(*xy.T)))
        corners, owner = shapely.get_coordinates(moved, return_index=True)
        moved[owner[~np.isfinite(corners).all(axis=1)]] = None
        return moved

    def from_pixels(self, shape: shapely.Geometry) -> shapely.Geometry:
        """A shape in this grid's own coordinate system."""
        return shapely.transform(shape, lambda xy: np.stack(self.transform @ tuple(xy.T), axis=-1))

    def outline_of(self, other: "Grid") -> shapely.Geometry:
        """Another grid's extent, in this grid's pixels."""
        placed = other.from_pixels(other.box.segmentize(other.box.length / 64))
        return self.to_pixels(np.array([placed]), other.crs)[0] or shapely.Polygon()

    def window_around(self, shape: shapely.Geometry) -> Window:
        """The whole pixels that hold a shape which is given in pixels."""
        bounds = np.round(shape.bounds, 3)
        (left, top), (right, bottom) = np.floor(bounds[:2]).astype(int), np.ceil(bounds[2:]).astype(int)
        return Window(int(left), int(top), int(right - left), int(bottom - top))

    def blocks(self, boxes: np.ndarray, side: int, shift: int = 0) -> Iterator[tuple[Window, list[int]]]:
        """For each square block that some of the boxes reach: the window around them there, and their indices.

        A box is left, top, right and bottom, in pixels. Blocks begin `shift` pixels before the multiples of `side`.
        """
        size = self.shape[::-1]
        low = np.clip(boxes[:, :2], 0, size).astype(int)
        high = np.clip(np.maximum(np.ceil(boxes[:, 2:]), np.floor(boxes[:, :2]) + 1), 0, size).astype(int)
        spans = (np.c_[low, high - 1] + shift) // side
        members = defaultdict(list)
        for index in np.flatnonzero((low < high).all(axis=1)).tolist():
            left, top, right, bottom = spans[index].tolist()
            for row in range(top, bottom + 1):
                for column in range(left, right + 1):
                    members[row, column].append(index)
        for (row, column), indices in sorted(members.items()):
            corner = np.array([column, row]) * side - shift
            left, top = np.maximum(low[indices].min(axis=0), corner).tolist()
            right, bottom = np.minimum(high[indices].max(axis=0), corner + side).tolist()
            yield Window(left, top, right - left, bottom - top), indices

    def matches(self, other: "Grid") -> bool:
        aligned = (~self.transform @ other.transform).almost_equals(rasterio.Affine.identity(), 1e-6)
        return aligned and (self.crs, self.shape) == (other.crs, other.shape)

    def resample(self, values: np.ndarray, target: "Grid") -> np.ndarray:
        """Bytes on this grid, on another one by the nearest pixel, and 0 outside."""
        if self.matches(target):
            return values
        result = np.zeros(target.shape, np.uint8)
        source = {"src_transform": self.transform, "src_crs": self.crs}
        reproject(values, result, dst_transform=target.transform, dst_crs=target.crs, **source)
        return result
