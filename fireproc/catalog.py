"""The catalog: a TOML file that keeps a job's options.

Keys are the jobs' option names. Those at the top serve every job that has such an option, those in a `[job]` table
serve that job alone, and an option given in the call wins over both.
"""

import dataclasses
import functools
import inspect
import os
import tomllib
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import msgspec

from fireproc import JOBS
from fireproc.errors import InputError, unknown_name
from fireproc.store.files import Location, is_remote

P = ParamSpec("P")
T = TypeVar("T")

SHARED_KEYS = frozenset(
    {"out", "scheduler", "workers", "max_failed", "item_timeout", "clean", "method"}
    | {"scenes", "bbox", "region", "years", "start", "end", "hours", "every", "timezone", "band"}
    | {"hotspots", "registry", "landcover", "legend", "forest_share", "images"}
    | {"column", "encoding", "date_order", "pixel_km", "sites", "never_screen"}
    | {"detection", "mining", "screening"}
)
PATH_KEYS = frozenset(
    {"out", "scenes", "region", "hotspots", "registry", "landcover", "images", "labels", "model", "weights"}
    | {"flame", "smoke", "both", "nofire", "spectra", "cameras"}
    | {"sites", "never_screen", "update", "verified", "screened"}
)
# Ways to say one thing: giving one side in the call sets aside the catalog's other side.
ALTERNATIVES = (
    ({"bbox"}, {"region"}),
    ({"years"}, {"start", "end"}),
    ({"scenes"}, {"hotspots"}),
    ({"scheduler"}, {"workers"}),
    ({"labels"}, {"model"}),
)


def from_catalog(job: Callable[P, T]) -> Callable[P, T]:
    """Fill the keyword options that a call of `job` leaves out, or gives as None, from the catalog."""

    @functools.wraps(job)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        names = _option_names(job)
        given = {name: value for name, value in kwargs.items() if value is not None}
        path = _find(typing.cast("Location | None", given.pop("catalog", None)))
        _refuse_unknown(given, names, "option")
        kept = _options_for(path, job.__name__, names) if path else {}
        return job(*args, **_overlay(kept, given))

    return call


def build_parameters(cls: type[T], values: T | Mapping[str, Any] | None) -> T:
    """A frozen parameter dataclass from a catalog table; absent keys keep their defaults."""
    if isinstance(values, cls):
        return values
    if not isinstance(values, Mapping | None):
        raise InputError(f"{cls.__name__} must be a table of settings, not {values!r}")
    fields = {field.name for field in dataclasses.fields(typing.cast("Any", cls))}
    _refuse_unknown(values or {}, fields, "setting")
    try:
        return msgspec.convert(values or {}, cls)
    except msgspec.ValidationError as error:
        raise InputError(f"bad setting: {error}") from error


def _find(named: Location | None) -> Path | None:
    if named := named or os.environ.get("FIREPROC_CATALOG"):
        return Path(named)
    return Path("fireproc.toml") if Path("fireproc.toml").is_file() else None


def _option_names(job: Callable[..., Any]) -> set[str]:
    names = set()
    for parameter in inspect.signature(job).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            (typed_dict,) = typing.get_args(parameter.annotation)
            names |= set(typed_dict.__annotations__)
        elif parameter.kind is parameter.KEYWORD_ONLY:
            names.add(parameter.name)
    return names - {"catalog"}


def _options_for(path: Path, job: str, names: set[str]) -> dict[str, Any]:
    try:
        catalog = _underscored(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"cannot read the catalog {path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"the catalog {path} is not TOML in UTF-8: {error}") from error
    _refuse_unknown(catalog, SHARED_KEYS | names | set(JOBS), f"key in {path}")
    if not isinstance(catalog.get(job, {}), dict):
        raise InputError(f"{job!r} in {path} must be a table: write [{job}] above that job's keys")
    own = _underscored(catalog.get(job, {}))
    _refuse_unknown(own, names, f"key under [{job}] in {path}")
    options = _overlay({key: value for key, value in catalog.items() if key in names}, own)
    return {key: _anchored(key, value, path) if key in PATH_KEYS else value for key, value in options.items()}


def _overlay(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    displaced: set[str] = set()
    for one, other in ALTERNATIVES:
        displaced |= (other if one & above.keys() else set()) | (one if other & above.keys() else set())
    return {key: value for key, value in below.items() if key not in displaced} | above


def _anchored(key: str, value: Any, catalog: Path) -> Any:
    if isinstance(value, list):
        return [_anchored(key, item, catalog) for item in value]
    if not isinstance(value, str):
        raise InputError(f"{key} in {catalog} must be a path in quotes, not {value!r}")
    return value if is_remote(value) else str(catalog.parent / Path(value).expanduser())


def _underscored(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}


def _refuse_unknown(given: Mapping[str, Any], valid: typing.AbstractSet[str], what: str) -> None:
    for key in given:
        if key not in valid:
            raise unknown_name(what, key, valid)
