"""Makes files named in the environment crash or hang the sandbox that opens them, and logs every opening.

Python runs this at start-up when its folder is on PYTHONPATH, so the product needs no hook for the tests.
"""

import ctypes
import json
import os
import sys
import time
from pathlib import Path


def plant(log, inputs, crash, hang, pause, gdal):
    def opening(event, arguments):
        if event == "open" and (path := str(arguments[0])).startswith(inputs):
            with Path(log).open("a") as lines:
                print(path, file=lines)
            time.sleep(pause)
            if path == crash:
                ctypes.string_at(0)
            if path == hang:
                ctypes.PyDLL(None).sleep(3600)  # holding the GIL, as a stuck native library does

    sys.addaudithook(opening)
    if gdal:  # which opens files out of Python's sight
        import rasterio

        plain = rasterio.open
        rasterio.open = lambda *arguments, **options: opening("open", arguments) or plain(*arguments, **options)


if "fireproc.batch.sandbox_main" in sys.orig_argv:
    plant(**json.loads(os.environ["PLANTED"]))
