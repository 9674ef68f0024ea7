from pathlib import Path
from types import SimpleNamespace

import geopandas
import numpy as np
import pytest
import rasterio
import shapely

import fireproc
from fireproc.simulation.sentinel2 import BANDS, simulate_bands

CRS = "EPSG:32649"
# Just west of 114°E, where Hunan's two UTM zones meet.
TRANSFORM = rasterio.Affine(10, 0, 795_000, 0, -10, 3_000_000)
FIELD = 32
NAMES = ["forest", "grassland", "cropland", "impervious", "barren", "water"]
FINE = ("B02", "B03", "B04", "B08")


def _write_raster(path, values, crs=CRS, transform=TRANSFORM, names=None, tags=None, **profile):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    values = values.reshape(-1, *values.shape[-2:])
    count, height, width = values.shape
    if path.suffix == ".jp2":
        profile |= {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100}
    with rasterio.open(
        path, "w", count=count, height=height, width=width, dtype=values.dtype, crs=crs, transform=transform, **profile
    ) as file:
        file.write(values)
        file.update_tags(**tags or {})
        if names:
            file.descriptions = names
    return path


@pytest.fixture(scope="session")
def write_raster():
    return _write_raster


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """Simulated fields of the six classes: a stack, labels, a model and its map."""
    folder = tmp_path_factory.mktemp("scene")
    fields = (np.add.outer(np.arange(6), 2 * np.arange(6)) % 6 + 1).astype(np.uint8)
    classes = fields.repeat(FIELD, axis=0).repeat(FIELD, axis=1)
    bands = simulate_bands(classes, seed=1)
    for band, name in zip(bands, BANDS, strict=True):
        if name not in FINE:
            band[:] = band[::2, ::2].repeat(2, axis=0).repeat(2, axis=1)
    stack = _write_raster(folder / "stack.tif", bands, names=BANDS)
    cells = [(row, column) for row in range(6) for column in range(3)]
    boxes = [
        shapely.box(*TRANSFORM @ (FIELD * column, FIELD * row), *TRANSFORM @ (FIELD * column + 9, FIELD * row + 9))
        for row, column in cells
    ]
    labels = geopandas.GeoDataFrame({"class": [NAMES[fields[cell] - 1] for cell in cells]}, geometry=boxes, crs=CRS)
    labels.to_crs("EPSG:3857").to_file(folder / "labels.gpkg")
    out = folder / "out"
    mapped = fireproc.classify(images=stack, labels=folder / "labels.gpkg", label_column="class", out=out, workers=0)
    return SimpleNamespace(
        classes=classes,
        bands=bands,
        stack=stack,
        labels=labels,
        labels_file=folder / "labels.gpkg",
        out=out,
        model=out / "model.safetensors",
        map=mapped.values,
        crs=CRS,
        transform=TRANSFORM,
    )


@pytest.fixture
def mapped(scene):
    """The map that the scene's model makes of some images."""

    def run(images, **options):
        return fireproc.classify(images=images, **{"model": scene.model, "out": "out", "workers": 0} | options).values

    return run


@pytest.fixture(scope="session")
def write_safe(scene):
    """A product in the SAFE layout, with the scene's ground unless `bands` is given."""

    def write(folder, level="L2A", offset=0, bands=None, scl=None, clouds=0, xml=None, suffix=".jp2"):
        bands = scene.bands if bands is None else bands
        granule = Path(folder, "GRANULE", f"{level}_T49RGK")
        layers = dict(zip(BANDS, np.where(bands > 0, bands - np.int32(offset), 0).astype(np.uint16), strict=True))
        if level == "L2A":
            layers["SCL"] = np.full(bands.shape[1:], 4, np.uint8) if scl is None else scl
        for name, values in layers.items():
            for step in ([1, 2] if level == "L2A" else [1]) if name in FINE else [2]:
                file = f"R{step}0m/T49RGK_20230818_{name}_{step}0m" if level == "L2A" else f"T49RGK_20230818_{name}"
                transform = TRANSFORM @ rasterio.Affine.scale(step)
                _write_raster(granule / "IMG_DATA" / f"{file}{suffix}", values[::step, ::step], transform=transform)
        unit, kind = ("BOA_", "BOA") if level == "L2A" else ("", "RADIO")
        offsets = "".join(f'<{kind}_ADD_OFFSET band_id="{i}">{offset}</{kind}_ADD_OFFSET>' for i in range(13) if offset)
        Path(folder, f"MTD_MSI{level}.xml").write_text(
            xml
            or f"<Product><{unit}QUANTIFICATION_VALUE>10000</{unit}QUANTIFICATION_VALUE>{offsets}"
            f"<Cloud_Coverage_Assessment>{clouds}</Cloud_Coverage_Assessment></Product>"
        )
        return Path(folder)

    return write
