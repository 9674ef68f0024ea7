import dataclasses

import numpy as np
import pytest
from PIL import Image

import fireproc
from fireproc.errors import InputError
from fireproc.segmentation.checkpoints import read_weights, shipped_weights
from fireproc.segmentation.methods import choose_method
from fireproc.segmentation.mstpp.network import MSTPlusPlus
from fireproc.segmentation.networks.segmenter import DESIGNS
from fireproc.segmentation.training import loop, recipes

BRIEF = {"steps": 12, "batch": 2, "crop": 64, "device": "cpu"}


@pytest.fixture(autouse=True)
def small(monkeypatch):
    """The made-up photos are seen at their own size, and validated three times."""
    for method, design in DESIGNS.items():
        monkeypatch.setitem(DESIGNS, method, dataclasses.replace(design, working_pixels=64 * 64))
    monkeypatch.setattr(recipes, "CALIBRATION_PIXELS", 32 * 32)
    monkeypatch.setattr(loop, "VALIDATIONS", 3)


def segment(method, weights, photo):
    segmenter = choose_method(method, {"weights": weights}).build("cpu")
    return segmenter.segment(np.array(Image.open(photo))[None])[0].mask


@pytest.mark.parametrize("method", ["default", "unet", "mstpp"])
def test_the_loss_falls_and_a_stopped_run_resumes_exactly(method, folder, spectra, encoder, monkeypatch):
    photos = {"flame": folder("flame"), "smoke": folder("smoke"), "nofire": folder("nofire")}
    data = {
        "default": photos | {"encoder": encoder},
        "unet": photos | {"batch": 4},
        "mstpp": {"spectra": spectra, "crop": 32},
    }
    options = BRIEF | data[method]
    unbroken = fireproc.train(method, out="unbroken", **options)
    assert list(unbroken["step"]) == [4, 8, 12]
    assert unbroken["loss"].iloc[-1] < 0.9 * unbroken["loss"].iloc[0]

    learn, taken = loop.Trainer._learn, []

    def stopping_once(trainer, *batch):
        taken.append(trainer.progress.step)
        if len(taken) == 7:
            raise KeyboardInterrupt
        return learn(trainer, *batch)

    monkeypatch.setattr(loop.Trainer, "_learn", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        fireproc.train(method, out="stopped", **options)
    assert read_weights(f"stopped/{method}.safetensors", method).record["best"]["step"] == 4
    resumed = fireproc.train(method, out="stopped", **options)
    assert taken == [*range(7), *range(4, 12)]
    np.testing.assert_array_equal(resumed[unbroken.columns], unbroken)
    one, other = (read_weights(f"{out}/{method}.safetensors", method) for out in ("unbroken", "stopped"))
    assert one.record["best"]["score"] == unbroken["score"].max()
    np.testing.assert_equal(one.tensors, other.tensors)


def test_the_best_checkpoint_is_kept_and_not_the_last(folder, monkeypatch):
    scores, seen = iter([1, 3, 2]), []

    def validate(lesson, network):
        seen.append(network.head.bias.detach().numpy().copy())
        return {"score": next(scores)}

    monkeypatch.setattr(recipes.MaskLesson, "validate", validate)
    fireproc.train("unet", both=folder("both"), out="model", **BRIEF | {"steps": 3})
    kept = read_weights("model/unet.safetensors", "unet").tensors["head.bias"]
    assert [np.array_equal(kept, bias) for bias in seen] == [False, True, False]


def test_another_run_is_not_resumed(folder):
    options = BRIEF | {"both": folder("both"), "steps": 1}
    fireproc.train("unet", **options)
    with pytest.raises(InputError, match="other data or settings"):
        fireproc.train("unet", seed=1, **options)
    with pytest.raises(InputError, match="would overwrite"):
        fireproc.train("unet", weights="fireproc-out/unet.safetensors", **options)
    Image.new("L", (64, 48), 1).save("both/masks/0.png")
    with pytest.raises(InputError, match="other data or settings"):
        fireproc.train("unet", **options)


def test_a_model_marks_only_the_classes_that_it_was_taught(folder):
    fireproc.train("unet", flame=folder("flame"), out="model", **BRIEF)
    assert set(np.unique(segment("unet", "model/unet.safetensors", "flame/images/0.png"))) == {0, 1}


def test_fine_tuning_starts_from_the_shipped_weights(folder):
    fireproc.train("default", both=folder("both"), fine_tune=True, out="model", **BRIEF | {"steps": 2})
    shipped, tuned = (
        read_weights(path, "default") for path in (shipped_weights("default"), "model/default.safetensors")
    )
    assert 0 < np.abs(tuned.tensors["head.weight"] - shipped.tensors["head.weight"]).max() < 0.01


def test_calibrating_one_class_keeps_the_other(folder):
    fireproc.train("mstpp", fine_tune=True, flame=folder("flame"), out="model")
    mask = segment("mstpp", "model/mstpp.safetensors", "flame/images/0.png")
    assert ((mask & 1 > 0) != np.array(Image.open("flame/masks/0.png"))).mean() < 0.02
    shipped, own = (read_weights(path, "mstpp") for path in (shipped_weights("mstpp"), "model/mstpp.safetensors"))
    assert own.record["rules"]["smoke"] == shipped.record["rules"]["smoke"]
    assert own.record["rules"]["flame"] != shipped.record["rules"]["flame"]


def test_a_checkpoint_in_the_authors_format_is_calibrated(folder):
    import torch

    torch.manual_seed(0)
    torch.save({"state_dict": MSTPlusPlus().state_dict()}, "theirs.pth")
    fireproc.train("mstpp", weights="theirs.pth", both=folder("both"), out="model")
    settings = choose_method("mstpp", {"weights": "model/mstpp.safetensors"}).settings
    assert (set(settings.rules), settings.scaling) == ({"flame", "smoke"}, "min-max")


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("defualt", {}, "did you mean 'default'"),
        ("default", {"nofire": "skies"}, "name labelled photos"),
        ("mstpp", {"flame": "flame"}, "name --spectra"),
        ("unet", {"flame": "flame", "spectra": "cubes"}, "only to mstpp"),
        ("unet", {"flame": "flame", "crop": 100}, "multiple of 32"),
        ("unet", {"flame": "flame", "steps": 0}, "steps from 1"),
        ("unet", {"flame": "flame", "steps": "many"}, "steps"),
        ("unet", {"flame": "absent"}, "does not exist"),
        ("unet", {"flame": "flame", "weights": "w", "fine_tune": True}, "not both"),
        ("default", {"flame": "flame", "encoder": str(shipped_weights("default"))}, "encoder"),
    ],
)
def test_bad_options_are_named(method, options, message, folder):
    folder("flame")
    with pytest.raises(InputError, match=message):
        fireproc.train(method, **options)


def test_a_dry_run_counts_the_photos_and_writes_nothing(command, folder, tmp_path):
    done = command("train", "default", "--flame", folder("flame"), "--dry-run")
    assert (done.returncode, done.stdout) == (0, "4 photos from --flame, 1 of them held out.\n")
    assert not (tmp_path / "fireproc-out").exists()
