"""Training and segmenting on a real card. Without one, these are skipped."""

import numpy as np
import pytest
import torch
from PIL import Image

import fireproc
from fireproc.errors import FireprocError
from fireproc.segmentation.methods import choose_method
from fireproc.segmentation.stream import Feeder
from fireproc.segmentation.training import loop

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA card")


@pytest.mark.parametrize(("method", "allowed"), [("gk-rgb", 0), ("default", 1e-4), ("unet", 1e-4), ("mstpp", 1e-3)])
def test_a_card_gives_the_masks_of_the_cpu(method, allowed, folder, tmp_path):
    photos = folder("both", 70) / "images"
    (photos / "empty.png").touch()
    cpu, card = (fireproc.segment(images=photos, method=method, device=name, out=name) for name in ("cpu", "cuda"))
    assert list(card.status) == list(cpu.status) == ["ok"] * 70 + ["unreadable"]
    one, other = (np.array([Image.open(tmp_path / out / mask) for mask in cpu["mask"][:70]]) for out in ("cpu", "cuda"))
    assert one.any()
    assert (one != other).mean() <= allowed


def test_a_full_card_gets_smaller_batches_and_then_a_clear_error():
    segmenter = choose_method("mstpp", {}).build("cuda")
    photos = np.random.default_rng(0).integers(0, 256, (16, 480, 640, 3), np.uint8)
    expected, total = segmenter.segment(photos[-1:])[0].mask, torch.cuda.mem_get_info()[1]
    feeder = Feeder(segmenter, photos.size // 3)
    try:
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(2e9 / total)
        results = list(feeder.stream(enumerate(photos)))
        assert feeder.batch_pixels < photos.size // 3
        assert (results[-1][1].mask != expected).mean() < 1e-3
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(1e8 / total)
        with pytest.raises(FireprocError, match="--device cpu"):
            list(feeder.stream(enumerate(photos)))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize("method", ["default", "unet", "mstpp"])
def test_training_on_a_card_learns_and_resumes(method, folder, spectra, encoder, monkeypatch):
    data = {"default": {"encoder": encoder}, "unet": {}, "mstpp": {"spectra": spectra}}[method]
    options = {"both": folder("both"), "steps": 60, "batch": 4, "crop": 64, "device": "cuda"} | data
    learn, taken = loop.Trainer._learn, []

    def stopping_once(trainer, *batch):
        taken.append(trainer.progress.step)
        if taken[-1] == 25 and taken.count(25) == 1:
            raise KeyboardInterrupt
        return learn(trainer, *batch)

    monkeypatch.setattr(loop.Trainer, "_learn", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        fireproc.train(method, **options)
    history = fireproc.train(method, **options)
    assert taken[-41:] == [25, *range(20, 60)]
    assert history["loss"].iloc[-1] < 0.9 * history["loss"].iloc[0]
