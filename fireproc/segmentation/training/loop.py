"""One seeded, resumable training loop for every model."""

import copy
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from fireproc.errors import FireprocError, InputError
from fireproc.segmentation.checkpoints import read_weights, write_weights
from fireproc.segmentation.training.schedule import Schedule
from fireproc.store.files import exists, redact

VALIDATIONS = 6
CHECKPOINT_SECONDS = 60
WARM_UP = 0.03
AVERAGED = 0.05
"""The weights that are validated and kept are a moving average over about this share of the steps."""
ENCODER_PACE = 0.1
"""A pretrained encoder's share of the learning rate: at the whole of it, it forgets what it knew."""
CUDA_LOADERS = 8


Figures = dict[str, float]


class Lesson(Protocol):
    """What a model is to learn."""

    def example(self, side: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A random input and its target."""

    def predict(self, network: nn.Module, photos: Tensor) -> Tensor: ...

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor: ...

    def validate(self, network: nn.Module) -> Figures:
        """Figures on the held-out data. The checkpoint with the highest "score" is kept."""


@dataclass
class Progress:
    step: int = 0
    losses: list[float] = field(default_factory=list)
    """Of the steps since the last validation."""
    history: list[Figures] = field(default_factory=list)
    """The step, the mean training loss and the lesson's figures, at each validation."""

    @property
    def best(self) -> Figures:
        return max(self.history, key=lambda row: row["score"])


class Batches(Dataset):
    """Each step's batch depends on the seed and the step alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, lesson: Lesson, schedule: Schedule) -> None:
        self.lesson, self.schedule = lesson, schedule

    def __getitem__(self, step: int) -> list[np.ndarray]:
        random = np.random.default_rng([self.schedule.seed, step])
        examples = [self.lesson.example(self.schedule.crop, random) for _ in range(self.schedule.batch)]
        return [np.stack(part) for part in zip(*examples, strict=True)]


class Trainer:
    def __init__(self, network: nn.Module, lesson: Lesson, schedule: Schedule, device: torch.device) -> None:
        self.lesson, self.schedule, self.device = lesson, schedule, device
        self.network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.average, self.best = (copy.deepcopy(network).eval() for _ in range(2))
        paces: dict[float, list[nn.Parameter]] = {}
        for name, parameter in network.named_parameters():
            if parameter.requires_grad:
                paces.setdefault(ENCODER_PACE if name.startswith("encoder.") else 1.0, []).append(parameter)
        groups = [{"params": parameters, "pace": pace} for pace, parameters in paces.items()]
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.02, fused=True)
        self.trained = [parameter for parameters in paces.values() for parameter in parameters]
        self.progress = Progress()

    def run(self, checkpoint: str, identity: str) -> Iterator[Figures]:
        """Train to the last step, from the `checkpoint` file if it is there, and yield each validation's figures.

        `identity` names the data and the settings, so that no other run's checkpoint is resumed.
        """
        if exists(checkpoint):
            self._restore(checkpoint, identity)
        progress, steps = self.progress, self.schedule.steps
        loaders = CUDA_LOADERS if self.device.type == "cuda" else 0
        remaining = range(progress.step, steps)
        batches = DataLoader(Batches(self.lesson, self.schedule), None, sampler=remaining, num_workers=loaders)
        saved = time.monotonic()
        for inputs, targets in tqdm(batches, "training", steps, initial=progress.step, unit="step", disable=None):
            progress.losses.append(self._learn(inputs.to(self.device), targets.to(self.device)))
            progress.step += 1
            validates = progress.step * VALIDATIONS % steps < VALIDATIONS
            if validates:
                self._validate()
            if validates or time.monotonic() - saved > CHECKPOINT_SECONDS:
                self._save(checkpoint, identity)
                saved = time.monotonic()
            if validates:
                yield progress.history[-1]

    def _learn(self, inputs: Tensor, targets: Tensor) -> float:
        step, steps = self.progress.step, self.schedule.steps
        shape = min((step + 1) / (WARM_UP * steps), (1 + math.cos(math.pi * step / steps)) / 2)
        for group in self.optimiser.param_groups:
            group["lr"] = self.schedule.learning_rate * shape * group["pace"]
        with torch.autocast(self.device.type, torch.bfloat16, _has_bfloat16(self.device)):
            outputs = self.lesson.predict(self.network, inputs)
        loss = self.lesson.loss(outputs.float(), targets)
        if not loss.isfinite():
            raise FireprocError(f"training diverged at step {step}: start again with a lower --learning-rate")
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.trained, 1.0, foreach=True)
        self.optimiser.step()
        self._update_average(1 / (1 + min(step / 8, AVERAGED * steps)))
        return loss.item()

    @torch.no_grad()
    def _update_average(self, share: float) -> None:
        for average, latest in zip(self.average.state_dict().values(), self.network.state_dict().values(), strict=True):
            if average.is_floating_point():
                average.lerp_(latest, share)

    def _validate(self) -> None:
        progress = self.progress
        row = {"step": progress.step, "loss": float(np.mean(progress.losses)), **self.lesson.validate(self.average)}
        progress.history.append(row)
        progress.losses.clear()
        if progress.best is row:
            self.best.load_state_dict(self.average.state_dict())

    def _networks(self) -> nn.Module:
        return nn.ModuleDict({"latest": self.network, "average": self.average, "best": self.best})

    def _save(self, url: str, identity: str) -> None:
        state = self.optimiser.state_dict()["state"]
        moments = {f"optimiser.{index}.{name}": value for index in state for name, value in state[index].items()}
        tensors = self._networks().state_dict() | moments
        write_weights(tensors, url, "unfinished", self.schedule, identity=identity, progress=self.progress)

    def _restore(self, url: str, identity: str) -> None:
        saved = read_weights(url, "unfinished")
        if saved.record.get("identity") != identity:
            raise InputError(
                f"{redact(url)} is from a run with other data or settings: repeat that command to resume it, "
                "or name another --out"
            )
        state: dict[int, dict[str, Any]] = {}
        for key in [key for key in saved.tensors if key.startswith("optimiser.")]:
            _, index, name = key.split(".")
            moment, parameter = torch.tensor(saved.tensors.pop(key)), self.trained[int(index)]
            # The fused optimiser takes each moment to be laid out in memory as its parameter is.
            state.setdefault(int(index), {})[name] = (
                torch.empty_like(parameter).copy_(moment) if moment.ndim else moment
            )
        saved.load_into(self._networks())
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        self.progress = Progress(**saved.record["progress"])


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
