"""Files that a release wrote must open in every later one, and be refused clearly by every earlier one."""

from pathlib import Path

import numpy as np
import pytest

import fireproc
from fireproc.errors import InputError
from fireproc.hotspots import reading
from fireproc.landcover.model import Model
from fireproc.landcover.parts import read_outcomes
from fireproc.landcover.shares import LandCover
from fireproc.pipelines import scene_work, segment, subset
from fireproc.segmentation.checkpoints import read_weights
from fireproc.segmentation.cubes import find_cubes, read_cube
from fireproc.segmentation.masks import decode_mask
from fireproc.sources.coverage import unseen_months
from fireproc.sources.stored import read_registry
from fireproc.store import provenance
from fireproc.store.files import read_bytes
from fireproc.store.tables import read_table

VERSIONS = sorted(Path(__file__).with_name("samples").iterdir())
PLACE = np.array([27.3032]), np.array([111.3032])
CLEAR_PLACE = np.array([27.24]), np.array([111.56])
MARCH_AND_APRIL_2023 = np.array([638, 639])


def rows(kind):
    return lambda url: len(read_table(url, kind)[0])


def scenes_read(url):
    fireproc.detect(scenes=url, out="out", workers=0)
    return read_table(str(Path("out/scenes.parquet").absolute()))[0]["status"].to_pylist().count("ok")


def forest_share(url):
    return round(LandCover.from_options(url, None, None).under(*PLACE, np.array([0.3]))["forest_share"][0].as_py(), 1)


# Where each sample lies, something that the product's own reader finds in it, and what that must be.
READINGS = {
    "detect/hotspots.parquet": (lambda url: set(read_table(url, "hotspots")[0]["sensor"].to_pylist()), {"ahi"}),
    "detect/scenes.parquet": (rows("scenes"), 2),
    "detect/coverage.nc": (
        lambda url: unseen_months([url], *CLEAR_PLACE, MARCH_AND_APRIL_2023).tolist(),
        [[False, True]],
    ),
    "detect/parts/detect/*": (lambda url: len(scene_work.read_part(url).outcomes), 2),
    "detect/run.json": (lambda url: provenance.check_provenance(read_bytes(url), url, "run")["job"], "detect"),
    "subset/cube.zarr": (scenes_read, 2),
    "subset/parts/subset/*": (lambda url: len(subset._read_part(url)), 2),
    "mine/sources.parquet": (lambda url: read_registry(url)[0].table["kind"].to_pylist(), ["fixed"]),
    "mine/parts/tables/*": (lambda url: len(reading.read_part(url, ["time"]).hotspots), 72),
    "screen/screened.parquet": (rows("screened"), 72),
    "screen/events.parquet": (rows("events"), 0),
    "classify/model.safetensors": (lambda url: Model.read(url).forest.codes.tolist(), [1, 6]),
    "classify/landcover.tif": (forest_share, 0.5),
    "classify/parts/classify/*": (lambda url: len(read_outcomes(url, np.uint8)), 1),
    "segment/segments.parquet": (rows("segments"), 1),
    "segment/parts/segment/*": (lambda url: len(segment._read_part(url)), 1),
    "segment/masks/*": (lambda url: decode_mask(read_bytes(url), url)[[0, 14], 14].tolist(), [0, 1]),
    "weights.safetensors": (lambda url: read_weights(url, "unet").tensors["bias"].tolist(), [1, 1, 1]),
    "spectra.nc": (lambda url: read_cube(find_cubes(url)[0]).values.sum(), 124),
}


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
@pytest.mark.parametrize("pattern", READINGS)
def test_a_sample_opens_here_and_is_refused_by_an_older_release(version, pattern, monkeypatch):
    (path,), (read, expected) = version.glob(pattern), READINGS[pattern]
    assert read(str(path)) == expected
    monkeypatch.setattr(provenance, "FORMAT_VERSION", int(version.name) - 1)
    with pytest.raises(InputError, match="upgrade fireproc"):
        read(str(path))


def test_this_release_has_its_samples():
    assert str(provenance.FORMAT_VERSION) in [version.name for version in VERSIONS]
