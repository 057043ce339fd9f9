"""Remembering a model's speakers without listing them."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

PSEUDONYM = "p-"
"""With 16 hex digits after it, what ``push`` puts in place of an id."""


@dataclass(frozen=True)
class SeenSpeakers:
    """Salted hashes of speaker ids. They answer "was this one there?" and nothing else.

    ``complete`` says that every training row had an id.
    """

    salt: str
    hashes: list[str]
    complete: bool

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "SeenSpeakers":
        """Hash ids with a new salt, so that two models do not reveal the speakers they share."""
        salt = secrets.token_hex(16)
        speakers = rows["speaker_id"].unique() if "speaker_id" in rows else [None]
        hashes = sorted(_hash(salt, speaker) for speaker in speakers if isinstance(speaker, str))
        return cls(salt, hashes, len(hashes) == len(speakers))

    def among(self, speakers: Iterable[str]) -> list[str]:
        """Those of the ids that were seen."""
        hashes = set(self.hashes)
        return [speaker for speaker in speakers if _hash(self.salt, speaker) in hashes]


def has_pseudonyms(rows: pd.DataFrame) -> bool:
    """Whether some speakers may go by other ids elsewhere."""
    if "speaker_id" not in rows:
        return False
    speakers = rows["speaker_id"].drop_duplicates().astype("str")
    return bool(speakers.str.fullmatch(PSEUDONYM + "[0-9a-f]{16}").any())


def _hash(salt: str, speaker: str) -> str:
    return hashlib.blake2b(speaker.encode(), salt=bytes.fromhex(salt), digest_size=12).hexdigest()
