"""Segment flame and smoke in an archive of photos."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fireproc.batch.resumable import existing_cluster
from fireproc.batch.work import Batch
from fireproc.catalog import from_catalog
from fireproc.errors import InputError
from fireproc.pipelines.run import Run, RunOptions, start_run
from fireproc.segmentation import archive
from fireproc.segmentation.devices import check_device, count_cards, resolve_device
from fireproc.segmentation.methods import Method, MethodOptions, choose_method
from fireproc.segmentation.table import SCHEMA
from fireproc.segmentation.work import SegmentWork
from fireproc.store.files import Locations, redact
from fireproc.store.listing import FileEntry, as_urls, folder_files
from fireproc.store.provenance import fingerprint
from fireproc.store.tables import read_table, to_geodataframe, with_points, write_table

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

TABLE = "segments.parquet"

_SMALL_PHOTO_BYTES = 200_000
_BATCHES_WANTED = 64
_PHOTOS_A_BATCH = {"mstpp": (1, 16), "unet": (4, 64), "default": (20, 250)}
"""The least that is worth a task, and the most that should be lost with a worker."""
_COLOUR_PHOTOS_A_BATCH = (125, 500)
_CORES_A_CARD = {"mstpp": 40, "unet": 4, "default": 2}
"""That one worker with a card keeps up with. A colour method costs no more than decoding, so a card cannot help it."""

logger = logging.getLogger(__name__)


class SegmentOptions(RunOptions, MethodOptions, total=False):
    pass


@from_catalog
def segment(
    *,
    images: Locations | None = None,
    method: str = "default",
    device: str = "auto",
    overlays: bool = False,
    **options: Unpack[SegmentOptions],
) -> "GeoDataFrame | None":
    """Write a mask for each image under `out`, and return the table that is written as `segments.parquet`.

    `images` are files, folders, globs or URLs. `method` is default, unet, mstpp, gk-rgb, or one of its ablations
    k-means-rgb, gaussian-rgb and rgb. `device` is auto, cpu or cuda. `overlays` also writes each photo with its mask
    laid over it. A rerun reads only the images that are new or changed, or whose outputs are gone or changed.
    """
    if not images:
        raise InputError("name the photos with --images FOLDER, or with `images` in the catalog")
    if not isinstance(overlays, bool):
        raise InputError(f"overlays must be true or false, not {overlays!r}")
    own = {name: value for name, value in options.items() if name in MethodOptions.__annotations__}
    chosen = choose_method(str(method), own)
    if "weights" in own:
        chosen.build("cpu")  # refuses weights that do not fit, before any work
    with start_run("segment", options) as run:
        work = SegmentWork(chosen, _claim_device(run, device, chosen), run.out, overlays, run.execution.item_timeout)
        run.parameters |= chosen.parameters | {"images": list(map(redact, as_urls(images))), "device": work.device}
        kept, batches = _plan(run, work, images)
        run.map(work, batches, "image", inputs=(image for batch in batches for image in batch.items))
        if run.dry_run:
            return None
        tables = [_read_part(part).filter(rows) for part, rows in kept.items()]
        tables += [run.read(batch, _read_part) for batch in batches]
        table = with_points(pa.concat_tables(tables).sort_by("path"))
        del tables
        write_table(table, run.path(TABLE), "segments", chosen.parameters)
        _summarise(run, table, chosen)
    return to_geodataframe(table)


def _claim_device(run: Run, device: str, method: Method) -> str:
    """Which of "cpu" and "cuda" the workers are to use; for "cuda", each task is made to ask for a card."""
    check_device(device)
    if device == "cpu" or (device == "auto" and method.name not in _CORES_A_CARD):
        return "cpu"
    if cluster := existing_cluster(run.execution):
        from fireproc.batch.cluster import remote_client

        with remote_client(cluster, again=False) as client:
            workers = client.scheduler_info(n_workers=-1)["workers"].values()
        cards = sum(bool(worker["resources"].get("GPU")) for worker in workers)
        cores = sum(worker["nthreads"] for worker in workers)
    elif resolve_device(device) == "cpu":
        return "cpu"
    else:
        from fireproc.batch.cluster import fitting_workers

        cards = count_cards()
        cores = fitting_workers() if run.execution.workers is None else run.execution.workers
    if device == "auto" and cards * _CORES_A_CARD[method.name] <= cores:
        return "cpu"
    run.execution = replace(run.execution, gpus=max(cards, 1))  # a cluster with no workers yet may get some
    return "cuda"


def _plan(run: Run, work: SegmentWork, images: Locations) -> tuple[dict[str, np.ndarray], list[Batch]]:
    """The rows of earlier parts that still hold, and batches of the other images.

    Work is resumed by row, since a few new photos all over an archive would otherwise redo every batch.
    """
    recipe = fingerprint(work.method.parameters, work.overlays)
    folder = run.path("parts", archive.STEP)
    parts = sorted(url for url in folder_files(folder) if url.startswith(f"{folder}/{recipe}"))
    intact = archive.intact_rows(parts, run.out, work.timeout)  # first, so that one listing is in memory at a time
    found, passed_over = archive.find_images(images, run.out)
    kept, done = archive.match_rows(archive.image_marks(found), intact)
    for part in kept:
        run.part(archive.STEP, part.rpartition("/")[2])
    left = [image for image, finished in zip(found, done, strict=True) if not finished]
    # The earlier parts go into each new name, so that one whose masks are gone is not taken for the new one.
    history = fingerprint([part.rpartition("/")[2] for part in parts])
    batches = [
        Batch(
            run.part(archive.STEP, f"{recipe}-{fingerprint(history, archive.image_marks(items).tobytes())}.parquet"),
            items,
        )
        for items in _divide(left, work)
    ]
    if passed_over:
        kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in passed_over.most_common())
        logger.warning("passed over %s: convert them to JPEG or PNG to have them segmented", kinds)
    run.counts |= {"images": len(found), "already_done": len(found) - len(left), "passed_over": passed_over.total()}
    to_read = f"{len(left):,} to read ({sum(image.size for image in left) / 1e6:,.1f} MB)"
    run.say(f"Found {len(found):,} images: {len(found) - len(left):,} already done, {to_read}.")
    return kept, batches


def _divide(images: list[FileEntry], work: SegmentWork) -> list[list[FileEntry]]:
    """Batches of about equal work, in which a large file counts as several photos."""
    least, most = _PHOTOS_A_BATCH.get(work.method.name, _COLOUR_PHOTOS_A_BATCH)
    if work.device == "cuda":
        least, most = max(least, 64), 1000
    costs = np.fromiter((max(1, image.size / _SMALL_PHOTO_BYTES) for image in images), float)
    numbers = (costs.cumsum() - costs) // np.clip(costs.sum() / _BATCHES_WANTED, least, most)
    starts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    return [images[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]


def _read_part(url: str) -> pa.Table:
    return read_table(url, archive.PART_KIND)[0].select(SCHEMA.names)


def _summarise(run: Run, table: pa.Table, method: Method) -> None:
    failed = table.select(["path", "reason"]).drop_null()
    flagged = {name: pc.sum(pc.greater(table[f"{name}_share"], 0)).as_py() or 0 for name in method.classes}
    run.counts |= {"unreadable": len(failed), **{f"with_{name}": count for name, count in flagged.items()}}
    found = " and ".join(f"{name} in {count:,}" for name, count in flagged.items())
    run.say(f"Segmented {len(table) - len(failed):,} with --method {method.name}: {found}.")
    example = "{path}: {reason}".format(**failed.slice(0, 1).to_pylist()[0]) if failed else ""
    if failed:
        run.say(f"{len(failed):,} could not be read, such as {example}.")
    run.say(f"Wrote {redact(run.path(TABLE))} and {redact(run.path(archive.MASKS))}/.")
    run.check_failures(len(failed), len(table), "image", example, TABLE)
