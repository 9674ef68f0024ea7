import json

import numpy as np
import pytest
import torch
from PIL import Image

from fireproc.errors import InputError
from fireproc.segmentation.training import mask_lesson
from fireproc.segmentation.training.augment import paste, random_crop
from fireproc.segmentation.training.calibration import calibrate, survey
from fireproc.segmentation.training.cameras import read_cameras, render
from fireproc.segmentation.training.mask_lesson import MaskLesson
from fireproc.segmentation.training.photos import FLAME, SMOKE, UNKNOWN, find_photos, read_photos


@pytest.mark.parametrize(
    "text",
    [
        "name,group,split\n0,a,train\n1,a,train\n2,b,val\n3,c,train\n",
        "Our towers\n\nname,group,split,\n0,a,train,\n1,a,train,\n2,b,val,\n3,c,train,\n",
        "\ufeffSplit;Name;Group\r\nTrain;3.PNG;c\r\n;;\r\nVAL;2.png;b\r\n\r\ntrain;1.png;a\r\ntrain;0.png;a\r\n",
        'name\tgroup\tsplit\n"0"\ta\ttrain\n 1 \t a\ttrain\n2\tb\tvalidation\n3\tc\ttrain\n',
    ],
)
def test_the_index_gives_groups_and_splits(text, folder):
    (root := folder("flame")).joinpath("index.csv").write_text(text, encoding="utf-8")
    found = [(source.group, source.held_out) for source in find_photos({"flame": root})]
    assert found == [("a", False), ("a", False), ("b", True), ("c", False)]


def test_a_group_is_held_out_whole(folder):
    (root := folder("flame")).joinpath("index.csv").write_text("name,group\n0,a\n1,b\n2,a\n3,b\n")
    assert [source.held_out for source in find_photos({"flame": root})] in ([True, False] * 2, [False, True] * 2)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("index.csv", "name,group,split\n0,a,train\n1,a,val\n2,b,val\n3,c,train\n", "group a .* both splits"),
        ("index.csv", "name,split\n0,train\n", "no row for 3 photos"),
        ("index.csv", "name,split\n0,trian\n1,val\n2,val\n3,val\n", "did you mean 'train'"),
        ("index.csv", "", "index.csv"),
        ("images/new.png", "", "1 photos have no truth .* new.png"),
        ("images/1.png", "not a photo", "cannot read .*1.png"),
    ],
)
def test_a_bad_folder_is_refused_with_its_cause(file, content, message, folder):
    (root := folder("flame")).joinpath(file).write_text(content)
    with pytest.raises(InputError, match=message):
        read_photos(find_photos({"flame": root}))


def test_an_unlabelled_class_has_no_gradient(folder):
    lesson = MaskLesson(read_photos(find_photos({"flame": folder("flame")})), 64 * 64, 0.06)
    targets = torch.tensor(np.moveaxis(lesson.photos[0].labels, -1, 0))[None]
    targets[0, FLAME, :5] = UNKNOWN
    logits = torch.zeros(targets.shape, requires_grad=True)
    lesson.loss(logits, targets).backward()
    assert (targets[0, SMOKE] == UNKNOWN).all()
    assert torch.equal(logits.grad == 0, targets == UNKNOWN)


@pytest.mark.parametrize("seed", range(5))
def test_labels_follow_their_pixels_through_cropping_and_pasting(seed, folder):
    photo, donor = read_photos(find_photos({"both": folder("both", 2)}))
    random = np.random.default_rng(seed)
    crop = random_crop(photo, 128, 128 * 128, random)
    paste(crop, donor, FLAME, random)
    assert ((crop.pixels[..., 0] > 205) != (crop.labels[..., FLAME] == 1)).mean() < 0.04


