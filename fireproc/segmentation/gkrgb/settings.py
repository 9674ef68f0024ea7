"""The method's settings, and its ablations."""

from dataclasses import dataclass

from fireproc.errors import InputError

MAX_CLUSTERS = 64
VARIANTS = {"gk-rgb": (True, True), "k-means-rgb": (False, True), "gaussian-rgb": (True, False), "rgb": (False, False)}
"""Whether each filters, and whether it clusters."""


@dataclass(frozen=True)
class GkRgb:
    gaussian: bool = True
    """Smooth with a 5×5 Gaussian first."""
    k_means: bool = True
    """Judge each pixel by its cluster's centre, not by its own colour."""
    clusters: int = 4
    red_threshold: int = 190
    """A flame's colour has R > G > B, and R at least this."""

    def __post_init__(self) -> None:
        if not 2 <= self.clusters <= MAX_CLUSTERS:
            raise InputError(f"--clusters must be from 2 to {MAX_CLUSTERS}, not {self.clusters}")
        if not 0 <= self.red_threshold <= 255:
            raise InputError(f"--red-threshold must be from 0 to 255, not {self.red_threshold}")
