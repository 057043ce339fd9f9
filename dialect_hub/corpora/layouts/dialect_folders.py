"""A folder for each dialect: ``[SPLIT/]DIALECT/[SPEAKER/]clip.wav``."""

import logging
from pathlib import Path

import pandas as pd

from dialect_hub.audio import is_audio
from dialect_hub.corpora.layouts.files import walk
from dialect_hub.corpora.schema import Reading, split_name, standardize

log = logging.getLogger(__name__)

NAME = "a folder for each dialect"


def matches(folder: Path) -> bool:
    return any(map(is_audio, walk(folder)))


def read(folder: Path, reading: Reading) -> pd.DataFrame:
    files = list(walk(folder))
    clips = [_describe(name) for name in files if is_audio(name)]
    if len(files) > len(clips):
        other = next(name for name in files if not is_audio(name))
        log.info(
            "Passing over %d files that are not audio, such as %s.", len(files) - len(clips), other
        )
    rows = pd.DataFrame(clips, dtype="str")
    if "split" in rows:
        rows = reading.drop(rows, rows["split"].isna(), "outside the train, dev and test folders")
    if "speaker_id" in rows:
        # Folders such as 01 or speaker1 under several dialects are different people.
        shared = rows.groupby("speaker_id")["dialect"].transform("nunique") > 1
        rows.loc[shared, "speaker_id"] = rows["dialect"] + "/" + rows["speaker_id"]
    return standardize(rows, str(folder), [folder], reading.columns)


def _describe(name: str) -> dict[str, str]:
    folders = name.split("/")[:-1]
    levels = ["dialect", "speaker_id"]
    if folders and split_name(folders[0]):
        levels.insert(0, "split")
    return {"audio": name, **dict(zip(levels, folders, strict=False))}
