"""Logging a sweep's runs to Trackio or Weights & Biases, which share an interface."""

import contextlib
import importlib
import sys
from collections.abc import Mapping
from typing import Any

from dialect_hub.errors import DialectHubError, quoted

TRACKERS = ("trackio", "wandb")


class Tracker:
    """Sends settings and figures: no rows, no speakers and no paths of the data."""

    def __init__(self, name: str, project: str) -> None:
        if name not in TRACKERS:
            raise DialectHubError(f"--track takes {quoted(TRACKERS)}, not '{name}'.")
        try:
            self._library = importlib.import_module(name)
        except ImportError as error:
            raise DialectHubError(
                f"{name} is not installed. Install dialect-hub with its [{name}] extra."
            ) from error
        self._name, self._options = name, dict[str, Any](project=project)
        if name == "wandb":  # by default it also sends the command line, the console and the host
            self._options["settings"] = self._library.Settings(
                console="off",
                disable_git=True,
                silent=True,
                x_disable_meta=True,
                x_disable_stats=True,
                x_save_requirements=False,
            )

    def log(self, name: str, settings: Mapping[str, Any], figures: Mapping[str, Any]) -> None:
        """One run. Figures for a number of joined utterances have that number as their step."""
        joins = sorted(int(level) for level in figures if level.isdigit())
        wholes = {
            f"{level}/{measure}": value
            for level, values in figures.items()
            for measure, value in values.items()
            if not level.isdigit()
        }
        try:
            with contextlib.redirect_stdout(sys.stderr):
                run = self._library.init(name=name, config=dict(settings), **self._options)
                if wholes:
                    run.log(wholes, step=0)
                for join in joins:
                    run.log({"test_join": join, **figures[str(join)]}, step=join)
                self._library.finish()
        except Exception as error:  # each library has its own, for logins and the network
            raise DialectHubError(
                f"{self._name} failed ({error}). Mend that or drop --track; finished runs are kept."
            ) from error
