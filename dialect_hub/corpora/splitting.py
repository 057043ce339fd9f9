"""Splits that share no speaker, and the checks of the thesis's table 9."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dialect_hub.corpora.partition import partition
from dialect_hub.corpora.schema import SPLITS
from dialect_hub.corpora.speakers import SPEAKER_COLUMNS, connected_groups
from dialect_hub.errors import DialectHubError, quoted

log = logging.getLogger(__name__)

SAME_AUDIO = "same_audio"
"""A working column: rows with the same number hold the same file."""

_INSEPARABLE = (*SPEAKER_COLUMNS, SAME_AUDIO)


def make_splits(
    rows: pd.DataFrame, ratios: Sequence[float], group: str, seed: int
) -> "pd.Series[str]":
    """Name each row's split. ``ratios`` are for train, validation and test; a 0 leaves one out."""
    if len(ratios) != len(SPLITS) or min(ratios) < 0 or not ratios[0]:
        raise DialectHubError(
            "--ratios takes three numbers, for train, validation and test: 80,10,10."
        )
    names = [name for name, ratio in zip(SPLITS, ratios, strict=True) if ratio]
    parts = _divide(rows, [ratio for ratio in ratios if ratio], group, seed)
    return pd.Series(pd.array(names, dtype="str").take(parts), rows.index)


def make_folds(rows: pd.DataFrame, count: int, group: str, seed: int) -> "pd.Series[int]":
    """Number each row's fold."""
    if count < 2:
        raise DialectHubError("--folds takes a number from 2 up.")
    return pd.Series(_divide(rows, [1] * count, group, seed), rows.index, "Int64")


def check_splits(rows: pd.DataFrame, group: str = "speaker_id") -> list[str]:
    """Refuse splits that share a row, a speaker, a group or audio. Returns what was found true."""
    findings = []
    split = pd.factorize(rows["split"])[0]
    shared = {
        "id": "row",
        group: group,
        "speaker_id": "speaker",
        "recording_id": "recording",
        SAME_AUDIO: "audio",
    }
    for column, noun in shared.items():
        if column not in rows:
            continue
        codes, distinct = pd.factorize(rows[column])
        some_split = np.zeros(len(distinct) + 1, int)
        some_split[codes] = split
        if len(strays := np.flatnonzero((some_split[codes] != split) & (codes >= 0))):
            pair = rows[codes == codes[strays[0]]].drop_duplicates("split")
            named = pair["audio" if column == SAME_AUDIO else column]
            where = " and ".join(
                f"{name!r} in {part}" for name, part in zip(named, pair["split"], strict=True)
            )
            raise DialectHubError(
                f"The same {noun} is in two splits: {where} (cases: {len(set(codes[strays]))}). "
                "Correct the source, or let `dialect-hub prepare --split new` divide it."
            )
        findings.append(f"No {noun} is in two splits.")
    doubts, gaps = [], []
    if "speaker_id" not in rows or rows["speaker_id"].isna().any():
        doubts.append("Some rows have no speaker id, so their speakers may be in two splits.")
    if "given_speaker_id" in rows and rows.groupby("given_speaker_id")["split"].nunique().max() > 1:
        doubts.append("Two sources share speaker ids across splits, and these may be one person.")
    for name, present in rows.groupby("split")["dialect"].unique().items():
        if absent := set(rows["dialect"].unique()) - set(present):
            gaps.append(f"The {name} split lacks {quoted(sorted(absent))}.")
    for warning in doubts + gaps:
        log.warning("%s", warning)
    return findings + doubts + (gaps or ["Every dialect is in every split."])


def _divide(rows: pd.DataFrame, shares: Sequence[float], group: str, seed: int) -> NDArray[np.intp]:
    unit = {"speaker_id": "speaker"}.get(group, group) if group in rows else "recording"
    groups = connected_groups(rows, [*_INSEPARABLE, group])
    try:
        return partition(rows["dialect"], groups, shares, seed, unit)
    except DialectHubError as error:
        raise DialectHubError(
            f"{error} Add data, leave that dialect out (--where 'dialect!=NAME'), ask for fewer "
            "parts (--ratios 80,0,20), or use the data as a test set only (--split none)."
        ) from error
