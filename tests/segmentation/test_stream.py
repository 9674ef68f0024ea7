import threading

import numpy as np
import pytest

from fireproc.errors import FireprocError
from fireproc.segmentation.segmenter import by_area
from fireproc.segmentation.stream import Feeder, ahead


class Card:
    """Flags the bright pixels, and has memory for only so many."""

    def __init__(self, room=np.inf):
        self.room, self.batches = room, []

    def segment(self, images):
        if images[..., 0].size > self.room:
            raise pytest.importorskip("torch").OutOfMemoryError
        self.batches.append(images.shape[:3])
        return [by_area((image[..., 0] > 127).astype(np.uint8)) for image in images]


def noise(*sides):
    generator = np.random.default_rng(0)
    return [generator.integers(0, 256, (side, side, 3), np.uint8) if side else None for side in sides]


def check(feeder, images):
    results = list(feeder.stream(enumerate(images)))
    assert [index for index, _ in results] == list(range(len(images)))
    for image, (_, result) in zip(images, results, strict=True):
        assert result is None if image is None else np.array_equal(result.mask, image[..., 0] > 127)


def test_batches_are_of_one_size_and_results_keep_their_order():
    check(Feeder(card := Card(), 10_000), noise(10, 20, 0, 10, 20, 10))
    assert card.batches == [(3, 10, 10), (2, 20, 20)]


def test_batches_shrink_when_memory_runs_out():
    check(Feeder(card := Card(room=250), 800), noise(*[10] * 16))
    assert card.batches == [(2, 10, 10)] * 8


def test_an_image_too_large_for_the_card():
    with pytest.raises(FireprocError, match="--device cpu"):
        check(Feeder(Card(room=50), 800), noise(10, 10))


def test_the_next_images_are_decoded_during_compute():
    decoded = threading.Event()

    class Waiting(Card):
        def segment(self, images):
            assert decoded.wait(30)
            return super().segment(images)

    def watched():
        first, second = noise(10, 10)
        yield 0, first
        decoded.set()
        yield 1, second

    assert len(list(Feeder(Waiting(), 100).stream(watched()))) == 2


def test_reading_ahead_is_bounded():
    source = iter(range(100))
    assert next(ahead(str, source, 3)) == "0"
    assert next(source) == 4
