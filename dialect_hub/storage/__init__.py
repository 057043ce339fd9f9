"""What every stored dataset and model is made of: output folders, skops files and cards."""

import re

HUB_ID = r"\w[\w.-]*/[\w.-]+"
"""The pattern of a repository's id, ``owner/name``."""


def is_local(recognizer: str) -> bool:
    """Whether a recognizer's stored name stands for a folder, which others do not have."""
    return recognizer != "pocketsphinx" and not re.fullmatch(HUB_ID, recognizer)
