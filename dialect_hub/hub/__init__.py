"""Everything that goes over the network: downloads, pushes, what may leave, and the Space."""
