"""Recognising Sentinel-2 images among files: SAFE folders and zips, band files, stacks and STAC items."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from fireproc.errors import UnreadableFileError
from fireproc.landcover.images import BANDS, Image, Layer, layer_name
from fireproc.landcover.rasters import (
    PROVENANCE_TAG,
    RASTER_SUFFIXES,
    Source,
    blaming,
    open_raster,
    open_zip,
    read_source,
)
from fireproc.landcover.stac import read_items
from fireproc.store.isolated import Isolated, in_this_process
from fireproc.store.listing import FileEntry
from fireproc.store.provenance import check_provenance

_BAND_IN_NAME = re.compile(r"(?<![a-z\d])(b0?[1-9]|b1[0-2]|b8a|scl|qa60)(?:_\d0m)?(?![a-z\d])", re.IGNORECASE)
_PRODUCT_XML = re.compile(r"MTD_MSIL(1C|2A)\.xml")
_CLOUD_MASK = re.compile(r"(MSK_CLASSI|MSK_CLOUDS)_B00\.(jp2|tif|gml)")
_NOT_REFLECTANCE = re.compile(r"^MSK_|(?<![a-z])(aot|wvp|tci|pvi|ql|visual|preview|thumbnail)(?![a-z])", re.IGNORECASE)
_TIME_IN_NAME = re.compile(r"20\d\d-?[01]\d-?[0-3]\d")


def is_image_file(name: str) -> bool:
    if _PRODUCT_XML.fullmatch(name) or _CLOUD_MASK.fullmatch(name):
        return True
    return name.lower().endswith((*RASTER_SUFFIXES, ".zip", ".json")) and not _NOT_REFLECTANCE.search(name)


def find_images(
    entries: Sequence[FileEntry], band_order: Sequence[str] | None = None, isolated: Isolated = in_this_process
) -> list[Image]:
    """The images that the files make up. One that cannot be read is there too, with its `problem`."""
    images: list[Image] = []
    sources: list[Source] = []
    for entry in entries:
        try:
            if entry.name.lower().endswith((".json", ".geojson")):
                images += read_items(entry.url)
            else:
                sources += _members(entry.url) if entry.name.lower().endswith(".zip") else [Source(entry.url)]
        except UnreadableFileError as error:
            images.append(Image(str(Source(entry.url)), problem=str(error)))
    described = {layer.source for image in images for layer in image.layers.values()}
    return [*images, *_assemble([source for source in sources if source not in described], band_order, isolated)]


def _members(url: str) -> list[Source]:
    with blaming(Source(url)), open_zip(url) as archive:
        names = [(member, member.rpartition("/")[2]) for member in sorted(archive.namelist())]
    wanted = [member for member, name in names if is_image_file(name) and not name.startswith(".")]
    return [Source(url, member) for member in wanted if not member.lower().endswith((".zip", ".json"))]


def _assemble(sources: Sequence[Source], band_order: Sequence[str] | None, isolated: Isolated) -> Iterator[Image]:
    metadata: dict[str, Source] = {}
    masks: dict[str, dict[str, Layer]] = defaultdict(dict)
    groups: dict[tuple[str, str], dict[str, Layer]] = defaultdict(dict)
    stacks = []
    for source in sorted(sources):  # a band's 10 m file comes before its 20 m one
        folder, _, name = str(source).rpartition("/")
        folder = re.sub(r"(/IMG_DATA|/QI_DATA)?(/R\d0m)?$", "", folder)
        if _PRODUCT_XML.fullmatch(name):
            metadata[folder] = source
        elif mask := _CLOUD_MASK.fullmatch(name):
            masks[folder][mask[1]] = Layer(source)
        elif band := _band_of(name.rpartition(".")[0]):
            groups[folder, band[1]].setdefault(band[0], Layer(source))
        else:
            stacks.append(source)
    for (folder, rest), layers in groups.items():
        first, *others = layers.values()
        if not others and (stack := _stack(first.source, band_order, isolated)):
            yield stack  # whose name only looks like a band's
        elif not layers.keys().isdisjoint(BANDS):
            name = folder.partition("/GRANULE/")[0] if "/GRANULE/" in folder else f"{folder}/{rest}".rstrip("/")
            image = Image(name, layers | masks[folder], time=_time_in(f"{folder}/{rest}"))
            yield _with_metadata(image, metadata.pop(name, metadata.get(folder)))
    for folder in metadata.keys() - {folder for folder, _ in groups}:
        yield Image(folder, problem=f"{folder} has no band files")
    yield from filter(None, (_stack(source, band_order, isolated) for source in stacks))


def _band_of(stem: str) -> tuple[str, str] | None:
    """The one band that a file's name holds, and the rest of the name, which its fellow bands share."""
    if band := layer_name(stem):
        return band, ""
    found = _BAND_IN_NAME.findall(stem)
    return (str(layer_name(found[0])), _BAND_IN_NAME.sub("", stem).strip("_-. ")) if len(found) == 1 else None


def _time_in(path: str) -> str:
    return "".join(_TIME_IN_NAME.findall(path)[-1:]).replace("-", "")


def _with_metadata(image: Image, source: Source | None) -> Image:
    """The image with what its product's XML says. A product that lists no offset has none."""
    if source is None:
        return image
    try:
        with blaming(source):
            root = ElementTree.fromstring(read_source(source))
        unit = root.findtext(".//{*}BOA_QUANTIFICATION_VALUE") or root.findtext(".//{*}QUANTIFICATION_VALUE")
        listed = [*root.findall(".//{*}BOA_ADD_OFFSET"), *root.findall(".//{*}RADIO_ADD_OFFSET")]
        offsets = {BANDS[int(offset.attrib["band_id"])]: float(offset.text or "") for offset in listed}
        layers = {
            name: layer._replace(scale=1 / float(unit) if unit else None, offset=offsets.get(name, 0))
            for name, layer in image.layers.items()
        }
        cloud_cover = float(root.findtext(".//{*}Cloud_Coverage_Assessment") or 100)
    except UnreadableFileError as error:
        return replace(image, problem=str(error))
    except (ValueError, LookupError, ZeroDivisionError) as error:
        return replace(image, problem=f"{source} has a value that makes no sense: {error}")
    time = _time_in(root.findtext(".//{*}PRODUCT_START_TIME") or "")
    return replace(image, layers=layers, level=str(source)[-7:-4], cloud_cover=cloud_cover, time=time)


def _header(source: Source) -> tuple[list[str | None], dict[str, Any]]:
    """The name of each band, and the record of a file that fireproc wrote."""
    with open_raster(source) as dataset:
        names = [layer_name(description or "") for description in dataset.descriptions]
        return names, check_provenance(dataset.tags().get(PROVENANCE_TAG), source.url)


def _stack(source: Source, band_order: Sequence[str] | None, isolated: Isolated) -> Image | None:
    """The image in a multi-band file. A raster of one band, such as a map or a terrain model, is none."""
    try:
        names, record = isolated(str(source), _header, source)
    except UnreadableFileError as error:
        return Image(str(source), problem=str(error))
    if len(names) == 1:
        return None
    if not any(names):
        if band_order is None or len(band_order) != len(names):
            problem = f"the {len(names)} bands of {source} have no names: list them in order with --band-order"
            return Image(str(source), problem=problem)
        names = list(band_order)
    layers = {name: Layer(source, index) for index, name in enumerate(names, 1) if name}
    return Image(str(source), layers, time=_time_in(str(source)), simulated=record.get("simulated", False))
