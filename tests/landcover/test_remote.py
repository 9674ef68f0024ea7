import json
import zipfile
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

from fireproc.errors import InputError, StorageError
from fireproc.landcover import rasters
from fireproc.simulation.sentinel2 import BANDS
from fireproc.store import remote

SEARCH = {"bbox": (113.9, 27, 114.1, 27.2), "start": "2023-08-01", "end": "2023-08-31"}


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_on_a_server(scene, write_safe, mapped, server, compression):
    with zipfile.ZipFile(server.folder / "x.zip", "w", compression) as archive:
        for path in write_safe("x.SAFE", offset=-1000).rglob("*"):
            archive.write(path)
    assert np.array_equal(mapped(f"{server.url}/x.zip"), scene.map)


def test_a_network_fault_is_never_recorded_as_a_bad_image(scene, write_safe, mapped, server, monkeypatch):
    write_safe(server.folder / "x.SAFE", suffix=".tif")
    monkeypatch.setattr(remote, "ATTEMPTS", 1)
    monkeypatch.setattr(rasters, "_RANGE_BYTES", 4096)
    server.refuse = lambda path, start: "B08" in path and start > 30_000
    with pytest.raises(StorageError, match="B08"):
        mapped(f"{server.url}/x.SAFE")
    assert not list(Path("out").rglob("*.parquet"))
    server.refuse = lambda path, start: False
    assert np.array_equal(mapped(f"{server.url}/x.SAFE"), scene.map)


def test_a_stac_search_reads_the_clearest_date_first(scene, write_raster, mapped, server):
    def item(name, clouds, bands):
        for band, values in zip(BANDS, bands, strict=True):
            write_raster(server.folder / name / f"{band}.tif", values + 1000)
        properties = {"datetime": "2023-08-18T03:00:00Z", "eo:cloud_cover": clouds, "s2:processing_baseline": "05.09"}
        assets = {band: {"href": f"{server.url}/{name}/{band}.tif"} for band in BANDS}
        return {"type": "Feature", "stac_version": "1.0.0", "id": name, "properties": properties, "assets": assets}

    root = {"type": "Catalog", "stac_version": "1.0.0", "id": "test", "description": "test"}
    root["conformsTo"] = [f"https://api.stacspec.org/v1.0.0/{part}" for part in ("core", "item-search")]
    root["links"] = [{"rel": "search", "type": "application/geo+json", "href": f"{server.url}/search", "method": "GET"}]
    (server.folder / "api").write_text(json.dumps(root))
    results = [item("cloudy", 60, scene.bands[:, ::-1]), item("clear", 2, scene.bands)]
    (server.folder / "search").write_text(json.dumps({"type": "FeatureCollection", "features": results}))

    assert np.array_equal(mapped(None, stac=f"{server.url}/api", **SEARCH), scene.map)
    (query,) = [unquote(request) for request in server.requests if request.startswith("/search")]
    assert all(text in query for text in ("bbox=113.9,27.0,114.1,27.2", "2023-08-01T00:00:00Z/", "sentinel-2-l2a"))
    assert "/cloudy/B08.tif" not in server.requests

    (server.folder / "search").write_text(json.dumps({"type": "FeatureCollection", "features": []}))
    with pytest.raises(InputError, match="has no item"):
        mapped(None, stac=f"{server.url}/api", **SEARCH)
    with pytest.raises(InputError, match="needs a place and a time"):
        mapped(None, stac=f"{server.url}/api")
