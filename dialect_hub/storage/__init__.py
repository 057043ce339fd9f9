"""This disk: output folders, skops files, cards and the cache."""

import re

HUB_ID = r"\w[\w.-]*/[\w.-]+"
"""The pattern of a repository's id, ``owner/name``."""


def is_local(recognizer: str) -> bool:
    """Whether a recognizer's stored name stands for a folder, which others do not have."""
    return not re.fullmatch(rf"\w+|{HUB_ID}", recognizer)
