"""A classifier of a speech encoder's frames."""

from dialect_hub.systems.encoder.system import EncoderSystem

__all__ = ["EncoderSystem"]
