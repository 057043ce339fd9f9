"""Comparing many settings on held-out speakers: cross-validation, tuning and sweeps."""
