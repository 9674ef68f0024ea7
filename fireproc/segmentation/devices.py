"""Choosing between the CPU and CUDA cards."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec

from fireproc.errors import InputError, unknown_name

DEVICES = ("auto", "cpu", "cuda")


def require_torch(purpose: str, find: Callable[[str], object] = find_spec) -> None:
    """Finding torch takes no time; pass `import_module` where it is about to be used, to catch a broken one too."""
    with suppress(ImportError):
        if find("torch"):
            return
    raise InputError(f"{purpose} needs PyTorch: pip install torch (gk-rgb on the CPU works without it)")


def count_cards() -> int:
    """The cards that torch can use in this process."""
    try:
        ctypes.CDLL("nvcuda.dll" if hasattr(ctypes, "WinDLL") else "libcuda.so.1")
        import torch  # takes seconds, so only where there is a driver
    except (OSError, ImportError):
        return 0
    return torch.cuda.device_count()


def check_device(device: str) -> None:
    if device not in DEVICES:
        raise unknown_name("device", str(device), DEVICES)


def resolve_device(device: str) -> str:
    """Which of "cpu" and "cuda" this process is to compute on."""
    check_device(device)
    if device != "cpu" and count_cards():
        return "cuda"
    if device == "cuda":
        require_torch("--device cuda")
        raise InputError("--device cuda needs an NVIDIA card and a CUDA build of PyTorch, and none was found here")
    return "cpu"
