"""Learning 31 bands from photos that are rendered from spectral cubes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from fireproc.errors import InputError
from fireproc.segmentation.cubes import CubeSource, read_cube
from fireproc.segmentation.metrics import cube_scores
from fireproc.segmentation.mstpp.segmenter import network_input, reconstruct
from fireproc.segmentation.training.cameras import render
from fireproc.segmentation.training.spill import spill
from fireproc.segmentation.training.splits import default_held_out, is_held_out

INPUT: dict[str, Any] = {"scaling": "unit", "linearise": True}
"""How a photo goes in. Stretching each photo, as the authors do, would throw away the brightness that marks a flame."""
MIN_SIDE = 8
RELATIVE_WEIGHT = 0.03
RELATIVE_FLOOR = 0.02
"""Added to the truth under the relative error, which is otherwise infinite at a zero."""


class Scenes(NamedTuple):
    """Cubes as (H, W, 31)."""

    training: list[np.ndarray]
    held_out: list[np.ndarray]


def read_scenes(sources: Sequence[CubeSource]) -> Scenes:
    """The cubes, split by their `split` attribute or, where none has one, by name."""
    splits = []

    def cubes() -> Iterator[np.ndarray]:
        for source in sources:
            values, attributes = read_cube(source)
            if min(values.shape) < MIN_SIDE:
                raise InputError(f"the cube {source.name} is under {MIN_SIDE} pixels a side")
            splits.append(str(attributes.get("split", "")))
            yield np.moveaxis(values.clip(0) / max(1, values.max()), 0, -1).astype(np.float16)

    stored = spill(cubes())
    chosen = set() if any(splits) else default_held_out(source.name for source in sources)
    scenes = Scenes([], [])
    for source, split, cube in zip(sources, splits, stored, strict=True):
        held_out = is_held_out(split) if split else source.name in chosen
        (scenes.held_out if held_out else scenes.training).append(cube)
    if not all(scenes):
        raise InputError("training needs at least one cube to learn from and one to hold out (split = 'val')")
    return scenes


@dataclass(frozen=True)
class CubeLesson:
    scenes: Scenes
    cameras: list[np.ndarray]

    def example(self, side: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Four patches side by side, so that a small batch holds many materials."""
        cube = np.block([[self._patch(side // 2, random) for _ in range(2)] for _ in range(2)])
        return render(cube, self.cameras[random.integers(len(self.cameras))]), cube.clip(0, 1)

    def _patch(self, side: int, random: np.random.Generator) -> np.ndarray:
        """Every pixel to every eighth one of a scene, turned, mirrored and at another exposure."""
        scene = self.scenes.training[random.integers(len(self.scenes.training))]
        reach = np.arange(side) * random.integers(1, max(1, min(8, min(scene.shape[:2]) // side)) + 1)
        rows, columns = ((random.integers(max(1, length - reach[-1])) + reach) % length for length in scene.shape[:2])
        patch = np.rot90(scene[np.ix_(rows, columns)], int(random.integers(4)))[:: random.choice([-1, 1])]
        return np.moveaxis(patch, -1, 0) * np.float32(np.exp(random.uniform(-0.4, 0.5)))

    def predict(self, network: nn.Module, photos: Tensor) -> Tensor:
        return network(network_input(photos, **INPUT))

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The absolute error, and a little of the relative error that the authors use."""
        return ((outputs - targets).abs() * (1 + RELATIVE_WEIGHT / (targets + RELATIVE_FLOOR))).mean()

    def validate(self, network: Any) -> dict[str, float]:
        figures = self.score(lambda photo: reconstruct(network, photo[None], **INPUT)[0].cpu().numpy())
        return {**figures, "score": figures["psnr"]}

    def score(self, to_cube: Callable[[np.ndarray], np.ndarray]) -> dict[str, float]:
        """Mean `cube_scores` on the held-out scenes, which the cameras photograph in turn."""
        rows = []
        for place, scene in enumerate(self.scenes.held_out):
            cube = np.moveaxis(scene, -1, 0).astype(np.float32)
            rows.append(cube_scores(to_cube(render(cube, self.cameras[place % len(self.cameras)])), cube))
        return {name: float(np.nanmean([row[name] for row in rows])) for name in rows[0]}
