"""What systems read of audio, and the one resumable way in which all of it is computed."""

from dialect_hub.features.base import FEATURES, Feature
from dialect_hub.features.cepstra import Cepstra
from dialect_hub.features.frames import Frames
from dialect_hub.features.phones import Phones

__all__ = ["FEATURES", "Cepstra", "Feature", "Frames", "Phones"]
