"""Importing a library without the heavy one that it would pull in and never use."""

import contextlib
import importlib
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def hide_module(module: str) -> Iterator[None]:
    """Make a module look absent for a moment, unless it is loaded already."""
    if module in sys.modules:
        yield
        return
    sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[module]


def import_evaluate() -> None:
    """Import ``evaluate`` without transformers, for a process that never needs its pipelines."""
    with hide_module("transformers"):
        importlib.import_module("evaluate")
