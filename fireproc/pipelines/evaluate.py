"""Score a job's output against the truth."""

from importlib import import_module
from typing import Any

from fireproc.errors import unknown_name

SUBJECTS = ("masks", "cubes", "fires", "registry")


def evaluate(subject: str, **options: Any) -> Any:
    """Score one of the `SUBJECTS`. The options are those of `fireproc.pipelines.evaluate_<subject>`."""
    if subject not in SUBJECTS:
        raise unknown_name("subject", str(subject), SUBJECTS)
    return getattr(import_module(f"fireproc.pipelines.evaluate_{subject}"), f"evaluate_{subject}")(**options)
