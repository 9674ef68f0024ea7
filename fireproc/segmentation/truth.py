"""Labelled truth: mask images, and Labelme, COCO and YOLO polygons."""

import base64
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import yaml
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask

from fireproc.errors import InputError, UnreadableFileError, unknown_name
from fireproc.segmentation.images import is_image_name
from fireproc.segmentation.masks import decode_mask
from fireproc.segmentation.segmenter import CLASSES, FLAME, SMOKE
from fireproc.store.files import Locations, exists, join, read_bytes, redact
from fireproc.store.listing import FileEntry, list_files

Size = tuple[int, int]
ClassMeanings = Mapping[str, str] | Sequence[str]
"""{"0": "smoke"}, or ["0=smoke"]."""
ClassBit = Callable[[object], int]

_MEANINGS = {**CLASSES, "ignore": 0}
_KNOWN_NAMES = (
    dict.fromkeys(("flame", "flames", "fire", "wildfire", "火", "火焰"), FLAME)
    | dict.fromkeys(("smoke", "烟", "烟雾"), SMOKE)
    | dict.fromkeys(("background", "_background_"), 0)
)
_YOLO_NAME_FILES = ("classes.txt", "data.yaml", "dataset.yaml", "obj.names")
_MALFORMED = (ValueError, TypeError, KeyError, IndexError, AttributeError, OverflowError, OSError, yaml.YAMLError)


@dataclass(frozen=True)
class Annotation:
    name: str
    """The path of the image or of its label file, to pair it with an image by `names.pair_by_name`."""
    url: str
    draw: Callable[[Size], np.ndarray]

    def mask(self, size: Size) -> np.ndarray:
        """The class bits of each pixel of the image, whose (height, width) is `size`."""
        try:
            mask = self.draw(size)
            _check_size(mask.shape, size)
        except _MALFORMED as error:
            raise _unreadable(self.url, error) from error
        return mask


def find_truth(locations: Locations, label: str = "flame", classes: ClassMeanings | None = None) -> list[Annotation]:
    """The annotation of each labelled image. Where polygons are found, images beside them are taken for the photos.

    `label` is the class that two-valued masks show. `classes` says whether a class name or YOLO number means
    "flame", "smoke" or "ignore", where the name does not.
    """
    if label not in CLASSES:
        raise unknown_name("label", label, CLASSES)
    class_bit = _class_bits(classes or {})
    entries = list_files(locations, lambda name: is_image_name(name) or name.lower().endswith((".json", ".txt")))
    names_near = cache(_yolo_names)
    found: list[Annotation] = []
    for entry in entries:
        try:
            if entry.name.lower().endswith(".json"):
                found += _from_json(entry, class_bit)
            elif _is_yolo(entry):
                names = names_near(entry.url.rpartition("/")[0])
                found.append(Annotation(entry.relative, entry.url, partial(_draw_yolo, entry.url, names, class_bit)))
        except _MALFORMED as error:
            raise _unreadable(entry.url, error) from error
    found = found or [
        Annotation(entry.relative, entry.url, partial(_draw_image, entry.url, CLASSES[label]))
        for entry in entries
        if is_image_name(entry.name)
    ]
    if not found:
        raise InputError("found no truth: name mask images, Labelme or COCO .json files, or YOLO .txt files")
    return found


def _unreadable(url: str, error: Exception) -> UnreadableFileError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
    return UnreadableFileError(f"cannot use the truth {redact(url)}: {cause}")


def _check_size(labelled: tuple[int, ...], size: Size) -> None:
    if labelled != size:
        raise ValueError(f"it is for an image of {labelled[1]}×{labelled[0]}, not {size[1]}×{size[0]}")


def _coordinates(values: Any, size: Size) -> list[Any]:
    numbers = np.array(values, float)
    if not (np.abs(numbers) <= 10 * max(size)).all():
        raise ValueError("a point is not a number, or lies far outside the image")
    return numbers.tolist()


def _class_bits(classes: ClassMeanings) -> ClassBit:
    if not isinstance(classes, Mapping):
        classes = dict(pair.rpartition("=")[::2] for pair in ([classes] if isinstance(classes, str) else classes))
    bits = dict(_KNOWN_NAMES)
    for name, meaning in classes.items():
        if meaning not in _MEANINGS:
            raise unknown_name("class", str(meaning), _MEANINGS)
        bits[str(name).strip().lower()] = _MEANINGS[meaning]

    def class_bit(name: object) -> int:
        if (key := str(name).strip().lower()) not in bits:
            raise ValueError(f"what is its class {key!r}? Add --class '{key}=flame', '{key}=smoke' or '{key}=ignore'")
        return bits[key]

    return class_bit


def _draw_image(url: str, shown: int, size: Size) -> np.ndarray:
    return decode_mask(read_bytes(url), url, shown)


