"""Measuring a system on speakers that it has not seen."""
