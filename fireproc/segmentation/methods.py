"""The methods that `segment` offers: from a user's options to a segmenter on a device."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypedDict, TypeVar

import msgspec

from fireproc.errors import InputError, unknown_name
from fireproc.segmentation.checkpoints import Weights, read_weights, shipped_weights
from fireproc.segmentation.devices import require_torch
from fireproc.segmentation.gkrgb.settings import VARIANTS, GkRgb
from fireproc.segmentation.mstpp.settings import Spectral
from fireproc.segmentation.segmenter import CLASSES, Segmenter
from fireproc.store.files import Location

T = TypeVar("T")

_RULE_OPTIONS = {f"{name}_{part}" for name in CLASSES for part in ("band", "threshold", "side")}
_OPTIONS = {
    "default": {"weights"},
    "unet": {"weights"},
    "mstpp": {"weights", "linearise", "max_megapixels", "cubes", *_RULE_OPTIONS},
    **{name: {"red_threshold", *(["clusters"] if k_means else [])} for name, (_, k_means) in VARIANTS.items()},
}


class MethodOptions(TypedDict, total=False):
    weights: Location
    """For default, unet and mstpp: safetensors from `train`, or the MST++ authors' checkpoint."""
    clusters: int
    red_threshold: int
    flame_band: int
    """For mstpp, in nm. It, the threshold and the side replace what was calibrated with the weights."""
    flame_threshold: float | str
    """From 0 to 1, or "otsu" for each image's own."""
    flame_side: str
    """Whether flame is "above" or "below" the threshold."""
    smoke_band: int
    smoke_threshold: float | str
    smoke_side: str
    linearise: bool
    max_megapixels: float
    cubes: bool


@dataclass(frozen=True)
class Method:
    """All that a worker needs to build a segmenter. Making one imports neither torch nor numba."""

    name: str
    settings: GkRgb | Spectral | None
    weights: Weights | None = None

    @property
    def classes(self) -> list[str]:
        """Those that it looks for."""
        if isinstance(self.settings, Spectral):
            return list(self.settings.rules)
        return list(self.weights.record.get("classes", CLASSES)) if self.weights else ["flame"]

    @property
    def cubes(self) -> bool:
        return isinstance(self.settings, Spectral) and self.settings.cubes

    @property
    def parameters(self) -> dict[str, Any]:
        return {"method": self.name, "settings": self.settings, "weights_sha256": self.weights and self.weights.digest}

    def build(self, device: str) -> Segmenter:
        if isinstance(self.settings, GkRgb):
            if device == "cpu":
                from fireproc.segmentation.gkrgb.cpu import CpuGkRgb

                return CpuGkRgb(self.settings)
            from fireproc.segmentation.gkrgb.gpu import GpuGkRgb

            return GpuGkRgb(self.settings, device)
        require_torch(f"--method {self.name}", import_module)
        assert self.weights
        if isinstance(self.settings, Spectral):
            from fireproc.segmentation.mstpp.segmenter import MSTPlusPlus, SpectralSegmenter

            self.weights.load_into(network := MSTPlusPlus())
            return SpectralSegmenter(network.to(device), self.settings)
        from fireproc.segmentation.networks.segmenter import load_segmenter

        return load_segmenter(self.name, self.weights, device)


def choose_method(name: str, options: dict[str, Any]) -> Method:
    """The method of that name, with its `MethodOptions` checked."""
    if name not in _OPTIONS:
        raise unknown_name("method", name, _OPTIONS)
    for option in options.keys() - _OPTIONS[name]:
        owners = ", ".join(method for method, own in _OPTIONS.items() if option in own)
        raise InputError(f"--{option.replace('_', '-')} does not apply to --method {name}, only to {owners}")
    if name in VARIANTS:
        gaussian, k_means = VARIANTS[name]
        return Method(name, _settings(GkRgb, options | {"gaussian": gaussian, "k_means": k_means}))
    require_torch(f"--method {name}")
    if "weights" not in options and not shipped_weights(name).exists():
        raise InputError(f"--method {name} needs trained weights: give --weights, or make some with `fireproc train`")
    weights = read_weights(options.get("weights") or shipped_weights(name), name)
    return Method(name, _spectral(weights, options) if name == "mstpp" else None, weights)


def _spectral(weights: Weights, options: dict[str, Any]) -> Spectral:
    calibrated = weights.record.get("rules") or {}
    rules = {name: rule for name in CLASSES if (rule := _rule(name, calibrated.get(name), options))}
    if not rules:
        raise InputError(
            f"{weights.url} holds no calibrated band: give one, as in --flame-band 650 --flame-threshold 0.8, "
            "or calibrate the weights with `fireproc train`"
        )
    as_trained = {key: weights.record[key] for key in ("scaling", "linearise") if key in weights.record}
    return _settings(Spectral, as_trained | options | {"rules": rules})


def _rule(name: str, calibrated: dict[str, Any] | None, options: dict[str, Any]) -> dict[str, Any] | None:
    band, threshold, side = (options.get(f"{name}_{part}") for part in ("band", "threshold", "side"))
    if band is None and threshold is None and side is None:
        return calibrated
    # A threshold that was calibrated for one band and side means nothing for another.
    kept = calibrated if calibrated and band is None else {"wavelength": band, "side": "above"}
    if threshold is None or kept["wavelength"] is None:
        raise InputError(f"give --{name}-band and --{name}-threshold together")
    rule = {"wavelength": kept["wavelength"], "side": side or kept["side"]}
    if str(threshold).lower() == "otsu":
        return rule | {"threshold": 0, "otsu": 1}
    try:
        if 0 <= float(threshold) <= 1:
            return rule | {"threshold": float(threshold)}
    except (TypeError, ValueError):
        pass
    raise InputError(f"--{name}-threshold must be a number from 0 to 1, or otsu, not {threshold!r}")


def _settings(cls: type[T], values: dict[str, Any]) -> T:
    try:
        return msgspec.convert(values, cls)
    except msgspec.ValidationError as error:
        raise InputError(str(error.__cause__ or f"bad option: {error}")) from None
