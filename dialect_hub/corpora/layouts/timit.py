"""TIMIT: American English in seven regions, as ``{train,test}/dr1/SPEAKER/SENTENCE.wav``."""

import re
from pathlib import Path

import pandas as pd

from dialect_hub.corpora.layouts.files import walk
from dialect_hub.corpora.schema import ReadOptions, standardize

NAME = "TIMIT"
CREDIT = "TIMIT (Linguistic Data Consortium)"
LICENSE = "LDC user agreement"
_CLIP = re.compile(r"(train|test)/(dr[1-8])/(\w+)/(\w+)\.wav")


def matches(folder: Path) -> bool:
    regions = folder.glob("*/[dD][rR][1-8]/")
    return any(path.parent.name.lower() in ("train", "test") for path in regions)


def read(folder: Path, options: ReadOptions) -> pd.DataFrame:
    clips = [
        (name, *found.groups()) for name in walk(folder) if (found := _CLIP.fullmatch(name.lower()))
    ]
    rows = pd.DataFrame(
        clips, columns=["audio", "split", "dialect", "speaker_id", "sentence_id"], dtype="str"
    )
    rows["sex"] = rows["speaker_id"].str[0].map({"f": "female", "m": "male"})
    moved = rows["dialect"] == "dr8"
    rows = options.drop_log.drop(rows, moved, "dr8 is people who moved around, not a region")
    return standardize(rows, str(folder), [folder], options.columns)
