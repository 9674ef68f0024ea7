import json
import os
import shutil
from pathlib import Path

import fsspec
import geopandas
import numpy as np
import pytest
import rasterio
from distributed import Client
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

import fireproc
from fireproc.errors import InputError
from fireproc.segmentation import work
from fireproc.segmentation.checkpoints import shipped_weights
from fireproc.segmentation.devices import count_cards


def scene(left=10):
    """A flame of 20×10 pixels on a dark 64×48."""
    rgb = np.full((48, 64, 3), 20, np.uint8)
    rgb[8:18, left : left + 20] = (250, 140, 30)
    return rgb


def save(name, rgb=None, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(scene() if rgb is None else rgb).save(name, **options)


def run(**options):
    return fireproc.segment(**{"images": "photos", "out": "out", "method": "rgb", "workers": 0} | options)


@pytest.fixture
def reads(monkeypatch):
    """The names of the photos that a run decodes."""
    names, read_photo = [], work.read_photo
    monkeypatch.setattr(work, "read_photo", lambda path: names.append(path.name) or read_photo(path))

    def during(**options):
        names.clear()
        run(**options)
        return sorted(names)

    return during


def test_masks_and_table():
    exif = Image.Exif()
    exif[Base.Orientation], exif[IFD.GPSInfo] = 6, {GPS.GPSLatitude: (28, 30, 0), GPS.GPSLongitude: (112, 0, 0)}
    save("photos/a/x.png")
    save("photos/b/x.png", exif=exif)
    returned = run(overlays=True)
    table = geopandas.read_parquet("out/segments.parquet")
    assert table.equals(returned)
    assert list(table["mask"]) == ["masks/a/x.png.png", "masks/b/x.png.png"]
    assert list(map(json.loads, table.flame_boxes)) == [[[10, 8, 20, 10]], [[30, 10, 10, 20]]]
    assert list(table.flame_share) == [200 / 3072] * 2
    assert table.smoke_share.isna().all()
    assert [point and point.wkt for point in table.geometry] == [None, "POINT (112 28.5)"]
    mask = Image.open("out/masks/a/x.png.png")
    assert mask.mode == "P"
    assert np.array_equal(mask, scene()[..., 0] > 100)
    overlay = np.asarray(Image.open("out/overlays/a/x.png.jpg"))
    assert np.abs(overlay[[12, 40], 20] - [(252, 102, 15), (20, 20, 20)]).max() < 12


def test_equal_names_do_not_collide():
    for index, name in enumerate(["one/x.png", "two/x.png", "two/x.tif"]):
        save(name, scene(index))
    table = run(images=["one", "two"])
    assert [np.asarray(Image.open(f"out/{mask}"))[10].argmax() for mask in table["mask"]] == [0, 1, 2]


def test_odd_names(reads):
    for name in ("火 [1]*.PNG", os.fsdecode(b"\xff.png"), "n" * 250 + ".png"):
        save(f"photos/{name}", format="PNG")
    assert sorted(run(max_failed=50).status) == ["ok", "ok", "unreadable"]
    assert reads(max_failed=50) == []


def test_bad_files_are_rows():
    save("photos/good.jpg")
    Path("photos/cut.jpg").write_bytes(Path("photos/good.jpg").read_bytes()[:-60])
    Path("photos/empty.png").touch()
    Path("photos/page.jpg").write_text("<html>")
    Path("photos/void.jpg").symlink_to("nowhere")
    with pytest.raises(InputError, match="4 of 5 images could not be read"):
        run()
    table = run(max_failed=100)
    assert list(table.status == "ok") == [False, False, True, False, False]
    assert [reason[:7] for reason in table.reason.dropna()] == ["cut off", "the fil", "not a J", "No such"]
    assert list(table.flame_share.notna()) == list(table.status == "ok")


@pytest.mark.parametrize("method", ["gk-rgb", "default", "unet", "mstpp"])
def test_constant_and_tiny_images_are_empty(method):
    if method != "gk-rgb":
        pytest.importorskip("torch")
    save("photos/constant.png", np.full((16, 16, 3), (250, 140, 30), np.uint8))
    save("photos/dot.png", scene()[10:11, 10:11])
    save("photos/line.png", scene()[10:12])
    table = run(method=method)
    assert list(table.score) == list(table.flame_share) == [0, 0, 0]
    assert Image.open("out/masks/line.png.png").size == (64, 2)


def test_a_geotiff_gets_a_map_and_polygons():
    Path("photos").mkdir()
    where = {"crs": "EPSG:32649", "transform": rasterio.Affine(2, 0, 499_936, 0, -2, 3_000_048)}
    for name, rgb in (("fire", scene()), ("none", scene(64))):
        with rasterio.open(f"photos/{name}.tif", "w", "GTiff", 64, 48, 3, dtype="uint8", **where) as raster:
            raster.write(np.moveaxis(rgb, -1, 0))
    assert list(run().longitude) == pytest.approx([111, 111])
    with rasterio.open("out/georeferenced/fire.tif.tif") as mask:
        assert (mask.crs, mask.transform, mask.read().sum()) == (where["crs"], where["transform"], 200)
    polygons = geopandas.read_file("out/georeferenced/fire.tif.geojson")
    assert polygons[["class", "pixels"]].values.tolist() == [["flame", 200]]
    assert polygons.to_crs(where["crs"]).total_bounds == pytest.approx(
        [499_956, 3_000_012, 499_996, 3_000_032], abs=0.01
    )
    assert geopandas.read_file("out/georeferenced/none.tif.geojson").empty


def test_a_rerun_reads_only_what_changed(reads):
    for name in "bdf":
        save(f"photos/{name}.png")
    assert len(reads()) == 3
    assert reads() == []
    save("photos/a.png")
    save("photos/d.png", scene(30))
    Path("photos/f.png").unlink()
    assert reads(clean=True) == ["a.png", "d.png"]
    assert reads() == []
    assert run().equals(run(out="fresh"))


def test_missing_or_foreign_outputs_are_not_taken_for_done(reads):
    save("photos/a.png")
    save("photos/b.png")
    run(overlays=True)
    for lost in ("masks/a.png.png", "masks/a.png.png", "overlays/a.png.jpg"):
        Path("out", lost).unlink()
        assert reads(overlays=True) == ["a.png"]
    run(images="photos/b.png", red_threshold=255)
    assert reads(overlays=True) == ["b.png"]
    assert np.asarray(Image.open("out/masks/b.png.png")).sum() == 200
    for part in Path("out/parts/segment").iterdir():
        part.write_bytes(b"spoilt")
    assert reads(overlays=True) == ["a.png", "b.png"]


def test_a_spoilt_photo_loses_its_old_mask():
    save("photos/a.png")
    run()
    Path("photos/a.png").write_bytes(b"")
    run(max_failed=100)
    assert not Path("out/masks/a.png.png").exists()


def test_outputs_are_not_taken_for_photos(caplog):
    save("photos/masks/a.png")
    Path("photos/b.HEIC").touch()
    assert [len(run(out=f"photos/{out}", overlays=True)) for out in ("one", "one", "two")] == [1, 1, 1]
    assert "passed over 1 .heic" in caplog.text


def test_remote_storage(reads, tmp_path):
    save("a.png")
    root, memory = f"memory://{tmp_path}", fsspec.filesystem("memory")
    memory.put_file("a.png", f"{root}/photos/a[1].png")
    assert run(images=f"{root}/photos", out=f"{root}/out").flame_patches[0] == 1
    assert memory.exists(f"{root}/out/masks/a[1].png.png")
    assert reads(images=f"{root}/photos", out=f"{root}/out") == []


def test_dry_run_writes_nothing():
    save("photos/a.png")
    assert run(dry_run=True) is None
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"images": None}, "--images"),
        ({"images": "photos/*.jpg"}, "found no|matches"),
        ({"method": "gkrgb"}, "did you mean 'gk-rgb'"),
        ({"method": "gk-rgb", "clusters": 1}, "--clusters must be"),
        ({"method": "gk-rgb", "clusters": "four"}, "clusters"),
        ({"red_threshold": 256}, "--red-threshold must be"),
        ({"weights": "w.pth"}, "does not apply"),
        ({"device": "gpu"}, "unknown device"),
    ],
)
def test_bad_options(options, message):
    save("photos/a.png")
    with pytest.raises(InputError, match=message):
        run(**options)


