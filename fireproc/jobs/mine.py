"""`fireproc mine`"""

from typing import Any

import click

from fireproc.jobs.command import run_job
from fireproc.jobs.hotspot_options import hotspot_options
from fireproc.jobs.options import command, landcover_options, method_option, run_options, scene_options


@command
@scene_options
@hotspot_options
@landcover_options
@method_option
@click.option("--update", metavar="FILE", help="An earlier registry whose ids to keep. [default: the one in --out]")
@run_options
def main(**flags: Any) -> None:
    """Mine years of scenes or hotspots into a registry of fixed, periodic and recurring heat sources.

    \b
    Examples:
      fireproc mine --years 2019-2023 --hotspots firms/ --out registry
      fireproc mine --years 2019-2023 --scenes ptree/ --region hunan.geojson --out registry
    """
    run_job("mine", **flags)


if __name__ == "__main__":
    main()
