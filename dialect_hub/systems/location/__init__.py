"""Learning where speakers come from."""

from dialect_hub.systems.location.grid import Locations
from dialect_hub.systems.location.profiles import ProfileSystem
from dialect_hub.systems.location.system import LocationSystem

__all__ = ["LocationSystem", "Locations", "ProfileSystem"]