def test_a_pasted_decoy_is_never_labelled_flame(folder, monkeypatch):
    monkeypatch.setattr(mask_lesson, "DECOY_CHANCE", 1)
    monkeypatch.setitem(mask_lesson.PASTE_CHANCES, "flame", (0, 0))
    monkeypatch.setitem(mask_lesson.SHARES, "nofire", 0)
    for name in ("recolour", "degrade"):
        monkeypatch.setattr(mask_lesson, name, lambda pixels, random: pixels)
    for path in ((blue := folder("nofire")) / "images").iterdir():
        Image.new("RGB", (64, 48), "blue").save(path)
    lesson = MaskLesson(read_photos(find_photos({"flame": folder("flame"), "nofire": blue})), 64 * 64, 0.06)
    random = np.random.default_rng(0)
    pixels, labels = map(np.stack, zip(*(lesson.example(64, random) for _ in range(20)), strict=True))
    decoys = pixels[..., 2] > 200
    assert decoys.sum() > 500
    assert not labels[:, FLAME][decoys].any()


def test_a_small_folder_is_not_drowned_by_a_large_one(folder, tmp_path):
    few, many = folder("nofire", 4).rename(tmp_path / "few"), folder("nofire", 54)
    lesson = MaskLesson(read_photos(find_photos({"flame": folder("flame"), "nofire": [few, many]})), 64 * 64, 0.06)
    in_few, in_many = (
        np.array([photo.source.entry.url.startswith(f"{root}/") for photo in lesson.photos]) for root in (few, many)
    )
    drawn = lesson.chances[in_few].sum() / lesson.chances[in_many].sum()
    assert drawn == pytest.approx((in_few.sum() / in_many.sum()) ** 0.5)


def test_a_large_photo_is_held_reduced_with_its_mask(folder):
    root = folder("flame", 1)
    for name in ("images", "masks"):
        Image.open(root / name / "0.png").resize((1600, 1200), Image.NEAREST).save(root / name / "0.png")
    (photo,) = read_photos(find_photos({"flame": root}))
    assert photo.pixels.shape == (480, 640, 3)
    np.testing.assert_array_equal(photo.pixels[..., 0] > 205, photo.labels[..., FLAME])


def test_cameras_render_srgb(tmp_path):
    curves = {nm: [np.exp(-(((nm - peak) / 45) ** 2)) for peak in (600, 535, 455)] for nm in range(380, 781, 5)}
    (tmp_path / "camera.json").write_text(json.dumps({"spectral_data": {"data": {"main": curves}}}))
    grey, reddish = np.full(31, 0.18), np.linspace(0.1, 0.6, 31)
    cube = np.stack([grey, reddish], axis=1)[:, None]
    camera, eye = (render(cube, read_cameras(named)[0])[0] for named in (tmp_path, None))
    assert camera[0].tolist() == eye[0].tolist() == [118] * 3
    assert camera[1, 0] > camera[1, 1] > camera[1, 2]
    np.testing.assert_allclose(camera[1], eye[1], atol=4)
    (tmp_path / "camera.json").write_text("{}")
    with pytest.raises(InputError, match="lacks 'spectral_data'"):
        read_cameras(tmp_path)


@pytest.mark.parametrize("side", ["above", "below"])
def test_calibration_finds_the_band_and_follows_each_photos_exposure(side):
    random, truth = np.random.default_rng(0), np.tri(20, k=-8, dtype=bool)
    cubes = random.uniform(0, 0.1, (12, 5, 20, 20)).astype(np.float32)
    cubes[:, 3] += 0.15 * (truth == (side == "above")) + np.linspace(0, 0.7, 12)[:, None, None]
    surveys = [survey(cube, truth) for cube in cubes]
    (rule, promised), (_, fixed) = calibrate(surveys), calibrate(surveys, adaptive=False)
    masks = np.array([rule.flag(cube[rule.index]) for cube in cubes])
    assert (rule.wavelength, rule.side) == (430, side)
    assert np.mean((masks & truth).sum((1, 2)) / (masks | truth).sum((1, 2))) == pytest.approx(promised, abs=0.01)
    assert fixed < 0.5 < 0.95 < promised
