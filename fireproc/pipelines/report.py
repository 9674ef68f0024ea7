"""`report`: an output folder as one HTML page."""

import logging
from dataclasses import replace
from importlib import import_module

from fireproc.errors import InputError
from fireproc.reporting.page import Section, render_page
from fireproc.store.files import Location, join, redact, resolve, write_bytes
from fireproc.store.listing import list_files

# The files that give each section, in the order of the tabs. A module is imported only if its section is wanted.
SECTIONS = {
    "screening": ("screened.parquet",),
    "registry": ("sources.parquet",),
    "detection": ("coverage.nc",),  # a hotspots.parquet may be the user's own
    "landcover": ("landcover.tif", "accuracy.json"),
    "segmentation": ("segments.parquet",),
}

summary = logging.getLogger("fireproc.summary")


def report(folder: Location, *, out: Location | None = None) -> str:
    """Write a page on the results in `folder` or, if it has none, in its subfolders, and return the page's path.

    The page is `report.html` in `folder` unless `out` names another file.

    >>> fireproc.report("registry")  # doctest: +SKIP
    """
    top = resolve(folder)
    url = join(top, "report.html") if out is None else resolve(out)
    if not url.lower().endswith((".html", ".htm")):
        raise InputError(f"--out {out} must name a file that ends in .html")
    wanted = _find_sections(top)
    sections = []
    for name, home in wanted:
        section: Section = import_module(f"fireproc.reporting.{name}").section(home)
        if sum(name == other for other, _ in wanted) > 1:
            section = replace(section, title=f"{section.title}: {home.rpartition('/')[2]}")
        sections.append(section)
    write_bytes(url, render_page(redact(top).rpartition("/")[2], sections).encode(errors="replace"))
    summary.info(f"The report is {redact(url)}")
    return url


def _find_sections(top: str) -> list[tuple[str, str]]:
    """Each section's name and folder."""
    names = {name for files in SECTIONS.values() for name in files}
    entries = list_files(top, names.__contains__, lambda _: False)
    if entries and entries[0].url == top:
        raise InputError(f"{redact(top)} is a file: name the folder that holds it")
    entries = entries or list_files(top, names.__contains__, lambda folder: folder.rpartition("/")[0] == top)
    found = dict.fromkeys(
        (section, entry.url.rpartition("/")[0])
        for section, files in SECTIONS.items()
        for entry in entries
        if entry.name in files
    )
    if not found:
        raise InputError(
            f"{redact(top)} holds nothing to report: name the --out folder of detect, mine, screen, classify or segment"
        )
    return list(found)
