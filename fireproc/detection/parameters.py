"""The detectors' thresholds."""

from dataclasses import dataclass

from fireproc.errors import InputError


@dataclass(frozen=True)
class DetectionParameters:
    sigmas: float = 6.0
    """Default method: standard errors by which a fire's 3.9 µm radiance must exceed the prediction for its pixel."""
    day_floor: float = 0.09
    """Default method: the least unexplained radiance by day, W/(m² sr µm). About 3.5 K at 300 K."""
    night_floor: float = 0.06
    """The same at night, when no reflected sunlight varies from field to field."""
    max_view_zenith: float = 80.0
    """Default method: degrees. Nearer the limb, a pixel is too large and too hazy to judge."""
    loose: bool = False
    """Paper's method: its looser setting, 3.5 and 3 standard deviations in place of 4 and 3.5."""

    def __post_init__(self) -> None:
        if not all(value > 0 for value in (self.sigmas, self.day_floor, self.night_floor, self.max_view_zenith)):
            raise InputError("detection thresholds must be above zero")
