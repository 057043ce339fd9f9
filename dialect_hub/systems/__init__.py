"""The classifiers. They are scikit-learn estimators, and know nothing of files or the Hub."""

from dialect_hub.systems.base import SYSTEMS, System
from dialect_hub.systems.catalogue import PRESETS, make_system
from dialect_hub.systems.encoder import EncoderSystem
from dialect_hub.systems.fusion import FusionSystem
from dialect_hub.systems.gmm import GMMSystem, GMMTokenSystem
from dialect_hub.systems.location import LocationSystem, ProfileSystem
from dialect_hub.systems.ngram import NGramSystem
from dialect_hub.systems.phone_states import PhoneStateSystem
from dialect_hub.systems.prlm import PRLMSystem

__all__ = [
    "PRESETS",
    "SYSTEMS",
    "EncoderSystem",
    "FusionSystem",
    "GMMSystem",
    "GMMTokenSystem",
    "LocationSystem",
    "NGramSystem",
    "PRLMSystem",
    "PhoneStateSystem",
    "ProfileSystem",
    "System",
    "make_system",
]
