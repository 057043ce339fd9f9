"""The errors that users can put right, and the wording they share."""

from collections.abc import Iterable


class DialectHubError(Exception):
    """Bad input or a bad setting. The message names the cause and the remedy."""


class InputError(DialectHubError, ValueError):
    """An estimator was given data of a kind that it does not take."""


class AudioError(DialectHubError):
    """One recording cannot be decoded. A corpus run lists it and goes on."""


class UnknownSymbolsError(DialectHubError):
    """A transcription is not written in the symbols that a model was trained on."""

    def __init__(self, unit: str = "symbols") -> None:
        self.unit = unit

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
