"""Timing, memory and table printing for the benchmarks."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage
from typing import NamedTuple

import psutil

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float
    """Of the largest single process."""
    total_peak_mb: float
    """Of all processes together."""


def cpu_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of some calls, after one to warm up."""
    function()
    times = []
    for _ in range(repeats):
        started = time.process_time()
        function()
        times.append(time.process_time() - started)
    return min(times)


def command_cost(*words: object) -> Cost:
    """Run `python WORDS`, start-up included."""
    before, started = getrusage(RUSAGE_CHILDREN), time.perf_counter()
    peak = total_peak = 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen([sys.executable, *map(str, words)], stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = [member.memory_info().rss for member in (process, *process.children(recursive=True))]
                peak, total_peak = max(peak, *sizes), max(total_peak, sum(sizes))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.1)
        wall, after = time.perf_counter() - started, getrusage(RUSAGE_CHILDREN)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{words} failed:\n{log.read()[-2000:]}")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(wall, cpu, peak / 1e6, total_peak / 1e6)


def job_cost(job: str, *flags: object) -> Cost:
    return command_cost("-m", f"fireproc.jobs.{job}", *flags)


def print_table(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    """Print rows as a Markdown table."""

    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return str(value)

    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, ["---"] * len(headings), *([cell(row.get(name, "")) for name in headings] for row in rows)]
    print(f"\n## {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
