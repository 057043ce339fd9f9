"""Decoding recordings and cutting them at pauses."""

from dialect_hub.audio.cutting import Piece, Span, cut
from dialect_hub.audio.decoding import SAMPLE_RATE, Samples, decode, is_audio, stated_seconds

__all__ = ["SAMPLE_RATE", "Piece", "Samples", "Span", "cut", "decode", "is_audio", "stated_seconds"]
