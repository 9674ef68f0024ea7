"""The registry's file: its sources, and how they were mined, which screening must follow."""

from dataclasses import dataclass
from typing import Any

import msgspec
import shapely

from fireproc.errors import InputError
from fireproc.sources.parameters import MiningParameters
from fireproc.sources.registry import SCHEMA, Registry
from fireproc.store.files import Location, exists, join, redact, resolve
from fireproc.store.tables import read_table, with_geometry, without_geometry, write_table

FILE_NAME = "sources.parquet"
KIND = "sources"


@dataclass(frozen=True)
class RegistrySettings:
    method: str
    mining: MiningParameters
    timezone: str | None
    years: tuple[int, ...]
    """Those that had data."""
    never_screened: tuple[str, ...] = ()
    """Areas, as WKT."""


def write_registry(url: str, registry: Registry, settings: RegistrySettings, **facts: Any) -> None:
    write_table(with_geometry(registry.table, registry.footprints), url, KIND, settings, **facts)


def read_registry(url: str) -> tuple[Registry, RegistrySettings, bool]:
    """The registry, its settings, and whether it was mined from simulated data."""
    table, record = read_table(url, KIND)
    try:
        footprints = shapely.from_wkb(table["geometry"].to_numpy())
        registry = Registry(without_geometry(table).select(SCHEMA.names).cast(SCHEMA), footprints)
        return registry, msgspec.convert(record["parameters"], RegistrySettings), bool(record.get("simulated"))
    except (KeyError, ValueError) as error:
        raise InputError(f"{redact(url)} is not a whole registry ({error}): mine it again") from error


def find_registry(location: Location) -> str:
    """The URL of the registry that the user names by its file or its folder."""
    url = resolve(location)
    if exists(url := url if url.lower().endswith("parquet") else join(url, FILE_NAME)):
        return url
    raise InputError(f"the registry {redact(url)} does not exist: mine writes one as {FILE_NAME}")
