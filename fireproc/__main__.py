"""The `fireproc` command: each job in `fireproc.jobs` under its name."""

from importlib import import_module

import click

from fireproc import JOBS, __version__


class JobGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(JOBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"fireproc.jobs.{cmd_name}").main if cmd_name in JOBS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Jobs"):
            formatter.write_dl(list(JOBS.items()))


@click.group(cls=JobGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Batch work on wildfire imagery with Dask.

    \b
    Example:
      fireproc mine --years 2019-2023 --hotspots firms/ --out registry
    """


if __name__ == "__main__":
    main()
