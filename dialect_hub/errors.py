"""The errors that users can put right, and the wording they share."""

import re
from collections.abc import Iterable

_ARGUMENTS = {
    "audio-root": "audio_roots",
    "column": "columns",
    "no-states": "states=False",
    "set": "settings",
    "try": "space",
}


class DialectHubError(Exception):
    """Bad input or a bad setting. The message names the cause and the remedy.

    A remedy may name an option of the command line. A traceback then adds its name in Python.
    """

    def __init__(self, *message: object) -> None:
        super().__init__(*message)
        options = dict.fromkeys(re.findall(r"(?<![\w-])--([a-z][a-z-]+)", str(self)))
        names = [
            f"--{one} is the argument {_ARGUMENTS.get(one, one.replace('-', '_'))}"
            for one in options
        ]
        if names:
            self.add_note(f"In Python, {', '.join(names)}.")


class InputError(DialectHubError, ValueError):
    """An estimator was given data of a kind that it does not take."""


class AudioError(DialectHubError):
    """One recording cannot be decoded. A corpus run lists it and goes on."""


class UnknownSymbolsError(DialectHubError):
    """A transcription is not written in the symbols that a model was trained on."""

    def __init__(self, unit: str = "symbols") -> None:
        self.unit = unit
        super().__init__(unit)

    def __str__(self) -> str:
        return (
            f"Most of these {self.unit} are unknown to the model. "
            "Use the recognizer or the spelling that it was trained on."
        )


def quoted(values: Iterable[object], limit: int = 8) -> str:
    """Quote the first few values for a message, and count the rest."""
    items = [repr(str(value)) for value in values]
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest
