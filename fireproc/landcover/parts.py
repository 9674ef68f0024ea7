"""The file that holds one batch's results: arrays, and the images that could not be read."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fireproc.store.tables import encode_table, read_table

KIND = "land-cover part"
SCHEMA = pa.schema(
    {
        "values": pa.large_binary(),
        "failures": pa.map_(pa.string(), pa.string()),
        "surveys": pa.map_(pa.string(), pa.list_(pa.int64())),
    }
)


class Outcome(NamedTuple):
    values: np.ndarray
    failures: dict[str, str]
    """The reason, by the image's name."""
    surveys: Mapping[str, list[int]] = {}
    """How familiar each image's pixels are to the model."""


def encode_outcomes(outcomes: Iterable[Outcome]) -> bytes:
    rows = [outcome._asdict() | {"values": outcome.values.tobytes()} for outcome in outcomes]
    return encode_table(pa.Table.from_pylist(rows, SCHEMA), KIND)


def read_outcomes(url: str, dtype: type) -> list[Outcome]:
    """Each item's outcome, with its array flattened."""
    rows = read_table(url, KIND)[0].to_pylist()
    return [
        Outcome(np.frombuffer(row["values"], dtype), dict(row["failures"]), dict(row.get("surveys", ())))
        for row in rows
    ]
