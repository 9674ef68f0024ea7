"""The images of one `classify` run: finding them, and keeping account of those that fail."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import pyarrow as pa

from fireproc.batch.work import Batch
from fireproc.errors import InputError, UnreadableFileError
from fireproc.landcover.finding import find_images, is_image_file
from fireproc.landcover.images import Image
from fireproc.landcover.parts import Outcome, read_outcomes
from fireproc.landcover.radiometry import Radiometry, Ranges
from fireproc.landcover.tiles import Tile, prepare_tile
from fireproc.pipelines.run import Run
from fireproc.store.files import Locations, redact
from fireproc.store.isolated import Isolated
from fireproc.store.listing import FileEntry, as_urls, list_files
from fireproc.store.provenance import fingerprint
from fireproc.store.tables import write_table

TABLE = "images.parquet"
SCHEMA = pa.schema(
    {"path": pa.string(), "status": pa.string(), "reason": pa.string(), "level": pa.string()}
    | {"cloud_mask": pa.string(), "scale": pa.float64(), "offset": pa.float64(), "doubted": pa.bool_()}
)
NAMED_FAILURES = 5

logger = logging.getLogger(__name__)


@dataclass
class Imagery:
    images: list[Image]
    """Best first."""
    entries: list[FileEntry]
    radiometry: Radiometry
    isolated: Isolated
    tiles: list[Tile] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    _stamps: list[str] = field(default_factory=list)

    @classmethod
    def find(
        cls,
        locations: Locations | None,
        found: list[Image],
        band_order: Sequence[str] | None,
        radiometry: Radiometry,
        isolated: Isolated,
    ) -> Self:
        entries = list_files(locations or [], is_image_file)
        images = [*find_images(entries, band_order, isolated), *found]
        if locations and not images:
            raise InputError(
                f"no Sentinel-2 image in {', '.join(map(redact, as_urls(locations)))}: give SAFE folders or zips, "
                "band files named like B04.tif, a multi-band GeoTIFF, or STAC items"
            )
        return cls(sorted(images, key=lambda image: image.merit, reverse=True), entries, radiometry, isolated)

    def prepare(self, bands: Sequence[str], trained: Ranges | None = None) -> None:
        """Make a tile of each image that has these bands and can be read."""
        if not self.images:
            raise InputError("give --images, or --stac to search for them")
        files = {entry.url: (entry.size, entry.stamp) for entry in self.entries}
        for image in self.images:
            try:
                tile = self.isolated(image.name, prepare_tile, image, bands, self.radiometry, trained)
            except UnreadableFileError as error:
                self.failures[image.name] = str(error)
                continue
            self.tiles.append(tile)
            layers = [(str(layer.source), layer[1:], files.get(layer.source.url)) for layer in tile.layers]
            self._stamps.append(fingerprint(layers))
        if not self.tiles:
            raise InputError(next(iter(self.failures.values())))

    def stamps(self, tiles: Iterable[int]) -> list[str]:
        """For each tile, a name that changes with its files and their radiometry."""
        return [self._stamps[index] for index in tiles]

    def batch(self, run: Run, step: str, items: Sequence[Any], *depends_on: Any) -> Batch:
        return Batch(run.part(step, fingerprint(depends_on) + ".parquet"), items)

    def outcomes(self, run: Run, batches: Sequence[Batch], dtype: type) -> Iterator[tuple[Any, Outcome]]:
        """Each item of the finished batches with its outcome, noting the images that failed."""
        for batch in batches:
            outcomes = run.read(batch, partial(read_outcomes, dtype=dtype))
            for item, outcome in zip(batch.items, outcomes, strict=True):
                self.failures = outcome.failures | self.failures
                yield item, outcome

    def warn(self) -> None:
        for reason in list(self.failures.values())[:NAMED_FAILURES]:
            logger.warning("%s", reason)

    def finish(self, run: Run, doubted: Sequence[str]) -> None:
        """Write the table of images, and fail if too many could not be read."""
        first_bands = {tile.name: tile.layers[0] for tile in self.tiles}
        rows = [
            {
                "path": image.name,
                "status": "unreadable" if image.name in self.failures else "ok",
                "reason": self.failures.get(image.name),
                "level": image.level,
                "cloud_mask": image.mask,
                "doubted": image.name in doubted,
                **(first_bands[image.name]._asdict() if image.name in first_bands else {}),
            }
            for image in self.images
        ]
        write_table(pa.Table.from_pylist(rows, SCHEMA), run.path(TABLE), "images")
        run.counts |= {"images": len(self.images), "unreadable": len(self.failures), "doubted": len(doubted)}
        if doubted:
            run.say(
                f"The model may have missed the forest in {len(doubted):,} of {len(self.images):,} images, such as "
                f"{doubted[0]}: they are unlike its training pixels. No hotspot there will be set aside as non-forest. "
                "Train on labels from that ground and season."
            )
        if self.failures:
            self.warn()
            run.say(f"{len(self.failures):,} of {len(self.images):,} images could not be read: see {run.path(TABLE)}.")
            run.check_failures(len(self.failures), len(self.images), "image", next(iter(self.failures.values())), TABLE)
