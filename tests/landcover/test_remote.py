import json
import zipfile
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

from fireproc.errors import InputError, StorageError
from fireproc.landcover import rasters
from fireproc.landcover.shares import LandCover
from fireproc.simulation.sentinel2 import BANDS
from fireproc.store import files, remote

SEARCH = {"bbox": (113.9, 27, 114.1, 27.2), "start": "2023-08-01", "end": "2023-08-31"}


def test_zips_on_each_kind_of_server(scene, write_safe, mapped, server, tmp_path):
    (tmp_path / "zips").mkdir()
    with zipfile.ZipFile("zips/x.zip", "w") as archive:
        for path in write_safe("x.SAFE", offset=-1000).rglob("*"):
            archive.write(path, compress_type=zipfile.ZIP_DEFLATED if "B04" in path.name else zipfile.ZIP_STORED)
    assert np.array_equal(mapped(server.publish("zips")), scene.map)


def test_output_and_model_in_a_bucket(scene, mapped, s3_server):
    model = f"{s3_server.publish(scene.out)}/model.safetensors"
    assert np.array_equal(mapped(scene.stack, model=model, out=s3_server.url + "/out"), scene.map)
    assert LandCover.from_options(s3_server.url + "/out").tiles[0].grid.shape == scene.map.shape


def test_a_network_fault_is_never_recorded_as_a_bad_image(scene, write_safe, mapped, http_server, monkeypatch):
    def read_until_the_server_fails(url, start=None, end=None):
        http_server.faults = int("B08" in url and start > 30_000)
        return files.read_bytes(url, start, end)

    url = http_server.publish(write_safe("x.SAFE", suffix=".tif"))
    with monkeypatch.context() as patch:
        patch.setattr(remote, "ATTEMPTS", 1)
        patch.setattr(rasters, "_RANGE_BYTES", 4096)
        patch.setattr(rasters, "read_bytes", read_until_the_server_fails)
        with pytest.raises(StorageError, match="B08"):
            mapped(url)
    assert not list(Path("out").rglob("*.parquet"))
    assert np.array_equal(mapped(url), scene.map)


def test_a_stac_search_reads_the_clearest_date_first(scene, write_raster, mapped, http_server, caplog):
    server = http_server
    caplog.set_level("DEBUG", "urllib3")

    def item(name, clouds, bands):
        for band, values in zip(BANDS, bands, strict=True):
            write_raster(server.root / name / f"{band}.tif", values + 1000)
        properties = {"datetime": "2023-08-18T03:00:00Z", "eo:cloud_cover": clouds, "s2:processing_baseline": "05.09"}
        assets = {band: {"href": f"{server.url}/{name}/{band}.tif"} for band in BANDS}
        return {"type": "Feature", "stac_version": "1.0.0", "id": name, "properties": properties, "assets": assets}

    root = {"type": "Catalog", "stac_version": "1.0.0", "id": "test", "description": "test"}
    root["conformsTo"] = [f"https://api.stacspec.org/v1.0.0/{part}" for part in ("core", "item-search")]
    root["links"] = [{"rel": "search", "type": "application/geo+json", "href": f"{server.url}/search", "method": "GET"}]
    (server.root / "api").write_text(json.dumps(root))
    results = [item("cloudy", 60, scene.bands[:, ::-1]), item("clear", 2, scene.bands)]
    (server.root / "search").write_text(json.dumps({"type": "FeatureCollection", "features": results}))

    assert np.array_equal(mapped(None, stac=f"{server.url}/api", **SEARCH), scene.map)
    (query,) = [unquote(line) for line in caplog.messages if "GET /search" in line]
    assert all(text in query for text in ("bbox=113.9,27.0,114.1,27.2", "2023-08-01T00:00:00Z/", "sentinel-2-l2a"))

    (server.root / "search").write_text(json.dumps({"type": "FeatureCollection", "features": []}))
    with pytest.raises(InputError, match="has no item"):
        mapped(None, stac=f"{server.url}/api", **SEARCH)
    with pytest.raises(InputError, match="needs a place and a time"):
        mapped(None, stac=f"{server.url}/api")
