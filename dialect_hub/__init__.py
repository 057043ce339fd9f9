"""Tell which dialect someone speaks.

Names are imported on first use, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from dialect_hub.api.answers import Identification, Verification
    from dialect_hub.api.assessment import evaluate
    from dialect_hub.api.identifier import DialectIdentifier
    from dialect_hub.api.preparation import Preparation, prepare
    from dialect_hub.api.training import train
    from dialect_hub.api.transcription import transcribe
    from dialect_hub.errors import AudioError, DialectHubError
    from dialect_hub.partition import SpeakerFolds
    from dialect_hub.recognizers.recognizer import Recognizer

_HOMES = {
    "AudioError": "errors",
    "DialectHubError": "errors",
    "DialectIdentifier": "api.identifier",
    "Identification": "api.answers",
    "Preparation": "api.preparation",
    "Recognizer": "recognizers.recognizer",
    "SpeakerFolds": "partition",
    "Verification": "api.answers",
    "evaluate": "api.assessment",
    "prepare": "api.preparation",
    "train": "api.training",
    "transcribe": "api.transcription",
}
__all__ = [
    "AudioError",
    "DialectHubError",
    "DialectIdentifier",
    "Identification",
    "Preparation",
    "Recognizer",
    "SpeakerFolds",
    "Verification",
    "evaluate",
    "prepare",
    "train",
    "transcribe",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dialect_hub' has no attribute '{name}'")
    return getattr(importlib.import_module(f"dialect_hub.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
