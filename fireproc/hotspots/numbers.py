"""Numbers and coordinates as people write them."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_ANGLE = re.compile(
    r"(?P<before>[NSEW]|[北南]纬|[东西]经)? *(?P<sign>[+-])?(?P<degrees>[\d.]+) *[°度o: ]?"
    r"(?: *(?P<minutes>[\d.]+) *['′’分:]?(?: *(?P<seconds>[\d.]+) *(?:[\"”秒]|''|′′)?)?)? *(?P<after>[NSEW])?",
    re.IGNORECASE,
)


def distinct(column: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    """The column's different values, tidied, and which of them each row holds."""
    encoded = column.dictionary_encode().combine_chunks()
    values = [tidy(text) for text in encoded.dictionary.to_pylist()]
    return values, encoded.indices.to_numpy()


def tidy(text: str) -> str:
    """Without full-width digits, odd spaces, or the marks that make a spreadsheet keep a cell as text."""
    plain = text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-").replace("\u200b", "")
    return plain.strip().lstrip("='").removeprefix('"').strip().rstrip('"').strip()


def has_decimal_comma(column: pa.ChunkedArray) -> bool:
    commas, points = (pc.sum(pc.match_substring(column[:1000], mark), min_count=0).as_py() for mark in ",.")
    return commas > points


def to_numbers(column: pa.ChunkedArray, decimal_comma: bool = False) -> np.ndarray:
    """NaN where the text is not a number."""
    return _parse(column, lambda text: _number(text, decimal_comma))


def to_degrees(column: pa.ChunkedArray, hemispheres: str) -> np.ndarray:
    """Decimal degrees, also from "112°30′15″E". `hemispheres` holds this axis's letters, the positive one first."""
    return _parse(column, lambda text: _angle(text, hemispheres))


def _parse(column: pa.ChunkedArray, unusual: Callable[[str], float]) -> np.ndarray:
    try:
        return column.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        is_plain = pc.match_substring_regex(column, _PLAIN)
    numbers = pc.if_else(is_plain, column, "nan").cast(pa.float64()).to_numpy().copy()
    values, which = distinct(column.filter(pc.invert(is_plain)))
    numbers[~is_plain.to_numpy()] = np.array([unusual(text) for text in values], float)[which]
    return numbers


def _number(text: str, decimal_comma: bool) -> float:
    text = re.sub(r"[ '’]|%$", "", text)
    thousands = "." if decimal_comma else ","
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([.,]\d*)?", text):
        text = text.replace(thousands, "")
    return _float(text)


def _float(text: str) -> float:
    text = text.replace(",", ".")
    return float(text) if re.match(_PLAIN, text) else np.nan


def _angle(text: str, hemispheres: str) -> float:
    if not np.isnan(number := _float(text)) or not (match := _ANGLE.fullmatch(text.replace(",", "."))):
        return number
    letter = (match["before"] or match["after"] or hemispheres)[0].upper().translate(str.maketrans("北南东西", "NSEW"))
    degrees, minutes, seconds = (_float(match[part] or "0") for part in ("degrees", "minutes", "seconds"))
    if letter not in hemispheres or max(minutes, seconds) >= 60:
        return np.nan
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if match["sign"] == "-" or letter == hemispheres[1] else 1)
