"""What scoring masks and scoring cubes share: pairing the files, and giving the scores back."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import pyarrow as pa

from fireproc.errors import InputError
from fireproc.pipelines.run import summary
from fireproc.segmentation.names import pair_by_name
from fireproc.store.files import Location, join, redact, resolve, write_bytes
from fireproc.store.provenance import provenance
from fireproc.store.tables import write_table

if TYPE_CHECKING:
    from pandas import DataFrame

logger = logging.getLogger(__name__)


def pair_or_refuse(truths: Sequence[str], predictions: Sequence[str]) -> dict[int, int]:
    pairs = pair_by_name(truths, predictions)
    if not pairs:
        raise InputError(
            f"no prediction has the name of a truth, such as {predictions[0]} and {truths[0]}: "
            "the names must agree but for their suffixes"
        )
    if lone := [name for index, name in enumerate(truths) if index not in pairs]:
        logger.warning("%s truths have no prediction and are not scored, such as %s", f"{len(lone):,}", lone[0])
    summary.info(f"Scored {len(pairs):,} of {len(predictions):,} predictions, against {len(truths):,} truths.")
    return pairs


def give_scores(name: str, rows: list[dict[str, Any]], totals: dict[str, Any], out: Location | None) -> "DataFrame":
    """The rows, with `totals` as their `attrs`; under `out` they become NAME.parquet and NAME.json."""
    table = pa.Table.from_pylist(rows)
    if out:
        stem = join(resolve(out), name)
        write_table(table, f"{stem}.parquet", name)
        write_bytes(f"{stem}.json", msgspec.json.format(provenance(name, scores=totals)) + b"\n")
        summary.info(f"Wrote {redact(stem)}.parquet and .json.")
    frame = table.to_pandas()
    frame.attrs = totals
    return frame
