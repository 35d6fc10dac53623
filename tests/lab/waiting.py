"""Waiting for a condition."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Long enough for a machine that is busy with other work: no test measures time.
TIMEOUT_SECONDS = 300


class LabError(Exception):
    """The lab could not do what it was asked."""


def until(probe: Callable[[], T | None], what: str, seconds: float = TIMEOUT_SECONDS) -> T:
    """Return the first true result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise LabError(f"gave up after {seconds} s waiting for {what}")
        time.sleep(0.2)
    return result
