import cv2
import netCDF4
import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch")
torch.set_num_threads(1)


def made_up_photo(random, kind):
    """Green ground with an orange disc for flame and a grey box for smoke, and the mask of both."""
    pixels = random.integers(0, 40, (48, 64, 3), np.uint8) + np.array([10, 70, 20], np.uint8)
    mask = np.zeros((48, 64), np.uint8)
    if kind != "nofire":
        cv2.circle(mask, (int(random.integers(14, 50)), 35), 11, 1, -1)
        mask[:18, (left := random.integers(24)) : left + 40] = 2
    pixels[mask == 1], pixels[mask == 2] = (255, 150, 20), (150, 150, 160)
    return pixels, mask


@pytest.fixture
def folder(tmp_path):
    """Makes a folder of photos of a kind: "flame", "smoke", "both" or "nofire"."""

    def make(kind, count=4):
        random, root = np.random.default_rng(list(kind.encode())), tmp_path / kind
        for number in range(count):
            pixels, mask = made_up_photo(random, kind)
            truth = {"flame": mask == 1, "smoke": mask == 2}.get(kind, mask)
            for name, image in (("images", pixels), ("masks", truth))[: 1 if kind == "nofire" else 2]:
                (root / name).mkdir(parents=True, exist_ok=True)
                Image.fromarray(image).save(root / name / f"{number}.png")
        return root

    return make


@pytest.fixture
def spectra(tmp_path):
    """Patches of smooth spectra, with a corner of exact zeros."""
    random, root = np.random.default_rng(0), tmp_path / "spectra"
    root.mkdir()
    for number in range(3):
        patches = np.array([0.3 + 0.25 * np.sin(np.arange(31) / 6 + phase) for phase in random.uniform(0, 6, 16)])
        values = patches.T.reshape(31, 4, 4).repeat(8, 1).repeat(10, 2)
        values[:, :8, :8] = 0
        with netCDF4.Dataset(root / f"{number}.nc", "w") as file:
            names = [file.createDimension(*pair).name for pair in zip(("band", "y", "x"), values.shape, strict=True)]
            file.createVariable("cube", "f4", names)[:] = values
    return root


@pytest.fixture
def encoder(tmp_path):
    """Random weights under timm's names for EfficientNet-Lite0, so that no test needs the network."""
    from safetensors.torch import save_file

    from fireproc.segmentation.networks.encoder import Encoder, FoldedConv, timm_names

    torch.manual_seed(0)
    tensors = {}
    for name, layer in Encoder().named_modules():
        if isinstance(layer, FoldedConv):
            conv, norm = timm_names(name)
            tensors[f"{conv}.weight"] = layer.weight.detach()
            for part in ("weight", "bias", "running_mean", "running_var"):
                tensors[f"{norm}.{part}"] = torch.rand(layer.out_channels) + 0.5
    save_file(tensors, path := tmp_path / "encoder.safetensors")
    return str(path)
