"""The paper's six classes, and translating other people's class names and map values into them."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

from fireproc.errors import InputError, unknown_name

NO_DATA = 0
CLASSES = {"forest": 1, "grassland": 2, "cropland": 3, "impervious": 4, "barren": 5, "water": 6}
CLASS_NAMES = {code: name for name, code in CLASSES.items()}
COLOURS = {
    "forest": (27, 120, 55),
    "grassland": (166, 217, 106),
    "cropland": (244, 208, 92),
    "impervious": (202, 45, 50),
    "barren": (176, 160, 140),
    "water": (43, 116, 189),
}

Translation: TypeAlias = str | Sequence[str] | Mapping[Any, str]
"""`"pasture=grassland,village=impervious"`, a list of such pairs, or a dictionary."""


def plain(name: object) -> str:
    """A name without case, spaces, hyphens or underscores; 10.0 is 10."""
    text = re.sub(r"\.0*$", "", str(name).strip().casefold())
    return re.sub(r"[\s_]|(?<=.)-", "", text)


def parse_translation(translation: Translation, targets: Collection[str], option: str) -> dict[str, str]:
    """From each `plain` name to one of `targets`."""
    if isinstance(translation, Mapping):
        pairs = list(translation.items())
    else:
        text = ",".join(map(str, translation)) if isinstance(translation, list | tuple) else str(translation)
        # A separator counts only after a class, so that a name may hold one.
        pairs = re.findall(r"[\s,;，]*(?:([^=]*)=)?([^,;，]+)", text.strip())
    parsed: dict[str, str] = {}
    for name, target in pairs:
        if not plain(name):
            raise InputError(f"{option} takes pairs such as 10=forest,40=cropland, not {target!r}")
        if plain(target) not in targets:
            raise unknown_name(f"class in {option}", str(target).strip(), targets)
        if parsed.setdefault(plain(name), plain(target)) != plain(target):
            raise InputError(f"{option} gives two classes for {name!r}")
    return parsed
