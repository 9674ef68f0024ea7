"""Choosing between the CPU and CUDA cards."""

import ctypes
from importlib.util import find_spec

from fireproc.errors import InputError, unknown_name

DEVICES = ("auto", "cpu", "cuda")


def require_torch(purpose: str) -> None:
    if not find_spec("torch"):
        raise InputError(f"{purpose} needs PyTorch: pip install 'fireproc[torch]' (--method gk-rgb works without it)")


def count_cards() -> int:
    """The cards that torch can use in this process."""
    try:
        ctypes.CDLL("nvcuda.dll" if hasattr(ctypes, "WinDLL") else "libcuda.so.1")
        import torch  # takes seconds, so only where there is a driver
    except (OSError, ImportError):
        return 0
    return torch.cuda.device_count()


def resolve_device(device: str) -> str:
    """Which of "cpu" and "cuda" this process is to compute on."""
    if device not in DEVICES:
        raise unknown_name("device", str(device), DEVICES)
    if device != "cpu" and count_cards():
        return "cuda"
    if device == "cuda":
        raise InputError("--device cuda needs an NVIDIA card and a CUDA build of PyTorch, and none was found here")
    return "cpu"
