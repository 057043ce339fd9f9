"""Remembering a model's speakers and rows without listing them, to keep them out of a test."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import NDArray

from dialect_hub.corpora.columns import fold_name
from dialect_hub.corpora.speakers import group_numbers, speaker_numbers

_MIN_COMPARED_LENGTH = 20  # different people say the same short things


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Salted hashes, which answer "was this one there?" and nothing else.

    ``hashes`` are those of the speakers' ids, and ``complete`` says that every row had an id.
    ``fingerprints`` are those of the rows' content. Models of format 1 and pushed ones have none.
    """

    salt: str = ""
    hashes: Sequence[str] = ()
    complete: bool = False
    fingerprints: NDArray[np.uint64] | None = None

    @classmethod
    def of(cls, rows: pd.DataFrame, columns: Sequence[str]) -> Self:
        """Hash with a new salt, so that two models do not reveal the speakers they share."""
        salt = secrets.token_hex(16)
        hashes = {_hash(salt, name) for name in _distinct(_names(rows))}
        complete = "speaker_id" in rows and bool(rows["speaker_id"].notna().all())
        found = _fingerprints(salt, rows, columns)
        n_speakers = pd.Series(speaker_numbers(rows)).groupby(found).nunique()
        # What several speakers said alike is a prompt, and no sign of a copy.
        unique = n_speakers.index[n_speakers == 1].to_numpy(np.uint64)
        return cls(salt, sorted(hashes), complete, unique[unique > 0])

    def seen_speakers(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        """Which rows have the id of a training speaker, now or before sources were merged."""
        names, hashes = _names(rows), set(self.hashes)
        seen = [one for one in _distinct(names) if _hash(self.salt, one) in hashes]
        return names.isin(seen).any(axis=1).to_numpy()

    def copies(self, rows: pd.DataFrame, columns: Sequence[str]) -> NDArray[np.bool_]:
        """Which rows are copies of training rows, under whatever id.

        Rows from audio are compared with their duration, so one match is proof. Two people can
        write the same sentence, so text counts only where it is most of a speaker's rows.
        """
        if self.fingerprints is None:
            return np.zeros(len(rows), bool)
        found = _fingerprints(self.salt, rows, columns)
        matched = np.isin(found, self.fingerprints)
        if _is_from_audio(rows):
            return matched
        speakers = group_numbers(rows.get("speaker_id", pd.Series("", rows.index)).fillna(""))
        matches, compared = np.bincount(speakers, matched), np.bincount(speakers, found > 0)
        return matched & ((matches > 1) & (2 * matches > compared))[speakers]


def _names(rows: pd.DataFrame) -> pd.DataFrame:
    """The ids that each row's speaker may have in another reading of the same recordings."""
    names = rows.filter(["speaker_id", "given_speaker_id"]).astype("str")
    if "speaker_id" in names:  # a folder name that two dialects share gets the dialect in front
        bare = names.get("given_speaker_id", names["speaker_id"]).fillna(names["speaker_id"])
        names["folder"] = rows["dialect"] + "/" + bare
        names["folded"] = bare.map({one: fold_name(one) for one in bare.dropna().unique()})
    return names


def _distinct(names: pd.DataFrame) -> set[str]:
    return {name for column in names for name in names[column].dropna().unique()}


def _is_from_audio(rows: pd.DataFrame) -> bool:
    return "duration_s" in rows and ("audio_key" in rows or "recognizer_digest" in rows)


def _fingerprints(salt: str, rows: pd.DataFrame, columns: Sequence[str]) -> NDArray[np.uint64]:
    """A number for each row's content, and 0 where that is too short to tell anything."""
    column = "phones" if "phone_states" in columns and "phones" in rows else columns[0]
    durations = rows["duration_s"].fillna(0) if _is_from_audio(rows) else np.zeros(len(rows))
    seed, found = int(salt[:8], 16), np.zeros(len(rows), np.uint64)
    for row, (cell, duration_s) in enumerate(zip(rows[column].tolist(), durations, strict=True)):
        content = cell.encode() if isinstance(cell, str) else cell
        if hasattr(content, "__len__") and len(content) >= _MIN_COMPARED_LENGTH:
            found[row] = xxhash.xxh3_64_intdigest(bytes(content), seed + round(duration_s * 100))
    return found


def _hash(salt: str, speaker: str) -> str:
    return hashlib.blake2b(speaker.encode(), salt=bytes.fromhex(salt), digest_size=12).hexdigest()
