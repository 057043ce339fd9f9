"""Tell which dialect someone speaks.

Names are imported on first use, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from dialect_hub.api.answers import Identification, Verification
    from dialect_hub.api.assessment import evaluate
    from dialect_hub.api.explanations import Explanation
    from dialect_hub.api.identifier import DialectIdentifier
    from dialect_hub.api.preparation import Preparation, prepare
    from dialect_hub.api.publishing import push
    from dialect_hub.api.reports import report
    from dialect_hub.api.sweeping import sweep
    from dialect_hub.api.training import train
    from dialect_hub.api.transcription import transcribe
    from dialect_hub.api.tuning import Tuning, tune
    from dialect_hub.app.serving import serve, space
    from dialect_hub.errors import AudioError, DialectHubError
    from dialect_hub.experiments.spaces import Range
    from dialect_hub.partition import SpeakerFolds
    from dialect_hub.recognizers.recognizer import Recognizer
    from dialect_hub.reporting.page import Report

_HOMES = {
    "AudioError": "errors",
    "DialectHubError": "errors",
    "DialectIdentifier": "api.identifier",
    "Explanation": "api.explanations",
    "Identification": "api.answers",
    "Preparation": "api.preparation",
    "Range": "experiments.spaces",
    "Recognizer": "recognizers.recognizer",
    "Report": "reporting.page",
    "SpeakerFolds": "partition",
    "Tuning": "api.tuning",
    "Verification": "api.answers",
    "evaluate": "api.assessment",
    "prepare": "api.preparation",
    "push": "api.publishing",
    "report": "api.reports",
    "serve": "app.serving",
    "space": "app.serving",
    "sweep": "api.sweeping",
    "train": "api.training",
    "transcribe": "api.transcription",
    "tune": "api.tuning",
}
__all__ = [
    "AudioError",
    "DialectHubError",
    "DialectIdentifier",
    "Explanation",
    "Identification",
    "Preparation",
    "Range",
    "Recognizer",
    "Report",
    "SpeakerFolds",
    "Tuning",
    "Verification",
    "evaluate",
    "prepare",
    "push",
    "report",
    "serve",
    "space",
    "sweep",
    "train",
    "transcribe",
    "tune",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dialect_hub' has no attribute '{name}'")
    return getattr(importlib.import_module(f"dialect_hub.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
