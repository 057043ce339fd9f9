"""The classifiers. They are scikit-learn estimators, and know nothing of files or the Hub."""

from dialect_hub.systems.base import System
from dialect_hub.systems.catalogue import PRESETS, SYSTEMS, make_system
from dialect_hub.systems.ngram import NGramSystem

__all__ = ["PRESETS", "SYSTEMS", "NGramSystem", "System", "make_system"]
