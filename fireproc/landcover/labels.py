"""Training labels: polygons or points from a GIS file, or the rows of a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import shapely

from fireproc.errors import InputError, unknown_name
from fireproc.grid import positions_km
from fireproc.landcover.classes import CLASSES, Translation, parse_translation, plain
from fireproc.landcover.grids import DEGREES, transformer
from fireproc.store.files import local_copy, redact

if TYPE_CHECKING:
    import geopandas

IGNORE = "ignore"
BLOCK_KM = 1.0
PATCH_KM = 0.05

_SYNONYMS = {
    "forest": "forests trees treecover woodland coniferousforest deciduousforest mixedforest 林地 森林",
    "grassland": "grass pasture meadow 草地",
    "cropland": "crop crops agriculture farmland arable plantedfields 耕地 农田",
    "impervious": "builtup built urban settlement village industrial construction 不透水面 建设用地",
    "barren": "bare baresoil bareland opensoil 裸地 未利用地",
    "water": "river lake 水体 水域",
}
KNOWN_NAMES = {word: name for name, words in _SYNONYMS.items() for word in (name, *words.split())}


@dataclass(frozen=True)
class LabelOptions:
    column: str
    classes: dict[str, str]
    group_columns: tuple[str, ...] = ()
    """Rows that agree in all of these are never split between folds."""
    hold_out: str | None = None
    """A column whose values, such as regions, are each held out in turn."""

    @classmethod
    def from_options(
        cls, column: str | None, classes: Translation | None, groups: str | Sequence[str] | None, hold_out: str | None
    ) -> Self:
        if column is None:
            raise InputError("give --label-column, the column of --labels that holds each class name")
        names = (groups,) if isinstance(groups, str) else tuple(groups or ())
        return cls(str(column), parse_translation(classes or {}, [*CLASSES, IGNORE], "--classes"), names, hold_out)

    @property
    def columns(self) -> list[str]:
        return [self.column, *self.group_columns, *filter(None, [self.hold_out])]


@dataclass(frozen=True)
class Labels:
    """A row for each polygon, point or pixel."""

    name: str
    rows: np.ndarray
    """Its line or feature number in the file."""
    codes: np.ndarray
    """0 for a row to leave out."""
    groups: np.ndarray
    group_kind: str
    regions: np.ndarray
    """The `hold_out` column's values."""
    translation: dict[str, str]
    """The class of each of the user's names."""
    shapes: np.ndarray
    crs: str = DEGREES
    bands: dict[str, np.ndarray] = field(default_factory=dict)
    """Stored values, where the labels are a pixel table."""


def make_labels(
    name: str,
    rows: np.ndarray,
    column: Callable[[str], Sequence[str]],
    shapes: np.ndarray,
    crs: str,
    options: LabelOptions,
) -> Labels:
    """`column(heading)` gives each row's text."""
    names, which = _distinct(column(options.column))
    translation = {text: _class_of(text, name, options) for text in names if text}
    codes = np.array([CLASSES.get(translation.get(text, IGNORE), 0) for text in names], np.uint8)[which]
    regions = np.array(column(options.hold_out) if options.hold_out else [""] * len(rows), str)
    labels = Labels(
        name, rows, codes, np.arange(len(rows)), "polygon", np.char.strip(regions), translation, shapes, crs
    )
    if options.group_columns:
        keys = np.stack([_distinct(column(heading))[1] for heading in options.group_columns], axis=1)
        groups = np.unique(keys, axis=0, return_inverse=True)[1]
        return replace(labels, groups=groups, group_kind=" and ".join(options.group_columns))
    if shapely.is_missing(shapes).all():
        raise InputError(
            f"{name} does not say which pixels belong together, and a random split would flatter the accuracy: "
            "give --group-column with its polygon's identifier, or add latitude and longitude columns"
        )
    if len(points := np.flatnonzero(shapely.get_dimensions(shapes) == 0)):
        longitude, latitude = transformer(crs, DEGREES).transform(*shapely.get_coordinates(shapes[points]).T)
        if not (np.abs(latitude) <= 90).all():
            row = rows[points[np.argmin(np.abs(latitude) <= 90)]]
            raise InputError(f"row {row} of {name} is no place in {crs}: check it, and the coordinate system")
        labels.groups[points] = len(rows) + _blocks(positions_km(latitude, longitude), codes[points])
        return replace(labels, group_kind=f"{BLOCK_KM:g} km block")
    return labels


def _distinct(texts: Sequence[str]) -> tuple[list[str], np.ndarray]:
    values, which = np.unique(np.char.strip(np.array(texts, str)), return_inverse=True)
    return values.tolist(), which


def _class_of(text: str, file: str, options: LabelOptions) -> str:
    if name := options.classes.get(plain(text)) or KNOWN_NAMES.get(plain(text)):
        return name
    raise InputError(
        f"unknown class {text!r} in {file}: give --classes {text + '=CLASS'!r}, where CLASS is one of "
        f"{', '.join(CLASSES)} or {IGNORE}"
    )


def _blocks(places_km: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A block number for each point. Close points of one class, which may be one field, stay in one block."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    cells, which = np.unique(np.c_[places_km // PATCH_KM, 3 * codes], axis=0, return_inverse=True)
    pairs = KDTree(cells).query_pairs(1.5, p=np.inf, output_type="ndarray")
    _, patch = connected_components(coo_array((np.ones(len(pairs)), pairs.T), (len(cells),) * 2), directed=False)
    corners = cells[np.unique(patch, return_index=True)[1], :3] * PATCH_KM // BLOCK_KM
    return np.unique(corners, axis=0, return_inverse=True)[1][patch][which]


def read_shapes(url: str, options: LabelOptions) -> Labels:
    name = redact(url)
    try:
        with local_copy(url) as path:
            frame = _read_layer(path, options.column)
    except (OSError, RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
        raise InputError(f"cannot read the labels {name}: {error}") from error
    if getattr(frame, "crs", None) is None:
        raise InputError(f"the labels {name} have no coordinate system (CRS): save them with one")
    shapes, features = shapely.get_parts(frame.geometry.to_numpy(), return_index=True)
    shapes, features = shapes[filled := ~shapely.is_empty(shapes)], features[filled]
    if not len(shapes):
        raise InputError(f"{name} holds no polygon or point")
    shapeless = np.setdiff1d(np.arange(len(frame)), features)  # kept, to be reported as unused
    shapes, features = np.append(shapes, np.full(len(shapeless), None)), np.append(features, shapeless)
    headings = {plain(heading): heading for heading in frame.columns.drop(frame.geometry.name)}

    def column(heading: str) -> Sequence[str]:
        if plain(heading) not in headings:
            raise unknown_name(f"column of {name}", heading, headings.values())
        return frame[headings[plain(heading)]].astype("string").fillna("").to_numpy()[features].tolist()

    return make_labels(name, features + 1, column, shapes, frame.crs.to_string(), options)


def _read_layer(path: Path, column: str) -> "geopandas.GeoDataFrame":
    import geopandas

    if path.suffix.lower() == ".parquet":
        return geopandas.read_parquet(path)
    frames = {layer: geopandas.read_file(path, layer=layer) for layer in geopandas.list_layers(path)["name"]}
    labelled = [layer for layer, frame in frames.items() if plain(column) in map(plain, frame.columns)]
    if len(labelled) > 1 or not frames:
        raise ValueError(f"{len(labelled)} of its layers have the column {column!r}: save the right one by itself")
    return frames[next(iter(labelled or frames))]
