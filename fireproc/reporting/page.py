"""One HTML file from sections of panels. It holds its scripts and data, and its policy lets it load nothing else."""

import base64
import gzip
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any, Literal, NamedTuple

import jinja2
import msgspec
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from fireproc import __version__
from fireproc.reporting.colours import COLOURS

_ASSETS = files("fireproc.reporting") / "assets"


class Tile(NamedTuple):
    """A headline figure."""

    label: str
    value: int | str
    colour: str | None = None


@dataclass(frozen=True)
class Panel:
    kind: Literal["figure", "listing", "source", "gallery", "picture"]
    """Which function of the page's scripts draws it."""
    title: str
    content: Mapping[str, Any]
    caption: str = ""
    width: int = 12
    """In twelfths of the page."""


@dataclass(frozen=True)
class Section:
    """What one job wrote."""

    title: str
    lead: str
    simulated: bool
    tiles: Sequence[Tile]
    panels: Sequence[Panel]
    notes: Sequence[str] = field(default_factory=list)
    """What a reader must know before trusting the figures."""


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def render_page(name: str, sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    # Packed, the data take a third of the room, and no text in them can end their element.
    data = {"colours": COLOURS, "sections": [section.panels for section in sections]}
    packed = gzip.compress(msgspec.json.encode(data, enc_hook=lambda array: array.tolist()), 5, mtime=0)
    scripts = [get_plotlyjs(), *(_asset(f"{script}.js") for script in ("figures", "listing", "source", "page"))]
    return environment.from_string(_asset("page.html")).render(
        name=name,
        sections=sections,
        style=Markup(_asset("page.css")),
        scripts=map(Markup, scripts),
        data=Markup(base64.b64encode(packed).decode()),
        made=f"fireproc {__version__}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")
