"""Gaussian mixtures over cepstra. They need no recognizer and no download."""

from dialect_hub.systems.gmm.system import GMMSystem
from dialect_hub.systems.gmm.tokenizer import GMMTokenSystem

__all__ = ["GMMSystem", "GMMTokenSystem"]
