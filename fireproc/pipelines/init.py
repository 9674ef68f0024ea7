"""`init`: a commented catalog for the files that a user has."""

import logging
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from fireproc.errors import InputError, StorageError
from fireproc.hotspots.headings import TableOptions
from fireproc.pipelines.init_catalog import DESCRIPTIONS, Catalog
from fireproc.pipelines.init_survey import survey
from fireproc.store.files import Location, is_remote, resolve

DEFAULT_CATALOG = "fireproc.toml"

summary = logging.getLogger("fireproc.summary")


def init(
    *paths: Location,
    out: Location = DEFAULT_CATALOG,
    timezone: str | None = None,
    column: Mapping[str, str] | Sequence[str] | str | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
) -> str:
    """Look at the files under `paths`, or else in the working folder, write a catalog for them, and return its path.

    An existing file is never replaced. The other options are those of `mine` for reading tables, and are kept in the
    catalog.

    >>> fireproc.init("data", timezone="Asia/Shanghai")  # doctest: +SKIP
    """
    url = resolve(out)
    if is_remote(url):
        raise InputError("a catalog is a local file: give --out fireproc.toml")
    taken = InputError(f"{url} exists, and is left as it is: name another file with --out")
    if Path(url).exists():
        raise taken
    tables = TableOptions.from_options(column, encoding, timezone, date_order, None)
    found = survey(paths or ["."], tables)
    catalog = Catalog(found, url.rpartition("/")[0] or "/")
    if not (commands := catalog.commands()):
        cause = "".join(f" ({catalog.shown(url)}: {why})" for url, why in found.unused[:1])
        raise InputError(f"found no scenes, hotspot tables, Sentinel-2 images or photos that can be used{cause}")
    text = catalog.text().encode(errors="replace")
    try:
        Path(url).parent.mkdir(parents=True, exist_ok=True)
        with Path(url).open("xb") as file:
            file.write(text)
    except FileExistsError:
        raise taken from None
    except OSError as error:
        raise StorageError(f"cannot write {url}: {error.strerror}") from error

    for kind, description in DESCRIPTIONS.items():
        if files := found.files[kind]:
            summary.info(f"{description}: {len(files):,} found, such as {catalog.shown(files[0].url)}")
    if found.unused:
        summary.info(
            f"Not used: {len(found.unused):,}, such as {catalog.shown(found.unused[0][0])}; the catalog says why."
        )
    flag = "" if url == resolve(DEFAULT_CATALOG) else f" --catalog {shlex.quote(str(out))}"
    summary.info(f"Wrote {url}. Read it, then try: {commands[0]}{flag}")
    return url
