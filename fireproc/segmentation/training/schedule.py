"""How long and how fast each model trains."""

from dataclasses import dataclass

from fireproc.errors import InputError

CROP_MULTIPLE = 32


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    crop: int
    """The side of a training crop, in pixels."""
    learning_rate: float
    """At its peak: it warms up, then falls along a cosine."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.steps < 1 or self.batch < 2 or self.seed < 0 or not 0 < self.learning_rate < 1:
            raise InputError("training needs steps from 1, batch from 2, seed from 0 and learning_rate between 0 and 1")
        if self.crop < CROP_MULTIPLE or self.crop % CROP_MULTIPLE:
            raise InputError(f"crop must be a multiple of {CROP_MULTIPLE}, not {self.crop}")


SCHEDULES = {
    "default": Schedule(steps=13_000, batch=8, crop=256, learning_rate=2e-3),
    "unet": Schedule(steps=1_500, batch=6, crop=160, learning_rate=2e-3),
    "mstpp": Schedule(steps=3_000, batch=3, crop=32, learning_rate=1.5e-3),
}
"""Sized for one CPU core."""
