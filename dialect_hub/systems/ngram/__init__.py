"""The n-gram system: counting, weighting, and the classifiers."""

from dialect_hub.systems.ngram.system import NGramSystem

__all__ = ["NGramSystem"]
