"""Do reconstructed bands help the default network? Short twin runs on small photos, with the bands and without."""

import tempfile

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

from benchmarks.harness import print_table
from benchmarks.models import mean_scores, training_photos
from fireproc.segmentation.methods import choose_method
from fireproc.segmentation.mstpp.segmenter import reconstruct
from fireproc.segmentation.networks.default import DefaultNetwork
from fireproc.segmentation.networks.segmenter import resize
from fireproc.segmentation.training.cube_lesson import INPUT
from fireproc.segmentation.training.loop import Trainer
from fireproc.segmentation.training.mask_lesson import MaskLesson
from fireproc.segmentation.training.recipes import ALARM_WEIGHTS, ENCODER
from fireproc.segmentation.training.schedule import Schedule

SIDE = 128
STEPS = 300
SEEDS = 2


class WithBands(DefaultNetwork):
    """The default network, whose first layer also gets the 31 bands that follow RGB in its input."""

    def __init__(self, uses_bands):
        super().__init__()
        self.encoder.adopt(load_file(hf_hub_download(ENCODER, "model.safetensors")))
        self.bands = nn.Conv2d(31, 32, 3, 2, 1, bias=False) if uses_bands else None
        if self.bands:
            nn.init.zeros_(self.bands.weight)

    def forward(self, inputs):
        if not self.bands:
            return super().forward(inputs[..., :3])
        extra = self.bands(inputs[..., 3:].permute(0, 3, 1, 2) / 64)
        with self.encoder.stem[0].register_forward_hook(lambda layer, given, features: features + extra):
            return super().forward(inputs[..., :3])


class FixedPhotos(MaskLesson):
    """Mirroring is the only augmentation: any other would need MST++ to run on every crop."""

    def __init__(self, photos, mstpp):
        self.alarm_weight = ALARM_WEIGHTS["default"]

        def prepared(photo):
            pixels = resize(photo.pixels, (SIDE, SIDE))
            bands = (255 * reconstruct(mstpp, pixels[None], **INPUT)[0]).round().byte().permute(1, 2, 0).numpy()
            rows, columns = (((np.arange(SIDE) + 0.5) * length / SIDE).astype(int) for length in photo.labels.shape[:2])
            return np.dstack([pixels, bands]), np.moveaxis(photo.labels[np.ix_(rows, columns)], -1, 0)

        self.photos = [prepared(photo) for photo in [p for p in photos if not p.source.held_out][::4]]
        self.held_out = [prepared(photo) for photo in photos if photo.source.held_out]

    def example(self, side, random):
        (inputs, labels), way = self.photos[random.integers(len(self.photos))], random.choice([-1, 1])
        return inputs[:, ::way].copy(), labels[..., ::way].copy()

    def validate(self, network):
        return {"score": 0}

    @torch.inference_mode()
    def ious(self, network):
        figures = {}
        for index, name in enumerate(("flame", "smoke")):
            shown = [(inputs, labels[index] == 1) for inputs, labels in self.held_out if (labels[index] == 1).any()]
            masks = [network(torch.tensor(inputs[None]))[0, index].numpy() > 0 for inputs, _ in shown]
            figures[f"{name} IoU"] = mean_scores(masks, [truth for _, truth in shown])["iou"]
        return figures


def main():
    torch.set_num_threads(1)
    photos = [photo for photo in training_photos() if photo.source.kind != "nofire"]
    lesson, rows = FixedPhotos(photos, choose_method("mstpp", {}).build("cpu").network), []
    for seed in range(SEEDS):
        for inputs in ("RGB", "RGB and 31 bands"):
            torch.manual_seed(seed)
            schedule = Schedule(STEPS, 8, SIDE, 2e-3, seed)
            trainer = Trainer(WithBands(inputs != "RGB"), lesson, schedule, torch.device("cpu"))
            with tempfile.TemporaryDirectory() as folder:
                list(trainer.run(f"{folder}/checkpoint.safetensors", inputs))
            rows.append({"input": inputs, "seed": seed} | lesson.ious(trainer.average))
    print_table(f"Val scores after {STEPS} steps on {len(lesson.photos)} photos at {SIDE}×{SIDE}, %", rows)


if __name__ == "__main__":
    main()