def test_asking_for_an_absent_card():
    if count_cards():
        pytest.skip("there is a card")
    save("photos/a.png")
    with pytest.raises(InputError, match="--device cuda"):
        run(device="cuda", workers=2)


@pytest.mark.parametrize(
    ("method", "device", "cores", "expected"),
    [
        ("default", "auto", 16, "cpu"),
        ("default", "auto", 1, "cuda"),
        ("default", "cuda", 16, "cuda"),
        ("mstpp", "auto", 16, "cuda"),
        ("gk-rgb", "auto", 1, "cpu"),
        ("default", "auto", None, "cuda"),
    ],
)
def test_auto_takes_a_card_only_where_it_beats_the_cores(method, device, cores, expected, monkeypatch):
    pytest.importorskip("torch")
    for module in ("pipelines.segment", "segmentation.devices"):
        monkeypatch.setattr(f"fireproc.{module}.count_cards", lambda: 1)
    monkeypatch.setattr("fireproc.batch.cluster.CPU_COUNT", 1)  # a small share of a larger machine
    chosen = []
    monkeypatch.setattr("fireproc.pipelines.run.Run.map", lambda run, work, *_, **__: chosen.append(work.device))
    save("photos/a.png")
    run(method=method, device=device, workers=cores, dry_run=True)
    assert chosen == [expected]


def test_no_method_runs_untrained(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("fireproc.segmentation.checkpoints.SHIPPED", Path("nowhere"))
    assert not shipped_weights("mstpp").exists()
    with pytest.raises(InputError, match="needs trained weights"):
        run(method="mstpp")


def test_without_torch(command):
    save("photos/a.png")
    Path("torch.py").write_text("raise ImportError")  # found first, in the working folder
    assert command("segment", "--images", "photos", "--method", "gk-rgb").returncode == 0
    refused = command("segment", "--images", "photos")
    assert refused.returncode == 2
    assert "pip install torch" in refused.stderr


def test_a_cluster_gives_the_serial_result(command):
    save("photos/0.png")
    for index in range(1, 130):
        shutil.copy("photos/0.png", f"photos/{index}.png")
    done = command("segment", "--images", "photos", "--method", "gk-rgb", "--workers", 2, "--out", "cluster")
    assert "flame in 130" in done.stdout, done.stderr
    assert geopandas.read_parquet("cluster/segments.parquet").equals(run(method="gk-rgb"))


def test_a_cluster_without_cards():
    pytest.importorskip("torch")
    save("photos/a.png")
    with Client(n_workers=1, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None):
        with pytest.raises(InputError, match="no Dask worker has a GPU"):
            run(device="cuda", workers=None)
        assert list(run(method="default", workers=None).status) == ["ok"]
