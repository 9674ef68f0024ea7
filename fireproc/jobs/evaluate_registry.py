from typing import Any

import click

from fireproc.jobs.command import run_job


@click.command()
@click.option("--registry", metavar="FILE", help="sources.parquet from mine, or its folder.")
@click.option("--truth", metavar="FILE", help="truth.parquet from simulate.")
def registry(**flags: Any) -> None:
    """Score a registry mined from a simulated archive against what was planted.

    \b
    Example:
      fireproc evaluate registry --registry demo/registry --truth demo/simulated/truth.parquet
    """
    run_job("evaluate", "registry", **flags)
