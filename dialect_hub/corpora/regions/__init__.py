"""Dialect regions from postal codes."""
