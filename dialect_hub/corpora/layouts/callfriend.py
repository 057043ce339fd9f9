"""CallFriend: telephone calls in SPHERE files, a corpus for each dialect, a speaker a channel."""

import re
from pathlib import Path

import pandas as pd

from dialect_hub.corpora.schema import Reading, standardize
from dialect_hub.errors import DialectHubError

NAME = "CallFriend"
CREDIT = "CallFriend (Linguistic Data Consortium)"
LICENSE = "LDC user agreement"


def matches(folder: Path) -> bool:
    return bool(_calls(folder))


def read(folder: Path, reading: Reading) -> pd.DataFrame:
    """The folder is one corpus, or holds several. A corpus's folder name is its dialect."""
    rows = []
    for path in _calls(folder):
        above = (parent.name for parent in path.absolute().parents[2:])
        dialect = next(
            name for name in above if not re.fullmatch(r"(?i)(dis[ck]|cd|d)[ _-]?\d+|\.\.", name)
        )
        with path.open("rb") as file:
            header = file.read(1024)
        channels = re.search(rb"channel_count -i (\d)", header)
        rows += [
            {
                "audio": path.relative_to(folder).as_posix(),
                "channel": channel,
                "speaker_id": f"{dialect}/{path.stem}:{channel}",
                "dialect": dialect,
                "split": path.parent.name,
                "shortened": b"shorten" in header,
            }
            for channel in range(int(channels[1]) if channels else 2)
        ]
    table = pd.DataFrame(rows)
    reason = "compressed with shorten (convert such files with sph2pipe -f sph)"
    table = reading.drop(table, table.pop("shortened"), reason)
    if table.empty:
        raise DialectHubError(f"Every call in {folder} is {reason}.")
    return standardize(table, str(folder), [folder], reading.columns)


def _calls(folder: Path) -> list[Path]:
    return sorted(
        path
        for depth in range(3)
        for data in folder.glob("*/" * depth + "[dD][aA][tT][aA]/")
        for path in data.glob("*/[!.]*.[sS][pP][hH]")
        if path.parent.name.lower() in ("train", "devtest", "evltest")
    )
