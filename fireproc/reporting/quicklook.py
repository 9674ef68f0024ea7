"""A picture of one scene: its heat beside what the detector made of it."""

import io
from dataclasses import dataclass

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from fireproc.grid import wrap_longitude
from fireproc.reporting.basemap import outline_rings
from fireproc.reporting.colours import COLOURS
from fireproc.scenes.raster import Raster

_MOST_PIXELS_ACROSS = 1100
_GRATICULE_POINTS = 150
_STATES = {
    "no data": "#59636e",
    "sea": "#a9c7e0",
    "not searched": "#c9cbc4",
    "cloud": "#ffffff",
    "clear land": "#7fa872",
}


@dataclass(frozen=True)
class Look:
    """The images have the raster's shape."""

    raster: Raster
    bt07: np.ndarray
    land: np.ndarray
    inside: np.ndarray
    clear: np.ndarray
    hotspots: np.ndarray
    """With the fields `latitude`, `longitude` and `frp`."""
    outline: shapely.Geometry | None


def draw_look(look: Look, title: str, subtitle: str, record: str) -> bytes:
    """A PNG that carries the provenance `record`."""
    raster = look.raster
    step = -(-max(raster.shape) // _MOST_PIXELS_ACROSS)
    bt07, land, inside, clear = (image[::step, ::step] for image in (look.bt07, look.land, look.inside, look.clear))
    extent = (-step / 2, (land.shape[1] - 0.5) * step, (land.shape[0] - 0.5) * step, -step / 2)
    # A degree of longitude is shorter than one of latitude.
    aspect = 1 if raster.crs else 1 / max(np.cos(np.radians(raster.y + raster.y_step * raster.rows / 2)), 0.2)
    height = float(np.clip(5.9 * aspect * raster.rows / raster.columns, 2.5, 8))
    figure = Figure((12.4, height + 1.9), layout="compressed")
    figure.suptitle(f"{title}\n{subtitle}", parse_math=False, fontsize=13)
    heat, verdict = figure.subplots(1, 2, subplot_kw={"facecolor": _STATES["no data"]})

    coldest, hottest = np.nanpercentile(bt07, [0.5, 99.9])
    shown = heat.imshow(bt07, "gray_r", aspect=aspect, extent=extent, vmin=coldest, vmax=hottest)
    figure.colorbar(shown, location="bottom", label="Brightness temperature at 3.9 µm (K)", shrink=0.7, aspect=35)
    if land.any() and not land.all() and min(land.shape) > 1:
        heat.contour(
            *(step * np.arange(size) for size in land.shape[::-1]), land, [0.5], colors="#e0a800", linewidths=0.5
        )

    state = np.select([np.isnan(bt07), ~land, ~inside, ~clear], [0, 1, 2, 3], 4)
    colours = ListedColormap(list(_STATES.values()))
    verdict.imshow(state, colours, aspect=aspect, extent=extent, vmin=0, vmax=4, interpolation="nearest")
    row, column = raster.index(look.hotspots["latitude"], look.hotspots["longitude"])
    sizes = 16 + 4 * np.sqrt(np.nan_to_num(look.hotspots["frp"]).clip(0, 1000))
    marks = verdict.scatter(
        column, row, sizes, COLOURS["fire"], edgecolors="#3a0d02", linewidths=0.5, label="hotspot", zorder=3
    )
    key = [
        Patch(facecolor=colour, edgecolor="#8793a1", label=name)
        for number, (name, colour) in enumerate(_STATES.items())
        if number in state
    ]
    verdict.legend(
        handles=[marks, *key] if len(row) else key,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=6,
        frameon=False,
        handlelength=1,
        handletextpad=0.4,
        columnspacing=1,
    )

    for axes in (heat, verdict):
        _draw_graticule(axes, raster)
        for ring in outline_rings(shapely.segmentize(look.outline, 0.1)):  # a box's sides curve in the view
            axes.plot(*raster.index(ring[:, 1], ring[:, 0])[::-1], color="#1d2733", linewidth=1)
        axes.set(xticks=[], yticks=[], xlim=extent[:2], ylim=extent[2:])
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110, metadata={"fireproc": record, "Title": f"{title}. {subtitle}"})
    return png.getvalue()


def _draw_graticule(axes: Axes, raster: Raster) -> None:
    rows, columns = (np.linspace(-0.5, size - 0.5, _GRATICULE_POINTS) for size in raster.shape)
    latitude, longitude = np.broadcast_arrays(*raster.locate(rows[:, None], columns[None, :]))
    for degrees, sides in ((latitude, "NS"), (longitude, "EW")):
        levels = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(np.nanmin(degrees), np.nanmax(degrees))
        lines = axes.contour(columns, rows, degrees, levels, colors="#2f5d9e", linewidths=0.4, linestyles="solid")
        wrapped = wrap_longitude(np.array(levels))
        names = {level: f"{abs(one):g}°{sides[int(one < 0)]}" for level, one in zip(levels, wrapped, strict=True)}
        for label in axes.clabel(lines, fmt=names, fontsize=8):
            label.set_path_effects([withStroke(linewidth=2, foreground="white")])
