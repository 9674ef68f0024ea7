import base64
import io
import json
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
import scipy.io
import xarray
from PIL import Image
from pycocotools import mask as coco_mask
from sklearn import metrics

import fireproc
from fireproc.errors import InputError
from fireproc.segmentation.cubes import find_cubes, read_cube, write_cube
from fireproc.segmentation.masks import decode_mask, encode_mask
from fireproc.segmentation.metrics import confusion, cube_scores, mask_scores
from fireproc.segmentation.names import pair_by_name
from fireproc.segmentation.truth import find_truth
from fireproc.store.provenance import provenance

TRUTH = np.zeros((20, 40), np.uint8)
TRUTH[2:10, 4:20] |= 1
TRUTH[6:16, 12:32] |= 2
FLAME = (TRUTH & 1) > 0
CUBE = np.random.default_rng(0).random((31, 6, 9), np.float32)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(content) if isinstance(content, dict) else content
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def encoded(image, kind="PNG"):
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(content := io.BytesIO(), kind)
    return content.getvalue()


def ours(mask):
    return encode_mask(mask, provenance("mask"))


def drawn(location, **options):
    (annotation,) = find_truth(location, **options)
    return annotation.mask(TRUTH.shape)


def test_mask_scores_equal_scikit_learns():
    predicted, truth = np.random.default_rng(0).random((2, 500)) > [[0.6], [0.8]]
    names = ("jaccard", "f1", "precision", "recall", "accuracy", "cohen_kappa")
    expected = [getattr(metrics, f"{name}_score")(truth, predicted) for name in names]
    assert list(mask_scores(confusion(predicted, truth)).values()) == pytest.approx(expected)


def test_cube_scores():
    truth = np.array([[[0.5, 0.0]], [[0.0, 0.0]]])
    expected = {"mrae": 0.2, "rmse": np.sqrt(0.0425), "psnr": -10 * np.log10(0.0425), "sam": np.pi / 4}
    assert cube_scores(np.array([[[0.4, 0.0]], [[0.4, 0.0]]]), truth) == pytest.approx(expected)


@pytest.mark.parametrize(
    "content",
    [
        encoded(FLAME),
        encoded(FLAME.astype(np.uint8)),
        encoded(FLAME * np.uint8(255), "JPEG"),
        encoded(FLAME * np.uint16(65535)),
        encoded(FLAME[..., None] * np.uint8([128, 0, 0])),
        encoded(FLAME[..., None] * np.uint8([0, 0, 0, 255])),
        encoded(Image.fromarray(FLAME[..., None] * np.uint8([255, 255, 255])).quantize(2)),
    ],
    ids=["bits", "ones", "jpeg", "16-bit", "red", "black paint", "palette"],
)
def test_two_valued_masks(content):
    assert np.array_equal(decode_mask(content, "a", shown=2), FLAME * 2)


def test_masks_of_classes():
    assert np.array_equal(decode_mask(encoded(TRUTH), "a"), TRUTH)
    assert np.array_equal(decode_mask(ours(TRUTH & 1), "a", shown=2), FLAME)
    with pytest.raises(InputError, match="3 colours"):
        decode_mask(encoded(TRUTH * np.uint8(80)), "a")


def test_labelme():
    patch = base64.b64encode(encoded(np.ones((10, 20), np.uint8))).decode()
    flame = {"label": "Fire", "points": [[4, 2], [19, 2], [19, 9], [4, 9]]}
    for smoke in ({"shape_type": "rectangle"}, {"shape_type": "mask", "mask": patch}):
        shapes = [flame, smoke | {"label": "smoke", "points": [[12, 6], [31, 15]]}, flame | {"label": "car"}]
        write("t/a.json", {"shapes": shapes, "imageHeight": 20, "imageWidth": 40})
        write("t/a.png", encoded(FLAME))  # the photo, which Labelme keeps beside its file
        assert np.array_equal(drawn("t", classes={"car": "ignore"}), TRUTH)
    with pytest.raises(InputError, match="--class 'car=flame'"):
        drawn("t")


def test_coco():
    runs = coco_mask.encode(np.asfortranarray(TRUTH >> 1))
    edges = np.flatnonzero(np.diff((TRUTH >> 1).T.ravel(), prepend=0, append=1))
    for counts in (runs["counts"].decode(), np.diff(edges, prepend=0).tolist()):
        objects = [
            {"image_id": 7, "category_id": 1, "segmentation": [[4, 2, 20, 2, 20, 10, 4, 10]]},
            {"image_id": 7, "category_id": 2, "segmentation": runs | {"counts": counts}},
        ]
        categories = [{"id": 1, "name": "fire"}, {"id": 2, "name": "smoke"}]
        image = {"id": 7, "file_name": "a.jpg", "height": 20, "width": 40}
        write("coco.json", {"images": [image], "annotations": objects, "categories": categories})
        assert np.array_equal(drawn("coco.json"), TRUTH)


