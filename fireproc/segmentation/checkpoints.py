"""Files of trained weights: safetensors with our record, and the MST++ authors' PyTorch checkpoints."""

import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import safetensors.numpy

from fireproc.errors import InputError
from fireproc.store.files import Location, read_bytes, redact, resolve, write_bytes
from fireproc.store.provenance import check_provenance, provenance

if TYPE_CHECKING:
    from torch import Tensor, nn

SHIPPED = Path(__file__).parent / "weights"


class Weights(NamedTuple):
    """A model as plain arrays, so that a client can read it and send it to workers without importing torch."""

    tensors: dict[str, np.ndarray]
    record: dict[str, Any]
    """What `write_weights` stored: its `parameters` and facts. Empty for a file that fireproc did not write."""
    digest: str
    url: str

    def load_into(self, network: "nn.Module") -> None:
        """Fill the network, or refuse the file unless its tensors are exactly the network's."""
        import torch

        wanted = {key: tuple(tensor.shape) for key, tensor in network.state_dict().items()}
        found = {key: tensor.shape for key, tensor in self.tensors.items()}
        if wrong := sorted(key for key in wanted | found if wanted.get(key) != found.get(key)):
            raise InputError(
                f"{self.url} does not fit this method's network: {len(wrong)} tensors differ, such as {wrong[0]} "
                f"({found.get(wrong[0], 'absent')} in the file, {wanted.get(wrong[0], 'absent')} in the network)"
            )
        network.load_state_dict({key: torch.tensor(tensor) for key, tensor in self.tensors.items()})


def shipped_weights(method: str) -> Path:
    return SHIPPED / f"{method}.safetensors"


def write_weights(state: Mapping[str, "Tensor"], url: str, method: str, parameters: Any = None, **facts: Any) -> None:
    """Save a state dict as the weights of `method`. `facts` are what its segmenter needs, such as band rules."""
    tensors = {key: tensor.detach().cpu().contiguous().numpy() for key, tensor in state.items()}
    record = provenance(f"{method} weights", parameters, **facts).decode()
    write_bytes(url, safetensors.numpy.save(tensors, {"fireproc": record}))


def read_weights(location: Location, method: str) -> Weights:
    url = resolve(location)
    name = redact(url)
    try:
        content = read_bytes(url)
    except OSError as error:
        raise InputError(f"cannot read the weights {name}: {error.strerror or 'no such file'}") from error
    # A safetensors file starts with the length of its JSON header.
    tensors, text = _from_safetensors(content, name) if content[8:9] == b"{" else (_from_torch(content, name), None)
    record = check_provenance(text, url, f"{method} weights") if text else {}
    if spoilt := next((key for key, tensor in tensors.items() if not np.isfinite(tensor).all()), None):
        raise InputError(f"{name} holds NaN or infinity in {spoilt}: its training diverged")
    tensors = {key.removeprefix("module."): tensor for key, tensor in tensors.items()}
    return Weights(tensors, record, hashlib.sha256(content).hexdigest(), name)


def _from_safetensors(content: bytes, name: str) -> tuple[dict[str, np.ndarray], str | None]:
    try:
        tensors = safetensors.numpy.load(content)
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise InputError(f"{name} is not a readable safetensors file: {error}") from error
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return tensors, header.get("__metadata__", {}).get("fireproc")


def _from_torch(content: bytes, name: str) -> dict[str, np.ndarray]:
    import torch

    try:
        checkpoint = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        return {
            key: tensor.detach().float().numpy() for key, tensor in checkpoint.get("state_dict", checkpoint).items()
        }
    except Exception as error:  # torch raises a different kind for each way that a file can be spoilt
        raise InputError(
            f"{name} is neither safetensors nor a whole PyTorch checkpoint of plain tensors "
            "(one that holds other objects is never loaded, since it could run code)"
        ) from error
