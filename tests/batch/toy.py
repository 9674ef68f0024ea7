"""A Work whose items say what to do, and a job that runs it."""

import ctypes
import json
import os
import signal
import time
from dataclasses import dataclass, replace
from pathlib import Path

from fireproc.batch.work import Batch
from fireproc.errors import InputError, StorageError
from fireproc.pipelines.run import start_run
from fireproc.store.files import read_bytes
from fireproc.store.provenance import fingerprint

GROUPS = [[f"{letter}{index}" for index in range(3)] for letter in "abcdef"]
EXPECTED = [item.upper() for group in GROUPS for item in group]

spoilt_memory = False


@dataclass
class Toy:
    diary: Path
    """A line for each item begun, and one each time that the Work is unpickled."""

    def __setstate__(self, state):
        self.__dict__.update(state)
        self.note("loaded")

    def note(self, line):
        with self.diary.open("a") as diary:
            print(line, file=diary)

    def lines(self):
        return self.diary.read_text().splitlines() if self.diary.exists() else []

    def process(self, items):
        return map(self.one, items)

    def one(self, item):
        global spoilt_memory
        action, _, argument = item.partition(":")
        first_time = item not in self.lines()
        self.note(item)
        if action == "crash" or spoilt_memory or (action == "crash-once" and first_time):
            ctypes.string_at(0)
        if action == "kill" or (action == "kill-once" and first_time):
            os.kill(os.getpid(), signal.SIGKILL)
        if action == "offline" or (action == "offline-once" and first_time):
            raise StorageError("the network is down")
        match action:
            case "spoil":
                spoilt_memory = True
            case "hang":
                ctypes.PyDLL(None).sleep(600)  # holding the GIL, as a stuck native library does
            case "exit":
                os._exit(3)
            case "sleep":
                time.sleep(float(argument.partition(":")[0]))
            case "print":
                os.write(1, b"noise from a library\n")
            case "bug":
                return 1 / 0
            case "refuse":
                raise InputError("the options are wrong")
            case "env":
                time.sleep(0.3)
                return os.environ.get(argument.partition(":")[0])
        return item.upper()

    def failed(self, item, reason):
        return f"{item} failed: {reason}"

    def encode(self, results):
        return json.dumps(list(results)).encode()


def plan(run, groups):
    return [Batch(run.part("toy", f"{fingerprint(items)}.json"), items) for items in groups]


def decode(url):
    return json.loads(read_bytes(url))


def toy_job(toy, groups, inputs=(), **options):
    with start_run("toy", options) as run:
        batches = plan(run, groups)
        run.map(toy, batches, "toy", inputs)
        return None if run.dry_run else [result for batch in batches for result in run.read(batch, decode)]


def cards_used(toy, **options):
    with start_run("toy", options) as run:
        run.execution = replace(run.execution, gpus=2)
        run.map(toy, batches := plan(run, [[f"env:CUDA_VISIBLE_DEVICES:{index}"] for index in range(6)]), "toy")
    return {card for batch in batches for card in decode(batch.part)}
