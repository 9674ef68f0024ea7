"""Calling a job's function from the command line."""

import logging
import signal
import sys
from typing import Any

import click

import fireproc
from fireproc.errors import FireprocError


def run_job(name: str, *arguments: Any, **flags: Any) -> None:
    """Call `fireproc.<name>` with the flags that were given, so that the catalog can fill in the others."""
    warnings = logging.StreamHandler()
    # Dask logs a traceback for each fault that the job rides out, or reports itself in one line.
    warnings.addFilter(lambda record: not record.name.startswith("distributed"))
    logging.basicConfig(format="%(levelname)s: %(message)s", handlers=[warnings])
    summary = logging.getLogger("fireproc.summary")
    summary.setLevel(logging.INFO)
    summary.propagate = False
    summary.handlers = [logging.StreamHandler(sys.stdout)]
    given = {flag: value for flag, value in flags.items() if value is not None and value != ()}
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # how Slurm and Kubernetes say Ctrl-C
    try:
        getattr(fireproc, name)(*arguments, **given)
    except FireprocError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        click.echo("\nStopped. Finished work is kept: run the same command again to go on.", err=True)
        sys.exit(1)
