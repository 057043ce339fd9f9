"""Word stress for Slovene and other languages in which any syllable may carry it."""

from dialect_hub.stress.evaluation import evaluate
from dialect_hub.stress.lexicons import load_lexicon
from dialect_hub.stress.marker import StressMarker, Word
from dialect_hub.stress.persistence import STRESS_MODEL
from dialect_hub.stress.texts import is_conllu
from dialect_hub.stress.training import train

__all__ = ["STRESS_MODEL", "StressMarker", "Word", "evaluate", "is_conllu", "load_lexicon", "train"]
