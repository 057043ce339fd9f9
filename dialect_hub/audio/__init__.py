"""Decoding recordings and cutting them at pauses."""

from dialect_hub.audio.cutting import Piece, Span, cut
from dialect_hub.audio.decoding import AUDIO_SUFFIXES, SAMPLE_RATE, Samples, decode, stated_seconds

__all__ = [
    "AUDIO_SUFFIXES",
    "SAMPLE_RATE",
    "Piece",
    "Samples",
    "Span",
    "cut",
    "decode",
    "stated_seconds",
]
