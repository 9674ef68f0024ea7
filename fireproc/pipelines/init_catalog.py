"""The text of the catalog that `init` writes."""

import json
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from fireproc.hotspots.sheets import is_table_name
from fireproc.landcover.finding import is_image_file
from fireproc.landcover.rasters import RASTER_SUFFIXES
from fireproc.pipelines.init_paths import few_paths
from fireproc.pipelines.init_survey import Survey
from fireproc.pipelines.run import DEFAULT_OUT
from fireproc.scenes.names import parse_name
from fireproc.segmentation.images import is_image_name
from fireproc.store.files import redact

DESCRIPTIONS = {
    "scenes": "Scene files",
    "cubes": "Cubes of scenes",
    "hotspots": "Hotspot tables",
    "detected": "Tables from detect",
    "registry": "Registries",
    "region": "Region outlines",
    "landcover": "Land-cover maps",
    "sentinel2": "Sentinel-2 files",
    "labels": "Training labels",
    "photos": "Photos",
}
_READS: dict[str, Callable[[str], bool]] = {
    "scenes": lambda name: False,  # every scene is one of them
    "hotspots": is_table_name,
    "landcover": lambda name: name.lower().endswith(RASTER_SUFFIXES),
    "sentinel2": is_image_file,
    "photos": is_image_name,
}
_MOST_NOTES = 30
_WIDTH = 110


@dataclass(frozen=True)
class Catalog:
    found: Survey
    home: str
    """The catalog's folder."""

    def shown(self, url: str) -> str:
        return redact(url).removeprefix(f"{self.home}/")

    def paths(self, kind: str) -> list[str]:
        files = self.found.files[kind]
        if kind not in _READS:
            return [self.shown(entry.url) for entry in files]
        return list(map(self.shown, few_paths(files, self.found.entries, _READS[kind], self.home, self.found.named)))

    def commands(self) -> list[str]:
        """Those that the catalog is ready for, in the order in which to run them."""
        has = {kind for kind, files in self.found.files.items() if files}
        jobs = {
            "classify" + " --labels FILE --label-column NAME" * ("labels" not in has): "sentinel2" in has,
            "mine": has & {"scenes", "cubes", "hotspots", "detected"},
            "screen --hotspots NEW_TABLE": has & {"scenes", "cubes", "hotspots", "detected", "registry"},
            "segment": "photos" in has,
        }
        return [f"fireproc {job}" for job, ready in jobs.items() if ready]

    def text(self) -> str:
        commands = [f"#   {command}" for command in (*self.commands(), f"fireproc report {DEFAULT_OUT}")]
        head = _comment("A fireproc catalog. Keys are the jobs' options, flags win, and paths start from this file.")
        parts = ([head, "#", *commands], *self._shared(), *self._hotspot_jobs(), *self._image_jobs(), self._unused())
        return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"

    def _shared(self) -> Iterator[list[str]]:
        yield [_comment("Where the jobs write."), _key("out", DEFAULT_OUT)]
        zone = self.found.tables.timezone
        yield [
            _comment("The zone of local days and hours, and of tables whose times name none."),
            _key("timezone", zone or "Asia/Shanghai", bool(zone)),
        ]
        given = {
            "column": dict(self.found.tables.columns),
            "encoding": self.found.tables.encoding,
            "date_order": self.found.tables.date_order,
        }
        if lines := [_key(name, value) for name, value in given.items() if value]:
            yield [_comment("How to read your tables."), *lines]
        if scenes := self.paths("scenes") + self.paths("cubes"):
            times = [name.time for entry in self.found.files["scenes"] if (name := parse_name(entry.name))]
            span = f", from {min(times):%Y-%m-%d} to {max(times):%Y-%m-%d}" if times else ""
            yield [
                _comment(f"Satellite scenes{span}. `hours` and `every` (minutes) would choose fewer of them."),
                _key("scenes", scenes),
                _key("hours", "08:00-17:30", False),
                _key("every", 30, False),
            ]
        yield self._region()
        maps = self.paths("landcover")
        yield [
            _comment("With a land-cover map, hotspots that are not in forest are set aside. `classify` makes one."),
            _key("landcover", maps or f"{DEFAULT_OUT}/landcover.tif", bool(maps)),
        ]

    def _region(self) -> list[str]:
        if not self.found.files["region"]:
            return [
                _comment("To keep to a region, give an outline or a box."),
                _key("bbox", [108.8, 24.6, 114.3, 30.2], False),
            ]
        doubt = self.found.doubt_of_region()
        return [
            _comment(f"The jobs leave out all that is beyond the region. {doubt or ''}"),
            *(_key("region", path, not doubt) for path in self.paths("region")[:_MOST_NOTES]),
        ]

    def _hotspot_jobs(self) -> Iterator[list[str]]:
        has_scenes = bool(self.found.files["scenes"] or self.found.files["cubes"])
        tables = self.paths("hotspots") or ([] if has_scenes else self.paths("detected"))
        registries = self.paths("registry")
        if tables or has_scenes:
            lines = ["[mine]", _comment("A registry needs a year or more; periodic sources need three.")]
            lines.append(_key("years", "2019-2023", False))
            if tables:
                lines.append(_comment("Hotspot tables" + (", to mine instead of the scenes." if has_scenes else ".")))
                lines.append(_key("hotspots", tables, not has_scenes))
            yield lines
        if tables or has_scenes or registries:
            first, *others = registries or [f"{DEFAULT_OUT}/sources.parquet"]
            yield [
                "[screen]",
                _comment("Name the new data with --hotspots TABLE, or choose scenes with --start and --end."),
                _key("registry", first),
                *(_key("registry", other, False) for other in others[:_MOST_NOTES]),
            ]

    def _image_jobs(self) -> Iterator[list[str]]:
        if images := self.paths("sentinel2"):
            lines = ["[classify]", _key("images", images)]
            lines.append(_comment("Polygons or points of known cover, and the column that names their classes."))
            labels = list(self.found.label_columns.items())[:_MOST_NOTES]
            for number, (url, column) in enumerate(labels or [("labels.gpkg", "class")]):
                chosen = bool(labels) and number == 0
                lines += [_key("labels", self.shown(url), chosen), _key("label_column", column, chosen)]
            yield lines
        if photos := self.paths("photos"):
            yield [
                "[segment]",
                _key("images", photos),
                _comment("The default method needs the `torch` extra; this one, for flame only, does not."),
                _key("method", "gk-rgb", False),
            ]

    def _unused(self) -> list[str]:
        notes = [_comment(f"Not used: {self.shown(url)}: {why}") for url, why in self.found.unused[:_MOST_NOTES]]
        more = len(self.found.unused) - len(notes)
        return notes + [_comment(f"Nor are {more:,} more.")] * bool(more)


def _comment(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.fill(
        printable, _WIDTH, initial_indent="# ", subsequent_indent="# ", break_long_words=False, break_on_hyphens=False
    )


def _key(name: str, value: Any, in_use: bool = True) -> str:
    lines = f"{name} = {_toml(value)}".split("\n")
    return "\n".join(lines if in_use else (f"# {line}" for line in lines))


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name} = {_toml(item)}" for name, item in value.items()) + " }"
    if isinstance(value, list) and isinstance(value[0], str):
        return _toml(value[0]) if len(value) == 1 else "[\n" + "".join(f"    {_toml(one)},\n" for one in value) + "]"
    return json.dumps(value, ensure_ascii=False)  # whose strings, numbers and lists are also TOML's
