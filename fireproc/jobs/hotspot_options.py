"""Flags of the jobs that read hotspot tables."""

import click

from fireproc.jobs.options import group

table_options = group(
    click.option("--column", multiple=True, metavar="ROLE=HEADING", help="Name a table's column: latitude=Breite."),
    click.option("--encoding", metavar="NAME", help="Encoding of text tables. [default: recognised]"),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="For dates such as 01/02/2024."),
)

hotspot_options = group(
    click.option("--hotspots", multiple=True, metavar="PATH", help="Hotspot table, folder, glob or URL. Repeats."),
    table_options,
    click.option("--pixel-km", type=float, metavar="KM", help="Pixel size for tables that name no sensor."),
    click.option("--sites", metavar="FILE", help="Known sites, as a table or GIS layer."),
    click.option("--never-screen", metavar="FILE", help="Places where every hotspot stays a fire."),
)
