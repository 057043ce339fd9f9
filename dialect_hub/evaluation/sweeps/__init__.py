"""Running every combination of some settings, into one table."""
