"""Several systems as one, with probabilities that suit the amount of speech."""

from dialect_hub.systems.fusion.system import FusionSystem

__all__ = ["FusionSystem"]
