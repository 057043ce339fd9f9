"""A small corpus of synthetic speech, for trying the toolkit without data."""
