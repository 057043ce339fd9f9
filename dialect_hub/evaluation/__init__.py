"""Measuring systems on speakers that they have not seen, and searching for their settings."""