def _from_json(entry: FileEntry, class_bit: ClassBit) -> Iterator[Annotation]:
    document = json.loads(read_bytes(entry.url))
    if "shapes" in document:
        yield Annotation(entry.relative, entry.url, partial(_draw_labelme, entry.url, class_bit))
    elif "images" in document and "annotations" in document:
        names = {category["id"]: category["name"] for category in document["categories"]}
        objects = defaultdict(list)
        for item in document["annotations"]:
            if bit := class_bit(names[item["category_id"]]):
                objects[item["image_id"]].append((bit, item.get("segmentation")))
        for image in document["images"]:
            draw = partial(_draw_coco, (int(image["height"]), int(image["width"])), objects[image["id"]])
            yield Annotation(image["file_name"].replace("\\", "/"), entry.url, draw)


def _draw_labelme(url: str, class_bit: ClassBit, size: Size) -> np.ndarray:
    document = json.loads(read_bytes(url))
    _check_size((int(document.get("imageHeight") or size[0]), int(document.get("imageWidth") or size[1])), size)
    layers = {bit: Image.new("L", size[::-1]) for bit in CLASSES.values()}
    for shape in document["shapes"]:
        if bit := class_bit(shape["label"]):
            _draw_shape(ImageDraw.Draw(layers[bit]), shape, bit, size)
    return np.asarray(layers[FLAME]) | np.asarray(layers[SMOKE])


def _draw_shape(pen: ImageDraw.ImageDraw, shape: dict[str, Any], bit: int, size: Size) -> None:
    """With Pillow, as Labelme itself does."""
    points = [(x, y) for x, y in _coordinates(shape["points"], size)]
    match shape.get("shape_type") or "polygon":
        case "polygon":
            pen.polygon(points, fill=bit, outline=bit)
        case "rectangle":
            xs, ys = zip(*points, strict=True)
            pen.rectangle([min(xs), min(ys), max(xs), max(ys)], fill=bit)
        case "circle":
            pen.circle(points[0], math.dist(*points), fill=bit)
        case "mask":
            patch = decode_mask(base64.b64decode(shape["mask"]), "its mask shape")
            pen.bitmap((int(points[0][0]), int(points[0][1])), Image.fromarray(patch > 0), fill=bit)
        case kind:
            raise ValueError(f"its shape of type {kind!r} has no area")


def _draw_coco(labelled: Size, objects: list[tuple[int, Any]], size: Size) -> np.ndarray:
    _check_size(labelled, size)
    mask = np.zeros(size, np.uint8)
    for bit, outline in objects:
        if not outline:
            raise ValueError("it has boxes without polygons, which cannot score a mask")
        if isinstance(outline, dict):
            _check_size(tuple(outline["size"]), size)
            runs = [outline] if isinstance(outline["counts"], str) else coco_mask.frPyObjects([outline], *size)
        else:
            polygons = [_coordinates(polygon, size) for polygon in outline if len(polygon) >= 6]
            runs = coco_mask.frPyObjects(polygons, *size) if polygons else []
        for run in runs:
            mask |= coco_mask.decode(run) * np.uint8(bit)
    return mask


def _is_yolo(entry: FileEntry) -> bool:
    """Data sets also keep notes and lists of images as .txt. An empty file is an image with nothing in it."""
    if not entry.name.lower().endswith(".txt") or entry.name in _YOLO_NAME_FILES:
        return False
    words = _text(entry.url).split(maxsplit=2)
    return not words or (len(words) > 2 and words[0].isdigit() and words[1].lstrip("-")[:1].isdigit())


def _yolo_names(folder: str) -> dict[int, str]:
    """From the nearest list of classes, in the labels' folder or the two above it."""
    for parent in (folder.rsplit("/", up)[0] for up in range(3)):
        if url := next((join(parent, name) for name in _YOLO_NAME_FILES if exists(join(parent, name))), None):
            names = yaml.safe_load(_text(url))["names"] if url.endswith(".yaml") else _text(url).strip().splitlines()
            return names if isinstance(names, dict) else dict(enumerate(names))
    return {}


def _draw_yolo(url: str, names: dict[int, str], class_bit: ClassBit, size: Size) -> np.ndarray:
    objects = []
    for number, *words in filter(None, map(str.split, _text(url).splitlines())):
        if bit := class_bit(names.get(int(number), number)):
            fractions = np.array(words, float)
            if len(words) % 2 or not (np.abs(fractions - 0.5) < 1).all():
                raise ValueError("each line must be a class and pairs of x and y, from 0 to 1")
            objects.append((bit, [(fractions.reshape(-1, 2) * size[::-1]).ravel().tolist()] if len(words) > 4 else []))
    return _draw_coco(size, objects, size)


def _text(url: str) -> str:
    return read_bytes(url).decode("utf-8-sig")
