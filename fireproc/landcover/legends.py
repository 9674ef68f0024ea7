"""What the values of a land-cover map mean."""

import re

import numpy as np

from fireproc.errors import InputError, unknown_name
from fireproc.landcover.classes import CLASSES, NO_DATA, Translation, parse_translation, plain

# `other` is known ground outside the six classes: shrubs, wetland, snow.
MAP_CLASSES = {"unknown": NO_DATA, **CLASSES, "other": 7}
NOT_IN_LEGEND = 255
VALUES = 2**16

LEGENDS = {
    "fireproc": "0=unknown," + ",".join(f"{code}={name}" for name, code in CLASSES.items()),
    "worldcover": "0=unknown,10,95=forest,20,70,90,100=other,30=grassland,40=cropland,50=impervious,60=barren,80=water",
    "clcd": "0=unknown,1=cropland,2=forest,3=other,4=grassland,5=water,6=other,7=barren,8=impervious,9=other",
    "dynamicworld": "0=water,1=forest,2=grassland,3=other,4=cropland,5=other,6=impervious,7=barren,8=other",
    "esri": "0=unknown,1=water,2=forest,4=other,5=cropland,7=impervious,8=barren,9=other,10=unknown,11=grassland",
    # 8, woody savanna, has 30-60% tree cover; 9, savanna, has 10-30%.
    "mcd12q1": "1..5=forest,6..7=other,8=forest,9=other,10=grassland,11=other,12=cropland,13=impervious,14=cropland,"
    "15=other,16=barren,17=water,255=unknown",
}
_NAME_MARKS = {
    "worldcover": "worldcover",
    "clcd": "clcd",
    "dynamicworld": "dynamicworld",
    "esri": "esri|iolulc",
    "mcd12q1": "igbp|lctype1|mcd12q1(?!.*(lctype|lcprop|qc))",
}


def recognise_legend(description: str) -> str | None:
    """The legend that a map's file name or title names."""
    return next((legend for legend, mark in _NAME_MARKS.items() if re.search(mark, plain(description))), None)


def lookup_table(legend: Translation) -> np.ndarray:
    """The code in `MAP_CLASSES` of each map value, from a legend's name or from pairs such as `1..5=forest,*=other`."""
    if isinstance(legend, str) and "=" not in legend:
        if plain(legend) not in LEGENDS:
            raise unknown_name("legend", legend, LEGENDS)
        legend = LEGENDS[plain(legend)]
    pairs = parse_translation(legend, MAP_CLASSES, "--legend")
    if "forest" not in pairs.values():
        raise InputError("--legend gives no value for forest, so every hotspot would be set aside")
    table = np.full(VALUES, MAP_CLASSES.get(pairs.pop("*", ""), NOT_IN_LEGEND), np.uint8)
    for values, name in ((values, name) for listed, name in pairs.items() for values in listed.split(",")):
        first, _, last = values.partition("..")
        last = last or first
        if not (first.isdecimal() and last.isdecimal() and int(first) <= int(last) < VALUES):
            raise InputError(f"{values!r} in --legend is not a value from 0 to {VALUES - 1}, a range like 1..5, or *")
        table[int(first) : int(last) + 1] = MAP_CLASSES[name]
    return table
