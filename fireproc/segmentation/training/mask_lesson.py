"""Learning flame and smoke together from photos that may label only one of the two."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fireproc.errors import InputError
from fireproc.segmentation.metrics import confusion, mask_scores
from fireproc.segmentation.networks.segmenter import NetworkSegmenter
from fireproc.segmentation.segmenter import CLASSES, Segmenter
from fireproc.segmentation.training.augment import degrade, paste, random_crop, recolour
from fireproc.segmentation.training.photos import FLAME, LABELLED, SMOKE, UNKNOWN, LabelledPhoto, shown_classes

SHARES = {"flame": 0.38, "smoke": 0.33, "both": 0.71, "nofire": 0.29}
"""How often each kind of photo is drawn, however many there are of it."""
PASTE_CHANCES = {"flame": (0.15, 0.0), "smoke": (0.1, 0.0), "both": (0.1, 0.0), "nofire": (0.2, 0.08)}
"""Of flame and of smoke being pasted into each kind."""
DONOR_AREAS = (0.002, 0.05)
"""Less flame or smoke than this share of a photo would be invisible once pasted."""
DECOY_CHANCE = 0.15
"""Of a piece of a fire-free photo being pasted in a flame's outline, so that a pasted edge is no sign of fire."""
FALSE_ALARM_AREA = 0.005


class MaskLesson:
    def __init__(self, photos: Sequence[LabelledPhoto], working_pixels: int, alarm_weight: float) -> None:
        self.alarm_weight = alarm_weight
        self.working_pixels, self.classes = working_pixels, shown_classes(photos)
        self.held_out = [photo for photo in photos if photo.source.held_out]
        self.photos = [photo for photo in photos if not photo.source.held_out]
        for name, part in (("learn from", self.photos), ("hold out", self.held_out)):
            if not any((photo.labels == 1).any() for photo in part):
                raise InputError(f"no photo with flame or smoke is there to {name}: add photos, or mend index.csv")
        self.chances = _chances(self.photos)
        self.decoys = [photo for photo in self.photos if photo.source.kind == "nofire"]
        self.donors = [
            [photo for photo in self.photos if (photo.labels[..., index] == 1).mean() > area]
            for index, area in enumerate(DONOR_AREAS)
        ]

    def example(self, side: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        photo = self.photos[random.choice(len(self.photos), p=self.chances)]
        crop = random_crop(_rule_out_flame(photo), side, self.working_pixels, random)
        if self.decoys and (outlines := self.donors[FLAME]) and random.random() < DECOY_CHANCE:
            outline, decoy = (photos[random.integers(len(photos))] for photos in (outlines, self.decoys))
            filled = outline._replace(pixels=cv2.resize(decoy.pixels, outline.pixels.shape[1::-1]))
            paste(crop, filled, FLAME, random, label=0)
        for index in (SMOKE, FLAME):
            if (donors := self.donors[index]) and random.random() < PASTE_CHANCES[photo.source.kind][index]:
                paste(crop, donors[random.integers(len(donors))], index, random)
        return degrade(recolour(crop.pixels, random), random), np.moveaxis(crop.labels, -1, 0).copy()

    def predict(self, network: nn.Module, photos: Tensor) -> Tensor:
        return network(photos)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy, soft IoU and a penalty on an empty mask's worst pixel, over the labelled pixels alone."""
        logits, targets = outputs.flatten(0, 1).flatten(1), targets.flatten(0, 1).flatten(1)
        labelled = targets.amin(1) != UNKNOWN
        logits, targets = logits[labelled], targets[labelled]
        truth, known = (targets == 1).float(), (targets != UNKNOWN).float()
        entropy = functional.binary_cross_entropy_with_logits(logits, truth, known)
        flagged, area = logits.sigmoid() * known, truth.sum(1)
        overlap = (flagged * truth).sum(1)
        # The pixels added to both sides keep a sliver at a crop's edge from counting as much as a whole fire.
        missed = 1 - (overlap + 30) / (flagged.sum(1) + area - overlap + 30)
        alarm = functional.softplus((logits - 100 * (1 - known)).max(1).values)
        return entropy + torch.where(area > 0, missed, self.alarm_weight * alarm).mean()

    def validate(self, network: nn.Module) -> dict[str, float]:
        figures = score_photos(NetworkSegmenter(network, self.working_pixels, self.classes), self.held_out)
        gains = [-value / 4 if name == "false_alarms" else value for name, value in figures.items()]
        return {**figures, "score": sum(gains)}


def score_photos(segmenter: Segmenter, photos: Sequence[LabelledPhoto]) -> dict[str, float]:
    """Each class's mean IoU on the photos that show it, and the share of fire-free photos that are flagged."""
    figures: dict[str, list[float]] = {}
    for photo in photos:
        mask = segmenter.segment(photo.pixels[None])[0].mask
        if not photo.labels.any():
            figures.setdefault("false_alarms", []).append(is_flagged(mask))
        for index, (name, bit) in enumerate(CLASSES.items()):
            if (truth := photo.labels[..., index] == 1).any():
                figures.setdefault(f"{name}_iou", []).append(mask_scores(confusion(mask & bit > 0, truth))["iou"])
    return {name: float(np.mean(values)) for name, values in figures.items()}


def is_flagged(mask: np.ndarray) -> bool:
    return bool(np.count_nonzero(mask) > FALSE_ALARM_AREA * mask.size)


def _rule_out_flame(photo: LabelledPhoto) -> LabelledPhoto:
    """Where flame is unlabelled, mark it absent from all that is far from any warm colour."""
    if FLAME in LABELLED[photo.source.kind]:
        return photo
    red, green, blue = cv2.split(photo.pixels)
    warm = (red > 120) & (red >= green) & (cv2.subtract(red, blue) > 35)
    labels = photo.labels.copy()
    labels[..., FLAME] = cv2.dilate(warm * np.uint8(UNKNOWN), np.ones((17, 17), np.uint8))
    return photo._replace(labels=labels)


def _chances(photos: Sequence[LabelledPhoto]) -> np.ndarray:
    """A hundred frames of one clip count as ten photos, and a folder counts as the root of its size."""
    places = [(photo.source.entry.root, photo.source.group) for photo in photos]
    clips, folders = Counter(places), Counter(folder for folder, _ in places)
    chances = np.array([clips[folder, group] * folders[folder] for folder, group in places]) ** -0.5
    kinds = np.array([photo.source.kind for photo in photos])
    for kind in set(kinds):
        chances[kinds == kind] *= SHARES[kind] / chances[kinds == kind].sum()
    return chances / chances.sum()
