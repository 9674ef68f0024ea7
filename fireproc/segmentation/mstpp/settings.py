"""How a photo goes into MST++, and how its bands become a mask."""

from dataclasses import dataclass
from typing import Literal

from fireproc.errors import InputError
from fireproc.segmentation.bands import BandRule

Scaling = Literal["min-max", "unit"]


@dataclass(frozen=True)
class Spectral:
    rules: dict[Literal["flame", "smoke"], BandRule]
    scaling: Scaling = "min-max"
    linearise: bool = False
    """Undo the sRGB curve first, for weights that were trained on linear RGB, as the authors' were."""
    max_megapixels: float = 2.1
    """A larger photo is reduced to this for the network, which holds about 400 bytes a pixel."""
    cubes: bool = False
    """Keep all 31 bands."""

    def __post_init__(self) -> None:
        if not self.max_megapixels >= 0.001:
            raise InputError(f"--max-megapixels must be at least 0.001, not {self.max_megapixels}")
