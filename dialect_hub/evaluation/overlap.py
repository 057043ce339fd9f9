"""Remembering a model's speakers and rows without listing them, to keep them out of a test."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import NDArray

from dialect_hub.corpora.columns import fold_name
from dialect_hub.corpora.speakers import group_numbers, speaker_numbers
from dialect_hub.systems.checks import check_array
from dialect_hub.systems.repeated_text import REPEATED_SHARE, TextSample, sample_rows, sentences

_MIN_COMPARED_LENGTH = 20  # different people say the same short things
_MIN_COVERAGE = 0.5  # a smaller sample of the training rows may just have missed the matches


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

        Sound, and phones with their times, are never alike by chance, so one match is proof. Two
        people can write the same sentence, so text counts only where it is most of a speaker's.
        """
        if self.fingerprints is None:
            return np.zeros(len(rows), bool)
        found = _fingerprints(self.salt, rows, columns)
        matched = np.isin(found, self.fingerprints)
        if _content(rows, columns).dtype != "str":
            return matched
        speakers = group_numbers(rows.get("speaker_id", pd.Series("", rows.index)).fillna(""))
        matches, compared = np.bincount(speakers, matched), np.bincount(speakers, found > 0)
        return matched & ((matches > 1) & (2 * matches > compared))[speakers]


@dataclass(frozen=True, eq=False)
class TrainingText:
    """What the training rows say, as hashes. Those could be guessed at, so it is never pushed."""

    sentences: NDArray[np.uint64] | None = None
    sample: TextSample | None = None

    @classmethod
    def of(cls, rows: pd.DataFrame, columns: Sequence[str]) -> Self:
        """The rows' sentences, and a sample of what is in the ``columns`` that a model reads."""
        chosen = rows[list(columns)].iloc[sample_rows(speaker_numbers(rows))]
        hashes = _sentence_hashes(rows)
        return cls(None if hashes is None else np.unique(hashes), TextSample.of(chosen, len(rows)))

    @classmethod
    def restore(cls, values: dict[str, Any]) -> Self:
        """From ``dataclasses.asdict`` of it, as a model file holds that."""
        if (hashes := values.get("sentences")) is not None:
            check_array(hashes, "sentences", None, kinds="u")
        if sample := values.get("sample") and TextSample(*values["sample"]):
            sample.check()
        return cls(hashes, sample or None)

    def compare(self, rows: pd.DataFrame) -> Literal["same", "different", "unknown"]:
        """``same`` if over a quarter of these rows say what a training row said."""
        sample, share = self.sample, np.nan
        if self.sentences is not None and (hashes := _sentence_hashes(rows)) is not None:
            share = np.isin(hashes, self.sentences).mean()
        elif sample and sample.column in rows and len(rows):
            chosen = rows.iloc[sample_rows(speaker_numbers(rows))]
            share = sample.matched_share(sample.similarities(chosen))
            if share <= REPEATED_SHARE and sample.coverage < _MIN_COVERAGE:
                return "unknown"
        return "unknown" if np.isnan(share) else "same" if share > REPEATED_SHARE else "different"


def _sentence_hashes(rows: pd.DataFrame) -> NDArray[np.uint64] | None:
    if (read := sentences(rows)) is None:
        return None
    return np.array([xxhash.xxh3_64_intdigest(one.encode()) for one in read.dropna()], np.uint64)


def _names(rows: pd.DataFrame) -> pd.DataFrame:
    """The ids that each row's speaker may have in another reading of the same recordings."""
    names = rows.filter(["speaker_id", "given_speaker_id"]).astype("str")
    if "speaker_id" in names:  # a folder name that two dialects share gets the dialect in front
        bare = names.get("given_speaker_id", names["speaker_id"]).fillna(names["speaker_id"])
        if "dialect" in rows:
            names["folder"] = rows["dialect"] + "/" + bare
        names["folded"] = bare.map({one: fold_name(one) for one in bare.dropna().unique()})
    return names


def _distinct(names: pd.DataFrame) -> set[str]:
    return {name for column in names for name in names[column].dropna().unique()}


def _content(rows: pd.DataFrame, columns: Sequence[str]) -> "pd.Series[Any]":
    """What tells one row from another. Readers of one text share phones, but not their times."""
    if columns[0] in ("phones", "phone_states") and "phone_times_s" in rows:
        return rows["phone_times_s"]
    return rows[columns[0]]


def _fingerprints(salt: str, rows: pd.DataFrame, columns: Sequence[str]) -> NDArray[np.uint64]:
    """A number for each row's content, and 0 where that is too short to tell anything."""
    found = np.zeros(len(rows), np.uint64)
    for row, cell in enumerate(_content(rows, columns).tolist()):
        if hasattr(cell, "__len__") and len(cell) >= _MIN_COMPARED_LENGTH:
            content: Any = np.asarray(cell, "f") if isinstance(cell, list | np.ndarray) else cell
            found[row] = xxhash.xxh3_64_intdigest(
                content.encode() if isinstance(content, str) else bytes(content), int(salt[:8], 16)
            )
    return found


def _hash(salt: str, speaker: str) -> str:
    return hashlib.blake2b(speaker.encode(), salt=bytes.fromhex(salt), digest_size=12).hexdigest()
