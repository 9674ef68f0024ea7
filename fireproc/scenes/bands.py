"""The five bands that detection reads, and the one packing in which every reader hands them over."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fireproc.errors import InputError, unknown_name

THERMAL_ROLES = ("bt07", "bt14", "bt15")
SOLAR_ROLES = ("red", "nir")
ROLES = (*THERMAL_ROLES, *SOLAR_ROLES)

MISSING = -32768
FIRST_THERMAL_BAND = 7


class Packing(NamedTuple):
    """value = count × scale + offset, in int16. It is P-Tree's own, so that format needs no conversion."""

    scale: float
    offset: float
    plausible: tuple[int, int]
    """Counts outside this range are no measurement of the Earth."""

    def pack(self, values: np.ndarray) -> np.ndarray:
        counts = np.rint((values - np.float32(self.offset)) / np.float32(self.scale))
        return np.where(np.abs(counts) <= 32767, counts, MISSING).astype(np.int16)

    def unpack(self, counts: np.ndarray, missing: float = np.nan) -> np.ndarray:
        values = counts.astype(np.float32)
        values *= np.float32(self.scale)
        values += np.float32(self.offset)
        low, high = self.plausible
        if counts.min() < low or counts.max() > high:
            values[(counts < low) | (counts > high)] = missing
        return values


KELVIN = Packing(0.01, 273.15, (-15_000, 23_000))
ALBEDO = Packing(0.0001, 0.0, (-2_000, 20_000))


def packing(role: str) -> Packing:
    return KELVIN if role in THERMAL_ROLES else ALBEDO


def parse_bands(band: Mapping[str, str] | Sequence[str] | str) -> dict[str, int]:
    """The band numbers that the user chose, by role, from `red=C01`, `red=B02`, `red=albedo_02` or a table."""
    if not isinstance(band, Mapping):
        pairs = [str(pair).partition("=") for pair in (band if isinstance(band, list | tuple) else [band])]
        band = {role: name for role, _, name in pairs}
    chosen = {}
    for given, name in band.items():
        role = given.strip().lower()
        if role not in ROLES:
            raise unknown_name("role in --band ROLE=NAME", given, ROLES)
        numbers = range(FIRST_THERMAL_BAND, 17) if role in THERMAL_ROLES else range(1, FIRST_THERMAL_BAND)
        match = re.fullmatch(r"(?:[bc]|albedo_|tbb_)?(\d\d?)", str(name).strip().lower())
        if not match or int(match[1]) not in numbers:
            raise InputError(f"--band {role}={name}: name a band from B{numbers[0]:02} to B{numbers[-1]:02}")
        chosen[role] = int(match[1])
    return chosen
