"""What is stored and shared: output folders, model files and cards."""

HUB_ID = r"\w[\w.-]*/[\w.-]+"
"""The pattern of a repository's id, ``owner/name``."""
