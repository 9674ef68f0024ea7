"""Feeding a segmenter: batches of one size, smaller ones when memory runs out, and decoding while it computes."""

import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from fireproc.errors import FireprocError
from fireproc.segmentation.segmenter import LEAST_SIDE, Segmentation, Segmenter

T = TypeVar("T")
R = TypeVar("R")

CARD_BATCH_PIXELS = 5_000_000


def ahead(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`map`, with the next few calls running in threads while the caller uses a result."""
    if not threads:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@dataclass
class Feeder:
    segmenter: Segmenter
    batch_pixels: int
    """The most in a batch of several images; 0 takes them one by one. It falls when a card runs out of memory."""

    def stream(self, images: Iterable[tuple[T, np.ndarray | None]]) -> Iterator[tuple[T, Segmentation | None]]:
        """Each label with the result for its RGB image, in order. None passes through."""
        for window, results in ahead(self._segment_window, self._windows(images), int(self.batch_pixels > 0)):
            yield from zip((label for label, _ in window), results, strict=True)

    def _windows(self, images: Iterable[tuple[T, np.ndarray | None]]) -> Iterator[list[tuple[T, np.ndarray | None]]]:
        window, pixels = [], 0
        for label, rgb in images:
            window.append((label, rgb))
            pixels += 0 if rgb is None else rgb.size // 3
            if pixels >= self.batch_pixels:
                yield window
                window, pixels = [], 0
        yield window

    def _segment_window(self, window: list[tuple[T, np.ndarray | None]]) -> tuple[list, list[Segmentation | None]]:
        by_size: dict[tuple[int, ...], dict[int, np.ndarray]] = defaultdict(dict)
        for index, (_, rgb) in enumerate(window):
            if rgb is not None:
                by_size[rgb.shape][index] = rgb
        results: dict[int, Segmentation] = {}
        for images in by_size.values():
            results.update(zip(images, self._segment_alike(list(images.values())), strict=True))
        return window, [results.get(index) for index in range(len(window))]

    def _segment_alike(self, images: Sequence[np.ndarray]) -> list[Segmentation]:
        results: list[Segmentation] = []
        pixels = images[0].size // 3
        while waiting := images[len(results) :]:
            batch = waiting[: max(1, self.batch_pixels // pixels)]
            try:
                results += self.segmenter.segment(np.stack(batch) if len(batch) > 1 else batch[0][None])
            except RuntimeError as error:
                if not isinstance(error, getattr(sys.modules.get("torch"), "OutOfMemoryError", ())):
                    raise
                if len(batch) == 1:
                    raise FireprocError(
                        f"the card has no memory for one image of {pixels / 1e6:.1f} megapixels: use --device cpu"
                    ) from None
                self.batch_pixels = len(batch) // 2 * pixels
        return [
            result._replace(mask=np.zeros_like(result.mask), score=0.0) if _is_blank(rgb) else result
            for rgb, result in zip(images, results, strict=True)
        ]


def _is_blank(rgb: np.ndarray) -> bool:
    return min(rgb.shape[:2]) < LEAST_SIDE or all((row == rgb[0, 0]).all() for row in rgb)