def test_yolo():
    write("t/labels/val/a.txt", "1 0.1 0.1 0.5 0.1 0.5 0.5 0.1 0.5\r\n\r\n0 0.3 0.3 0.8 0.3 0.8 0.8 0.3 0.8\r\n")
    write("t/README.txt", "Fires of 2023")
    with pytest.raises(InputError, match="what is its class '1'"):
        drawn("t")
    assert np.array_equal(drawn("t", classes={"0": "smoke", 1: "flame"}), TRUTH)
    write("t/data.yaml", "names: [smoke, fire]")
    assert np.array_equal(drawn("t/labels/val"), TRUTH)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "0 0.5 0.5 0.2 0.2", "boxes without polygons"),
        ("a.txt", "0 4 2 20 2 20 10", "from 0 to 1"),
        ("a.json", '{"shapes": [', "a.json"),
        ("a.json", {"shapes": [{"label": "fire"}]}, "lacks 'points'"),
        ("a.png", encoded(FLAME.T), "image of 20×40, not 40×20"),
        ("a.png", b"", "empty"),
        ("a.json", {"shapes": [{"label": "fire", "points": [[0, 0], [9, np.nan], [9, 9]]}]}, "not a number"),
    ],
    ids=range(7),
)
def test_bad_truth(name, content, message):
    write(name, content)
    with pytest.raises(InputError, match=message):
        drawn(name, classes={"0": "flame"})


def test_pairing_names():
    predictions = ["one/a.jpg.png", "two/a.jpg.png", "b.jpg.png", "b.png.png", "one/C.JPG.png", "one/d.jpg.png"]
    truths = ["masks/two/a_mask.png", "one/a.json", "b.png.png", "c_gt.png", "two/d.png"]
    assert pair_by_name(truths, predictions) == {0: 1, 1: 0, 2: 3, 3: 4}
    with pytest.raises(InputError, match="could go with"):
        pair_by_name(["a.png"], predictions)


def test_scores_by_image_and_pooled(caplog):
    Path("run/parts/segment").mkdir(parents=True)
    write("run/overlays/a.jpg.jpg", b"")
    for name, predicted, truth in (("a", TRUTH, FLAME), ("b", TRUTH * 0, TRUTH > 0), ("c", TRUTH * 0, FLAME & False)):
        write(f"run/masks/{name}.jpg.png", ours(predicted))
        write(f"truth/{name}.png", encoded(truth))
    write("truth/lone.png", encoded(FLAME))
    scores = fireproc.evaluate("masks", predicted="run", truth="truth", out="scores")
    assert scores.iou.tolist() == pytest.approx([1, 0, np.nan], nan_ok=True)
    assert scores.attrs.keys() == {"flame"}
    assert scores.attrs["flame"]["mean"]["iou"] == 0.5
    assert json.loads(Path("scores/mask_scores.json").read_text())["scores"]["flame"]["pooled"]["iou"] == 128 / 424
    assert "lone.png" in caplog.text
    assert fireproc.evaluate("masks", predicted="run", truth="truth", label="smoke").iou[0] == 32 / 296


def test_cube_formats():
    Path("cubes/toy_ms").mkdir(parents=True)
    with h5py.File("cubes/arad.mat", "w", userblock_size=512) as file:
        file["cube"] = CUBE.transpose(0, 2, 1)
    scipy.io.savemat("cubes/old.mat", {"cube": CUBE.transpose(1, 2, 0)})
    write_cube(CUBE, "cubes/ours.nc")
    falling = {"band": np.linspace(0.7, 0.4, 31)}
    xarray.DataArray(CUBE[::-1].transpose(1, 2, 0), falling, ["y", "x", "band"]).to_netcdf("cubes/theirs.nc")
    for index, band in enumerate(CUBE, 1):
        cv2.imwrite(f"cubes/toy_ms/toy_ms_{index:02}.png", (band * 65535).round().astype(np.uint16))
    sources = find_cubes("cubes")
    assert [source.name for source in sources] == ["arad", "old", "ours", "theirs", "toy"]
    assert all(np.allclose(read_cube(source).values, CUBE, atol=1e-5) for source in sources)
    Path("cubes/toy_ms/toy_ms_07.png").unlink()
    for name in ("arad.mat", "ours.nc"):
        write(f"cubes/{name}", Path("cubes", name).read_bytes()[:1000])
    write("cubes/old.mat", b"")
    xarray.DataArray(CUBE, {"band": np.arange(800, 831)}, ["band", "y", "x"]).to_netcdf("cubes/theirs.nc")
    for source in find_cubes("cubes"):
        with pytest.raises(InputError, match="not a readable cube"):
            read_cube(source)


def test_the_command_scores_cubes(command):
    predicted = CUBE * np.float32(0.9)
    predicted[:, 0] = 0
    write_cube(predicted, "predicted/a.jpg.nc")
    write_cube(CUBE, "truth/a.nc")
    done = command("evaluate", "cubes", "--predicted", "predicted", "--truth", "truth", "--border", 1)
    assert "MRAE 0.1000" in done.stdout, done.stderr
    with pytest.raises(InputError, match="--border must be from 0 to 2"):
        fireproc.evaluate("cubes", predicted="predicted", truth="truth", border=3)
