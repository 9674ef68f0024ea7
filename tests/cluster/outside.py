"""`dask scheduler` and `dask worker` as separate processes on loopback, from the installed wheel and each in a
working folder of its own.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import psutil

from tests.servers import LOOPBACK, free_ports, listens, wait_until

PRIVATE = ["--host", LOOPBACK, "--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard"]


@cache
def installed_package():
    """A folder that holds fireproc as its wheel installs it, so that a file which the wheel lacks is missed."""
    folder = tempfile.TemporaryDirectory(prefix="fireproc-wheel-")
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]
    checkout = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", folder.name, checkout], check=True)
    return folder


class OutsideCluster(ExitStack):
    def __init__(self, folder, environment=None, protocol="tcp"):
        super().__init__()
        self.folder = folder
        self.environment = environment or {}
        self.protocol = protocol
        (self.port,) = free_ports(1)
        self.address = f"{protocol}://{LOOPBACK}:{self.port}"
        self.workers = []

    def start(self, *words, environment=None, program=(sys.executable, "-m")):
        """Run `python -m WORDS`; its output goes to the file `.log`."""
        self.folder.mkdir(parents=True, exist_ok=True)
        home = Path(tempfile.mkdtemp(dir=self.folder))
        settings = os.environ | {"TMPDIR": str(home)} | self.environment | (environment or {})
        settings["PYTHONPATH"] = os.pathsep.join(filter(None, [settings.get("PYTHONPATH"), installed_package().name]))
        with (home / "log").open("w") as log:
            process = psutil.Popen(
                [*program, *map(str, words)],
                cwd=home,
                env=settings,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        process.log = home / "log"
        self.callback(end, process)
        return process

    def _dask(self, *words, environment=None):
        return self.start("dask", *words, "--protocol", self.protocol, *PRIVATE, environment=environment)

    def start_scheduler(self):
        self.scheduler = self._dask("scheduler", "--port", self.port)
        wait_until(lambda: listens(self.port))

    def add_worker(self, *flags, threads=1, environment=None):
        words = ["worker", self.address, "--no-nanny", "--nthreads", threads, *flags]
        self.workers.append(worker := self._dask(*words, environment=environment))
        return worker

    def remove_workers(self):
        while self.workers:
            end(self.workers.pop())

    def restart(self):
        """Dask's workers end with their scheduler, so they are started again as a service manager would."""
        count = len(self.workers)
        end(self.scheduler)
        self.remove_workers()
        self.start_scheduler()
        for _ in range(count):
            self.add_worker()


def end(process):
    """Kill a process and its children, as losing their machine would."""
    with suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def has_joined(worker):
    return "Registered to" in worker.log.read_text()
