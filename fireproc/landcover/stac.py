"""Sentinel-2 images from STAC items, in files or from a search."""

from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import msgspec
import numpy as np

from fireproc.errors import InputError, StorageError, UnreadableFileError
from fireproc.grid import Region, wrap_longitude
from fireproc.landcover.images import BASELINE_OFFSET, UNIT, Image, Layer, layer_name
from fireproc.landcover.rasters import Source, read_source
from fireproc.period import Period
from fireproc.store.files import is_remote, redact

DEFAULT_COLLECTION = "sentinel-2-l2a"
DATES_A_TILE = 6
MAX_ITEMS = 50_000


def read_items(url: str) -> list[Image]:
    """The image of an item, or of each item in a collection of them. Other JSON holds none."""
    try:
        document = msgspec.json.decode(read_source(Source(url)).removeprefix(b"\xef\xbb\xbf"))
        items = document.get("features", [document]) if isinstance(document, dict) else []
        return [_image(item, url) for item in items if "stac_version" in item and item["type"] == "Feature"]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UnreadableFileError(f"{redact(url)} is not a readable STAC item: {error!r}") from error


def search_items(url: str, collection: str, region: Region | None, period: Period) -> list[Image]:
    """For each tile of the region, the dates in the period that show the most ground."""
    from pystac import STACError, STACTypeError
    from pystac_client import Client
    from pystac_client.exceptions import APIError

    if region is None or period.start is None or period.end is None:
        raise InputError("a STAC search needs a place and a time: give --bbox or --region, and --start and --end")
    bbox = wrap_longitude(np.array(region.bounds)).tolist()
    try:
        search = Client.open(url, timeout=60).search(
            method="GET",
            collections=[collection],
            bbox=bbox,
            datetime=(period.start, period.end),
            limit=100,
            max_items=MAX_ITEMS + 1,
        )
        items = list(search.items_as_dicts())
    except (APIError, OSError) as error:
        cause = " ".join(str(error).replace(url, redact(url)).split())[:200]
        raise StorageError(f"cannot search {redact(url)}: {cause}") from None
    except (STACError, STACTypeError, NotImplementedError, ValueError, KeyError):
        raise InputError(f"{redact(url)} is not the root of a STAC API that can be searched") from None
    if not 0 < len(items) <= MAX_ITEMS:
        found = f"over {MAX_ITEMS:,} items" if items else "no item"
        raise InputError(f"{redact(url)} has {found} of {collection} in {region} {period}: change the place or dates")
    tiles = defaultdict(list)
    for item in sorted(items, key=lambda item: (-_clear_share(item["properties"]), item["id"])):
        tile = item["properties"].get("grid:code") or item["properties"].get("s2:mgrs_tile") or item["id"]
        tiles[tile].append(item)
    return [_image(item, url) for dates in tiles.values() for item in dates[:DATES_A_TILE]]


def _clear_share(properties: dict[str, Any]) -> float:
    return (100 - properties.get("eo:cloud_cover", 100)) * (100 - properties.get("s2:nodata_pixel_percentage", 0))


def _image(item: dict[str, Any], url: str) -> Image:
    properties = item["properties"]
    assets = [
        (name, urljoin(url, asset["href"]) if url.startswith("http") else _beside(url, asset["href"]), asset)
        for key, asset in sorted(item["assets"].items())  # B02_10m comes before B02_20m
        if (name := layer_name(key))
    ]
    # An item that was saved with some of its files stands for those files.
    downloaded = [(name, href, asset) for name, href, asset in assets if not is_remote(href) and Path(href).exists()]
    layers: dict[str, Layer] = {}
    for name, href, asset in downloaded or assets:
        layers.setdefault(name, Layer(Source(href), 1, *_radiometry(asset, properties)))
    kind = f"{properties.get('s2:product_type', '')} {properties.get('product:type', '')}"
    level = "L2A" if "MSI2A" in kind else "L1C" if "MSI1C" in kind else None
    time = (properties.get("datetime") or "")[:10].replace("-", "")
    return Image(item["id"], layers, level, properties.get("eo:cloud_cover"), time)


def _beside(url: str, href: str) -> str:
    href = href.removeprefix("file://")
    return href if is_remote(href) or href.startswith("/") else f"{url.rpartition('/')[0]}/{href.removeprefix('./')}"


def _radiometry(asset: dict[str, Any], properties: dict[str, Any]) -> tuple[float | None, float | None]:
    """The scale and offset. STAC adds its offset after scaling, and Sentinel-2 before."""
    declared = {**asset, **(asset.get("raster:bands") or asset.get("bands") or [{}])[0]}
    scale = declared.get("scale", declared.get("raster:scale"))
    offset = declared.get("offset", declared.get("raster:offset"))
    if properties.get("earthsearch:boa_offset_applied") and "jp2" not in asset.get("type", ""):
        return scale or 1 / UNIT, 0
    if scale and offset is not None:
        return scale, round(offset / scale, 6)
    if baseline := properties.get("s2:processing_baseline"):
        return scale or 1 / UNIT, BASELINE_OFFSET if float(baseline) >= 4 else 0
    return scale, None
