"""`fireproc screen`"""

from typing import Any

import click

from fireproc.jobs.command import run_job
from fireproc.jobs.hotspot_options import hotspot_options
from fireproc.jobs.options import command, landcover_options, run_options, scene_options


@command
@click.option("--registry", metavar="FILE", help="The sources.parquet that mine wrote, or its folder.")
@hotspot_options
@scene_options
@landcover_options
@click.option("--method", type=click.Choice(["default", "paper"]), help="How to detect in scenes. [default: as mined]")
@run_options
def main(**flags: Any) -> None:
    """Label new hotspots as fires or known sources, and group the fires into events. No hotspot is dropped.

    \b
    Example:
      fireproc screen --registry registry/sources.parquet --hotspots today.csv --out screened
    """
    run_job("screen", return_table=False, **flags)


if __name__ == "__main__":
    main()
