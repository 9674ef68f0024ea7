"""Makes files named in the environment crash or hang whichever process opens them, and logs each opening in a batch.

Python runs this at start-up when its folder is on PYTHONPATH, so the product needs no hook for the tests.
"""

import ctypes
import importlib
import json
import os
import sys
import time
import traceback
from pathlib import Path


def plant(log, inputs, crash, hang, pause, native, sound_header):
    def opening(event, arguments):
        if event == "open" and (path := str(arguments[0])).startswith(inputs):
            if any(frame.f_code.co_name in ("run_batch", "run_item") for frame, _ in traceback.walk_stack(None)):
                with Path(log).open("a") as lines:
                    print(path, file=lines)
                time.sleep(pause)
            elif sound_header:
                return
            if path == crash:
                ctypes.string_at(0)
            if path == hang:
                ctypes.PyDLL(None).sleep(3600)  # holding the GIL, as a stuck native library does

    def watched(plain):
        return lambda *arguments, **options: opening("open", arguments) or plain(*arguments, **options)

    sys.addaudithook(opening)
    for function in native:  # which opens files out of Python's sight
        module, _, name = function.rpartition(".")
        library = importlib.import_module(module)
        setattr(library, name, watched(getattr(library, name)))


plant(**json.loads(os.environ["PLANTED"]))
