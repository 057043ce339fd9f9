"""SwissDial: the same sentences in eight Swiss dialects. With a speaker each, it is a test set."""

import json
from pathlib import Path

import pandas as pd

from dialect_hub.corpora.schema import ReadOptions, standardize
from dialect_hub.errors import DialectHubError

NAME = "SwissDial"
CREDIT = NAME
_SENTENCES = "sentences_ch_de_transcribed.json"
_CANTONS = ("ag", "be", "bs", "gr", "lu", "sg", "vs", "zh")


def matches(folder: Path) -> bool:
    return (folder / _SENTENCES).exists() or any(folder.glob("*/ch_[a-z][a-z]_0000.wav"))


def read(folder: Path, options: ReadOptions) -> pd.DataFrame:
    homes = {c: f"ch_{c}" if (folder / f"ch_{c}").is_dir() else c for c in _CANTONS}
    try:
        rows = [
            {
                "audio": f"{homes[canton]}/ch_{canton}_{int(entry['id']):04d}.wav",
                "speaker_id": f"swissdial-{canton}",
                "dialect": canton.upper(),
                "canton": canton.upper(),
                "sentence": entry.get("de"),
                "dialect_sentence": entry[f"ch_{canton}"],
                "split": "test",
            }
            for entry in json.loads((folder / _SENTENCES).read_bytes())
            for canton in _CANTONS
            if entry.get(f"ch_{canton}")
        ]
    except (OSError, ValueError, KeyError, AttributeError) as error:
        raise DialectHubError(
            f"{folder / _SENTENCES} is missing or damaged ({error!r}). Download it again."
        ) from error
    return standardize(pd.DataFrame(rows, dtype="str"), str(folder), [folder], options.columns)
