"""The systems that the default fuses."""

import re

import pandas as pd

from dialect_hub.systems.base import System
from dialect_hub.systems.encoder import EncoderSystem
from dialect_hub.systems.fusion.text_members import text_members
from dialect_hub.systems.ngram import NGramSystem
from dialect_hub.systems.phone_states import PhoneStateSystem


def transcription_columns(rows: pd.DataFrame) -> list[str]:
    """``phones`` or ``text``, then ``phones_2`` and so on from further recognizers."""
    further = [name for name in rows.columns if re.fullmatch(r"phones_\d+", str(name))]
    return [*NGramSystem().reads(rows), *further]


def choose_members(rows: pd.DataFrame, min_speakers: int = 1) -> list[System]:
    """Every system that has something to add on these columns.

    Mixtures are left out: they need the audio again, and learn microphones most readily.
    """
    members: list[System] = []
    columns = [name for name in transcription_columns(rows) if name in rows]
    if "encoder_frames" in rows:
        members.append(EncoderSystem())
    if "phone_states" in rows and rows["phone_states"].notna().any():
        members.append(PhoneStateSystem())
    for column in columns if columns or members else ["phones"]:
        members += text_members(rows, column, min_speakers)
    return members
