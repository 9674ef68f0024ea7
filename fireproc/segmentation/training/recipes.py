"""Each model from its data to its weights file."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from fireproc.errors import InputError, StorageError
from fireproc.segmentation.bands import BandRule
from fireproc.segmentation.checkpoints import Weights, read_weights, write_weights
from fireproc.segmentation.mstpp.network import MSTPlusPlus
from fireproc.segmentation.mstpp.segmenter import reconstruct
from fireproc.segmentation.networks.default import DefaultNetwork
from fireproc.segmentation.networks.segmenter import DESIGNS, resize, working_size
from fireproc.segmentation.segmenter import CLASSES
from fireproc.segmentation.training.calibration import calibrate, survey
from fireproc.segmentation.training.cube_lesson import INPUT, CubeLesson
from fireproc.segmentation.training.loop import Figures, Lesson, Trainer
from fireproc.segmentation.training.mask_lesson import MaskLesson
from fireproc.segmentation.training.photos import LabelledPhoto
from fireproc.segmentation.training.schedule import Schedule
from fireproc.store.files import join, redact
from fireproc.store.provenance import fingerprint

ENCODER = "timm/efficientnet_lite0.ra_in1k"
ALARM_WEIGHTS = {"default": 0.06, "unet": 0.0}
"""Of the penalty on false alarms. The U-Net, which starts from nothing, would escape it by marking no smoke."""
CALIBRATION_PHOTOS = 200
CALIBRATION_PIXELS = 160 * 128


@dataclass(frozen=True)
class Course:
    """One run of `train`."""

    method: str
    schedule: Schedule
    device: str
    out: str
    start: Weights | None
    """Earlier weights to go on from."""
    report: Callable[[Figures], None]

    @property
    def weights_url(self) -> str:
        return join(self.out, f"{self.method}.safetensors")

    def fit(self, network: nn.Module, lesson: Lesson, data: Any, **facts: Any) -> list[Figures]:
        """Train or resume, keeping the best weights so far. `data` must change whenever the lesson's does."""
        if self.start:
            if self.start.url == redact(self.weights_url):
                raise InputError(f"training would overwrite {self.start.url}, which it starts from: name another --out")
            self.start.load_into(network)
        trainer = Trainer(network, lesson, self.schedule, torch.device(self.device))
        identity = fingerprint(self.schedule, data, self.start and self.start.digest)

        def keep_best() -> None:
            # Kernels and matrices, nearly all of the file, lose nothing that matters in 16 bits.
            state = trainer.best.state_dict()
            state |= {key: value.half() for key, value in state.items() if key.endswith("weight") and value.ndim > 1}
            write_weights(state, self.weights_url, self.method, self.schedule, best=trainer.progress.best, **facts)

        for row in trainer.run(join(self.out, f"{self.method}-checkpoint.safetensors"), identity):
            keep_best()
            self.report(row)
        keep_best()  # also when the checkpoint had nothing left to do
        return trainer.progress.history


def train_network(course: Course, photos: Sequence[LabelledPhoto], encoder: str | None) -> list[Figures]:
    """Train the default model or the U-Net, and return the figures of each validation."""
    design = DESIGNS[course.method]
    lesson = MaskLesson(photos, design.working_pixels, ALARM_WEIGHTS[course.method])
    torch.manual_seed(course.schedule.seed)
    network = design.network()
    data: list[Any] = [
        (source.kind, source.group, source.held_out, _checksums([pixels, labels])) for source, pixels, labels in photos
    ]
    if isinstance(network, DefaultNetwork) and not course.start:
        pretrained = _read_encoder(encoder or ENCODER)
        try:
            network.encoder.adopt({key: torch.tensor(tensor) for key, tensor in pretrained.tensors.items()})
        except (KeyError, RuntimeError) as error:
            raise InputError(f"the encoder {encoder} is not an EfficientNet-Lite0 in timm's layout") from error
        data.append(pretrained.digest)
    return course.fit(network, lesson, data, classes=lesson.classes)


def train_mstpp(course: Course, lesson: CubeLesson) -> list[Figures]:
    torch.manual_seed(course.schedule.seed)
    network = MSTPlusPlus()
    # Each stage starts as the identity, so that a short run refines a linear fit and has no noise to unlearn.
    for name, parameter in network.named_parameters():
        if name.endswith("mapping.weight"):
            nn.init.zeros_(parameter)
    return course.fit(network, lesson, [_checksums(arrays) for arrays in (*lesson.scenes, lesson.cameras)], **INPUT)


def calibrate_mstpp(
    course: Course, weights: Weights, photos: Sequence[LabelledPhoto]
) -> dict[str, tuple[BandRule, float]]:
    """Store the weights with a rule for each labelled class. Returns the rules, each with its mean IoU."""
    weights.load_into(network := MSTPlusPlus())
    network.to(course.device)
    facts = {key: value for key, value in weights.record.items() if key in (*INPUT, "best", "rules", "parameters")}
    settings = {key: facts[key] for key in INPUT if key in facts}
    fits = {}
    for index, name in enumerate(CLASSES):
        if samples := calibration_samples(photos, index, course.schedule.seed):
            surveys = [
                survey(reconstruct(network, pixels[None], **settings)[0].cpu().numpy(), truth)
                for pixels, truth in tqdm(samples, f"calibrating {name}", unit="photo", disable=None)
            ]
            fits[name] = calibrate(surveys)
    if not fits:
        raise InputError("no training photo has flame or smoke in its truth, so there is nothing to calibrate on")
    facts["rules"] = facts.get("rules", {}) | {name: rule for name, (rule, _) in fits.items()}
    state = {key: torch.tensor(tensor) for key, tensor in weights.tensors.items()}
    write_weights(state, course.weights_url, course.method, **facts)
    return fits


def calibration_samples(photos: Sequence[LabelledPhoto], index: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Reduced photos and masks that show the class, one from each of some training groups."""
    groups = {p.source.group: p for p in photos if not p.source.held_out and p.shows(index)}
    chosen = np.random.default_rng(seed).permutation(list(groups))[:CALIBRATION_PHOTOS]
    samples = [reduced(groups[group], index, CALIBRATION_PIXELS) for group in chosen]
    return [(pixels, truth) for pixels, truth in samples if truth.any()]


def reduced(photo: LabelledPhoto, index: int, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """The photo and one class's mask at about an area of `pixels`."""
    size = working_size(photo.pixels.shape[:2], pixels)
    truth = (photo.labels[..., index] == 1).astype(np.float32)
    return resize(photo.pixels, size), cv2.resize(truth, size[::-1], interpolation=cv2.INTER_AREA) > 0.5


def _checksums(arrays: Sequence[np.ndarray]) -> list[int]:
    return [zlib.crc32(array.tobytes()) for array in arrays]


def _read_encoder(name: str) -> Weights:
    if name.endswith(".safetensors"):
        return read_weights(name, "encoder")
    from huggingface_hub import hf_hub_download

    try:
        path = hf_hub_download(name, "model.safetensors")
    except (OSError, ValueError) as error:
        raise StorageError(
            f"cannot fetch the encoder {name} from the Hugging Face Hub ({type(error).__name__}): "
            "check the name and the network, or give --encoder a .safetensors file"
        ) from error
    return read_weights(path, "encoder")
