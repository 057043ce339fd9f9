"""Whisper's encoder, from a piece of speech to its frames. Only ``padded`` imports torch."""
